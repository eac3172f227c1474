/* What the families of lowerings share. */
#ifndef OM_FORMATS_ONNX_OPS_FORMULAS_H
#define OM_FORMATS_ONNX_OPS_FORMULAS_H

#include "core/text.h"
#include "formats/onnx/call.h"

/* Applies the row's unary function; and its binary one, from the first input to the last. */
om_lowering om_lower_unary, om_lower_binary;

/* The first input, as it is. */
om_lowering om_lower_identity;

static inline om_value *om_not(om_context *ctx, om_value *x) {
    return om_sub(ctx, om_scalar_like(ctx, x, 1), x);
}

om_value *om_equal(om_context *ctx, om_value *a, om_value *b);
om_value *om_softsign(om_context *ctx, om_value *x);
om_value *om_thresholded(om_context *ctx, om_value *x, double threshold);

/* The node's convolution, pooling or product, on other values than its inputs. bias may be NULL. */
om_value *om_convolve(om_call *call, om_value *x, om_value *w, om_value *bias);
om_value *om_pool(om_call *call, om_value *x, bool takes_maximum, bool is_global);
om_value *om_general_product(om_call *call, om_value *a, om_value *b, om_value *c);
om_value *om_matrix_product(om_call *call, om_value *a, om_value *b);

#endif
