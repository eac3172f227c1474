/** Arithmetic on each element. Operands have one type, and their shapes broadcast as in NumPy. */
#ifndef OMMAT_OPS_ARITHMETIC_H
#define OMMAT_OPS_ARITHMETIC_H

#include <ommat/context.h>

OM_API om_value *om_add(om_context *ctx, om_value *a, om_value *b);
OM_API om_value *om_sub(om_context *ctx, om_value *a, om_value *b);
OM_API om_value *om_mul(om_context *ctx, om_value *a, om_value *b);
OM_API om_value *om_div(om_context *ctx, om_value *a, om_value *b);
OM_API om_value *om_neg(om_context *ctx, om_value *x);
OM_API om_value *om_exp(om_context *ctx, om_value *x);
OM_API om_value *om_log(om_context *ctx, om_value *x);
OM_API om_value *om_sqrt(om_context *ctx, om_value *x);

/** x, repeated to fill these dimensions. */
OM_API om_value *om_broadcast(om_context *ctx, om_value *x, int rank, const int64_t *dims);

/** x, with a derivative of zero. */
OM_API om_value *om_stop_gradient(om_context *ctx, om_value *x);

#endif
