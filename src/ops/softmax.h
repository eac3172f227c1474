/* Softmax. */
#ifndef OM_OPS_SOFTMAX_H
#define OM_OPS_SOFTMAX_H

#include "graph/graph.h"

typedef struct om_softmax_attrs {
    int axis;
} om_softmax_attrs;

extern const om_op om_op_softmax;

#endif
