/** Ops that move elements. */
#ifndef OMMAT_OPS_MOVEMENT_H
#define OMMAT_OPS_MOVEMENT_H

#include <ommat/context.h>

/** The elements of x, in row-major order, under new dimensions. One of them may be -1. */
OM_API om_value *om_reshape(om_context *ctx, om_value *x, int rank, const int64_t *dims);

#endif
