/* What the passes that look for several nodes at once share. */
#ifndef OM_PASSES_PATTERNS_H
#define OM_PASSES_PATTERNS_H

#include "ops/movement.h"

/* The node that makes a value, if it is of this op; and if the value also has just one use. */
static inline const om_node *om_made_by(const om_value *value, const om_op *op) {
    return value->producer && value->producer->op == op ? value->producer : NULL;
}

static inline const om_node *om_made_once_by(const om_value *value, const om_op *op) {
    return value->uses == 1 ? om_made_by(value, op) : NULL;
}

static inline bool om_is_one_number(const om_value *value) {
    return value->tensor && om_shape_count(&value->shape) == 1;
}

static inline double om_number_of(const om_value *value) {
    return om_number_at(value->tensor->data, value->dtype, 0);
}

/* Whether node, which may be NULL, is the transpose of this rank that order describes. */
static inline bool om_transposes_as(const om_node *node, int rank,
                                    const om_transpose_attrs *order) {
    return node && node->op == &om_op_transpose && node->out->shape.rank == rank &&
           memcmp(node->attrs, order, sizeof *order) == 0;
}

/* If node ends a SiLU or a GELU, in any of the usual spellings, returns which, and sets *input to
 * its argument, which nothing else reads. */
om_activation om_smooth_activation_at(const om_node *node, om_value **input);

#endif
