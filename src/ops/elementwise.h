/* Ops on each element by itself. */
#ifndef OM_OPS_ELEMENTWISE_H
#define OM_OPS_ELEMENTWISE_H

#include "graph/graph.h"

extern const om_op om_op_add, om_op_relu;

#endif
