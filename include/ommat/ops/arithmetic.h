/** Arithmetic on each element. Operands have one floating-point type, and their shapes broadcast
 *  as in NumPy. */
#ifndef OMMAT_OPS_ARITHMETIC_H
#define OMMAT_OPS_ARITHMETIC_H

#include <ommat/context.h>

/** a + b, a - b, a * b and a / b. */
OM_API om_value *om_add(om_context *ctx, om_value *a, om_value *b);
OM_API om_value *om_sub(om_context *ctx, om_value *a, om_value *b);
OM_API om_value *om_mul(om_context *ctx, om_value *a, om_value *b);
OM_API om_value *om_div(om_context *ctx, om_value *a, om_value *b);

/** -x, |x|, e^x, the natural logarithm, sqrt(x), 1 / sqrt(x) and the error function. */
OM_API om_value *om_neg(om_context *ctx, om_value *x);
OM_API om_value *om_abs(om_context *ctx, om_value *x);
OM_API om_value *om_exp(om_context *ctx, om_value *x);
OM_API om_value *om_log(om_context *ctx, om_value *x);
OM_API om_value *om_sqrt(om_context *ctx, om_value *x);
OM_API om_value *om_rsqrt(om_context *ctx, om_value *x);
OM_API om_value *om_erf(om_context *ctx, om_value *x);

/** Whole numbers, in x's type, with a derivative of zero. A half rounds to the even neighbour. */
OM_API om_value *om_floor(om_context *ctx, om_value *x);
OM_API om_value *om_round(om_context *ctx, om_value *x);

/** NaN if either operand is. Equal operands each get half the derivative. */
OM_API om_value *om_maximum(om_context *ctx, om_value *a, om_value *b);
OM_API om_value *om_minimum(om_context *ctx, om_value *a, om_value *b);

/** 1 where a > b, or a >= b, and else 0, in the operands' type. */
OM_API om_value *om_greater(om_context *ctx, om_value *a, om_value *b);
OM_API om_value *om_greater_equal(om_context *ctx, om_value *a, om_value *b);

/** b where condition is 0, and else a. */
OM_API om_value *om_where(om_context *ctx, om_value *condition, om_value *a, om_value *b);

/** x, repeated to fill these dimensions. */
OM_API om_value *om_broadcast(om_context *ctx, om_value *x, int rank, const int64_t *dims);

/** x, with a derivative of zero. */
OM_API om_value *om_stop_gradient(om_context *ctx, om_value *x);

/** x, of any type, as another. An integer is rounded towards zero and saturates; NaN becomes 0. */
OM_API om_value *om_cast(om_context *ctx, om_value *x, om_dtype dtype);

#endif
