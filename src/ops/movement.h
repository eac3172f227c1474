/* Ops that only move elements. */
#ifndef OM_OPS_MOVEMENT_H
#define OM_OPS_MOVEMENT_H

#include "graph/graph.h"

/* Its attribute is the new om_shape, in which one dimension may be -1. */
extern const om_op om_op_reshape;

/* The same values, in its output's layout. Only passes make it. */
extern const om_op om_op_relayout;

typedef struct om_transpose_attrs {
    int64_t axes[OM_MAX_RANK];
} om_transpose_attrs;

extern const om_op om_op_transpose;

/* Element i of count is element start + i * step of length. */
typedef struct om_slice_attrs {
    int64_t axis, start, step, count, length;
} om_slice_attrs;

/* Unslice is slice's transpose: it puts the elements back, among zeros. */
extern const om_op om_op_slice, om_op_unslice;

/* Its attribute is the axis, an int64_t. */
extern const om_op om_op_concat;

/* Where an input of a concat starts along that axis. */
int64_t om_concat_offset(const om_node *node, int input);

/* With a constant border; ops/resample.h has the others. Negative amounts crop. */
typedef struct om_pad_attrs {
    int64_t before[OM_MAX_RANK], after[OM_MAX_RANK];
    double value;
} om_pad_attrs;

extern const om_op om_op_pad;

/* Joins values along a new first axis. The list is left with their reshaped forms. */
om_value *om_stack(om_context *ctx, int count, om_value **values);

/* Checks that x is one of ctx's and has this axis, which may count from the end. */
om_status om_resolve_axis(const om_context *ctx, const om_value *x, int axis, int64_t *resolved);

#endif
