/** Activations. */
#ifndef OMMAT_OPS_ACTIVATIONS_H
#define OMMAT_OPS_ACTIVATIONS_H

#include <ommat/context.h>

/** max(x, 0). NaN stays NaN. */
OM_API om_value *om_relu(om_context *ctx, om_value *x);

/** exp(x) over its sum along axis, which counts from the end if negative. */
OM_API om_value *om_softmax(om_context *ctx, om_value *x, int axis);

#endif
