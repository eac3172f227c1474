/** Ops that draw random numbers. */
#ifndef OMMAT_OPS_RANDOM_H
#define OMMAT_OPS_RANDOM_H

#include <ommat/context.h>

/** Zeroes each element with probability rate, from 0 to 1, and scales the rest by 1 / (1 - rate).
 *  generator is an OM_I64 tensor [2]: a seed, and a counter that each call raises by 1, as by
 *  om_assign. The mask depends on those two, the rate and each element's row-major index alone. */
OM_API om_value *om_dropout(om_context *ctx, om_value *x, double rate, om_tensor *generator);

#endif
