/* Picking by index along one axis, and its transpose. */
#ifndef OM_OPS_TAKE_H
#define OM_OPS_TAKE_H

#include "graph/graph.h"

/* The indices are OM_I64. */
enum { OM_TAKE_VALUES, OM_TAKE_INDICES };

typedef struct om_take_attrs {
    int64_t axis, length;
} om_take_attrs;

/* Untake adds each slice to the place that its index names, among zeros, in the indices' order. */
extern const om_op om_op_take, om_op_untake;

/* Take maps [outer, length, inner] to [outer, picks, inner], and untake back. */
typedef struct om_take_sizes {
    int64_t outer, length, picks, inner;
} om_take_sizes;

om_take_sizes om_take_sizes_of(const om_node *node);

static inline int64_t om_take_place(const void *indices, int64_t pick, int64_t length) {
    int64_t index = ((const int64_t *)indices)[pick];
    return index < 0 ? index + length : index;
}

/* An index out of range ends the run. */
om_status om_check_indices(const om_node *node, const void *indices);

#endif
