/** Activations. NaN stays NaN, and the derivatives at kinks are PyTorch's. */
#ifndef OMMAT_OPS_ACTIVATIONS_H
#define OMMAT_OPS_ACTIVATIONS_H

#include <ommat/context.h>

/** max(x, 0). */
OM_API om_value *om_relu(om_context *ctx, om_value *x);

/** min(max(x, 0), 6). */
OM_API om_value *om_relu6(om_context *ctx, om_value *x);

/** x where it is positive, and else slope * x. */
OM_API om_value *om_leaky_relu(om_context *ctx, om_value *x, double slope);

/** min(max(x, low), high), for low <= high. Either may be infinite. */
OM_API om_value *om_clamp(om_context *ctx, om_value *x, double low, double high);

/** 1 / (1 + exp(-x)). */
OM_API om_value *om_sigmoid(om_context *ctx, om_value *x);

/** The hyperbolic tangent. */
OM_API om_value *om_tanh(om_context *ctx, om_value *x);

/** x * sigmoid(x). */
OM_API om_value *om_silu(om_context *ctx, om_value *x);

/** x * (1 + erf(x / sqrt(2))) / 2. */
OM_API om_value *om_gelu(om_context *ctx, om_value *x);

/** x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2. */
OM_API om_value *om_gelu_tanh(om_context *ctx, om_value *x);

/** relu6(x + 3) / 6. */
OM_API om_value *om_hard_sigmoid(om_context *ctx, om_value *x);

/** x * hard_sigmoid(x). */
OM_API om_value *om_hard_swish(om_context *ctx, om_value *x);

/** x where it is positive, and else alpha * (exp(x) - 1). */
OM_API om_value *om_elu(om_context *ctx, om_value *x, double alpha);

/** log(1 + exp(x)), and x itself above 20. */
OM_API om_value *om_softplus(om_context *ctx, om_value *x);

/** exp(x) over its sum along axis, which counts from the end if negative. */
OM_API om_value *om_softmax(om_context *ctx, om_value *x, int axis);

/** The logarithm of that, which stays finite where the softmax underflows. */
OM_API om_value *om_log_softmax(om_context *ctx, om_value *x, int axis);

#endif
