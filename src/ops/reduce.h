/* Reductions. A result has its input's rank, with length 1 on the axes that are reduced, so the two
 * shapes say all that a back end needs. */
#ifndef OM_OPS_REDUCE_H
#define OM_OPS_REDUCE_H

#include "graph/graph.h"

/* om_op.reduction. The variance is the biased one. */
typedef enum om_reduction {
    OM_REDUCTION_NONE,
    OM_REDUCTION_SUM,
    OM_REDUCTION_MEAN,
    OM_REDUCTION_VARIANCE,
    OM_REDUCTION_MAX,
} om_reduction;

extern const om_op om_op_sum, om_op_mean, om_op_variance, om_op_reduce_max;

/* Applies one of those over a mask of axes, in which 0 means none. */
om_value *om_reduce(om_context *ctx, const om_op *op, om_value *x, uint32_t axes);

/* Fails unless the mask has only axes of shape. */
om_status om_check_axes(const om_shape *shape, uint32_t axes);

/* The transpose of broadcasting from shape: x itself if it has that shape. */
om_value *om_sum_to(om_context *ctx, om_value *x, const om_shape *shape);

#endif
