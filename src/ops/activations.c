/* The activations that are made of other ops. A branch that om_where drops must still be finite,
 * or its zero gradient would become NaN. */
#include "ops/composite.h"
#include "ops/elementwise.h"

#include <ommat/ops.h>

#include <math.h>

static om_value *exceeds(om_context *ctx, om_value *x, double number) {
    return om_greater(ctx, x, om_scalar_like(ctx, x, number));
}

static om_value *zero_where(om_context *ctx, om_value *condition, om_value *x) {
    return om_where(ctx, condition, om_scalar_like(ctx, x, 0), x);
}

/* Unlike om_minimum and om_maximum, these two have a derivative of zero at the bound. */
static om_value *at_most(om_context *ctx, om_value *x, double high) {
    om_value *bound = om_scalar_like(ctx, x, high);
    return om_where(ctx, om_greater_equal(ctx, x, bound), bound, x);
}

static om_value *at_least(om_context *ctx, om_value *x, double low) {
    om_value *bound = om_scalar_like(ctx, x, low);
    return om_where(ctx, om_greater_equal(ctx, bound, x), bound, x);
}

om_value *om_clamp(om_context *ctx, om_value *x, double low, double high) {
    if (om_context_usable(ctx) && !(low <= high)) {
        om_set_error("the bounds %g and %g are not in order", low, high);
        return om_context_fail(ctx, OM_ERROR_ARGUMENT, "clamp");
    }
    if (!om_composite_open_on(ctx, "clamp", x)) {
        return NULL;
    }
    return om_composite_close(ctx, at_most(ctx, at_least(ctx, x, low), high));
}

om_value *om_leaky_relu(om_context *ctx, om_value *x, double slope) {
    if (!om_composite_open_on(ctx, "leaky_relu", x)) {
        return NULL;
    }
    om_value *positive = exceeds(ctx, x, 0);
    return om_composite_close(ctx, om_where(ctx, positive, x, om_times(ctx, x, slope)));
}

om_value *om_silu(om_context *ctx, om_value *x) {
    if (!om_composite_open_on(ctx, "silu", x)) {
        return NULL;
    }
    return om_composite_close(ctx, om_mul(ctx, x, om_sigmoid(ctx, x)));
}

om_value *om_gelu(om_context *ctx, om_value *x) {
    if (!om_composite_open_on(ctx, "gelu", x)) {
        return NULL;
    }
    om_value *signed_share = om_erf(ctx, om_times(ctx, x, M_SQRT1_2));
    om_value *share = om_plus(ctx, om_times(ctx, signed_share, 0.5), 0.5);
    return om_composite_close(ctx, om_mul(ctx, x, share));
}

/* (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel. It is 0 or 1 long before the square
 * reaches its cap. */
om_value *om_gelu_tanh(om_context *ctx, om_value *x) {
    if (!om_composite_open_on(ctx, "gelu_tanh", x)) {
        return NULL;
    }
    const double linear = M_2_SQRTPI * M_SQRT2;
    om_value *square = at_most(ctx, om_mul(ctx, x, x), 1000);
    om_value *slope = om_plus(ctx, om_times(ctx, square, linear * 0.044715), linear);
    return om_composite_close(ctx, om_mul(ctx, x, om_sigmoid(ctx, om_mul(ctx, x, slope))));
}

om_value *om_elu(om_context *ctx, om_value *x, double alpha) {
    if (!om_composite_open_on(ctx, "elu", x)) {
        return NULL;
    }
    om_value *positive = exceeds(ctx, x, 0);
    om_value *curve = om_times(ctx, om_expm1(ctx, zero_where(ctx, positive, x)), alpha);
    return om_composite_close(ctx, om_where(ctx, positive, x, curve));
}

om_value *om_softplus(om_context *ctx, om_value *x) {
    if (!om_composite_open_on(ctx, "softplus", x)) {
        return NULL;
    }
    om_value *large = exceeds(ctx, x, 20);
    om_value *curve = om_log1p(ctx, om_exp(ctx, zero_where(ctx, large, x)));
    return om_composite_close(ctx, om_where(ctx, large, x, curve));
}
