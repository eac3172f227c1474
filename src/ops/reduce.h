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

/* The transpose of broadcasting from shape: x itself if it has that shape. */
om_value *om_sum_to(om_context *ctx, om_value *x, const om_shape *shape);

#endif
