/* Ops that only move elements. */
#ifndef OM_OPS_MOVEMENT_H
#define OM_OPS_MOVEMENT_H

#include "graph/graph.h"

/* Its attribute is the new om_shape, in which one dimension may be -1. */
extern const om_op om_op_reshape;

/* The same values, in its output's layout. Only passes make it. */
extern const om_op om_op_relayout;

#endif
