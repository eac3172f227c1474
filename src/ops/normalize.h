/* Batch norm with stored statistics. */
#ifndef OM_OPS_NORMALIZE_H
#define OM_OPS_NORMALIZE_H

#include "graph/graph.h"

enum { OM_NORM_INPUT, OM_NORM_GAMMA, OM_NORM_BETA, OM_NORM_MEAN, OM_NORM_VARIANCE };

typedef struct om_batch_norm_attrs {
    double epsilon;
} om_batch_norm_attrs;

extern const om_op om_op_batch_norm;

#endif
