/* Activations. Those that a convolution can apply itself are recognized by their settings. */
#include "formats/onnx/ops/formulas.h"

static om_value *clip(om_call *call) {
    om_value *x = om_call_arg(call, 0);
    if ((om_call_has(call, 1) && !call->in[1].known) ||
        (om_call_has(call, 2) && !call->in[2].known)) {
        x = om_call_has(call, 1) ? om_maximum(call->ctx, x, om_call_arg(call, 1)) : x;
        return om_call_has(call, 2) ? om_minimum(call->ctx, x, om_call_arg(call, 2)) : x;
    }
    double low = om_call_number(call, 1, "min", -INFINITY);
    double high = om_call_number(call, 2, "max", INFINITY);
    return low == 0 && high == 6          ? om_relu6(call->ctx, x)
           : low == 0 && high == INFINITY ? om_relu(call->ctx, x)
                                          : om_clamp(call->ctx, x, fmin(low, high), high);
}

static om_value *hard_sigmoid(om_call *call) {
    om_context *ctx = call->ctx;
    double alpha = om_call_float(call, "alpha", 0.2);
    double beta = om_call_float(call, "beta", 0.5);
    om_value *x = om_call_arg(call, 0);
    return fabs(6 * alpha - 1) < 1e-6 && beta == 0.5
               ? om_hard_sigmoid(ctx, x)
               : om_clamp(ctx, om_plus(ctx, om_times(ctx, x, alpha), beta), 0, 1);
}

static om_value *elu(om_call *call) {
    return om_elu(call->ctx, om_call_arg(call, 0), om_call_float(call, "alpha", 1));
}

static om_value *celu(om_call *call) {
    double alpha = om_call_float(call, "alpha", 1);
    om_context *ctx = call->ctx;
    om_value *x = om_call_arg(call, 0);
    om_value *positive = om_greater(ctx, x, om_scalar_like(ctx, x, 0));
    om_value *below = om_where(ctx, positive, om_scalar_like(ctx, x, 0), x);
    return om_where(ctx, positive, x,
                    om_times(ctx, om_expm1(ctx, om_times(ctx, below, 1 / alpha)), alpha));
}

static om_value *selu(om_call *call) {
    om_value *y = om_elu(call->ctx, om_call_arg(call, 0),
                         om_call_float(call, "alpha", 1.67326319217681884765625));
    return om_times(call->ctx, y, om_call_float(call, "gamma", 1.05070102214813232421875));
}

static om_value *gelu(om_call *call) {
    bool approximates = om_call_choice(call, "approximate", OM_WORDS("none", "tanh"));
    return (approximates ? om_gelu_tanh : om_gelu)(call->ctx, om_call_arg(call, 0));
}

static om_value *leaky_relu(om_call *call) {
    return om_leaky_relu(call->ctx, om_call_arg(call, 0), om_call_float(call, "alpha", 0.01));
}

static om_value *parametric_relu(om_call *call) {
    om_context *ctx = call->ctx;
    om_value *x = om_call_arg(call, 0);
    om_value *positive = om_greater(ctx, x, om_scalar_like(ctx, x, 0));
    return om_where(ctx, positive, x, om_mul(ctx, x, om_call_arg(call, 1)));
}

om_value *om_thresholded(om_context *ctx, om_value *x, double threshold) {
    om_value *passes = om_greater(ctx, x, om_scalar_like(ctx, x, threshold));
    return om_where(ctx, passes, x, om_scalar_like(ctx, x, 0));
}

static om_value *thresholded_relu(om_call *call) {
    return om_thresholded(call->ctx, om_call_arg(call, 0), om_call_float(call, "alpha", 1));
}

static om_value *swish(om_call *call) {
    om_context *ctx = call->ctx;
    double alpha = om_call_float(call, "alpha", 1);
    om_value *x = om_call_arg(call, 0);
    return alpha == 1 ? om_silu(ctx, x) : om_mul(ctx, x, om_sigmoid(ctx, om_times(ctx, x, alpha)));
}

static om_value *mish(om_context *ctx, om_value *x) {
    return om_mul(ctx, x, om_tanh(ctx, om_softplus(ctx, x)));
}

om_value *om_softsign(om_context *ctx, om_value *x) {
    return om_div(ctx, x, om_plus(ctx, om_abs(ctx, x), 1));
}

/* Before opset 13, all axes from the one named on count as one. */
static om_value *softmax(om_call *call) {
    om_context *ctx = call->ctx;
    om_shape shape = call->in[0].shape;
    bool flattens = om_call_opset(call) < 13;
    int axis = om_call_axis(call, om_call_int(call, "axis", flattens ? 1 : -1), shape.rank);
    om_value *x = om_call_arg(call, 0);
    if (flattens && axis < shape.rank - 1) {
        x = om_reshaped(ctx, x,
                        OM_SHAPE(om_shape_product(&shape, 0, axis),
                                 om_shape_product(&shape, axis, shape.rank)));
        axis = 1;
    }
    x = (om_call_is(call, "Softmax") ? om_softmax : om_log_softmax)(ctx, x, axis);
    return flattens ? om_reshaped(ctx, x, shape) : x;
}

/* Exporters leave no seed for training to draw from, so it always keeps everything. */
static om_value *dropout(om_call *call) {
    if (om_call_number(call, 2, NULL, 0) != 0) {
        return om_call_lacks(call, "training_mode");
    }
    if (call->node->outputs.count > 1) {
        om_value *all = om_broadcast(call->ctx, om_scalar(call->ctx, call->numbers, 1),
                                     call->in[0].shape.rank, call->in[0].shape.dims);
        call->out[1] =
            om_value_term(om_call_opset(call) < 10 ? call->in[0].type : OM_ONNX(BOOL), all);
    }
    return om_lower_identity(call);
}

const om_onnx_op om_onnx_activation_ops[] = {
    {"Celu", celu, 1, 1, "alpha"},
    {"Clip", clip, 1, 3, "min max"},
    {"Dropout", dropout, 1, 3, "ratio seed", .settings = OM_IN(2), .more_outputs = 1},
    {"Elu", elu, 1, 1, "alpha"},
    {"Gelu", gelu, 1, 1, "approximate"},
    {"HardSigmoid", hard_sigmoid, 1, 1, "alpha beta"},
    {"HardSwish", om_lower_unary, 1, 1, .unary = om_hard_swish},
    {"LeakyRelu", leaky_relu, 1, 1, "alpha"},
    {"LogSoftmax", softmax, 1, 1, "axis"},
    {"Mish", om_lower_unary, 1, 1, .unary = mish},
    {"PRelu", parametric_relu, 2, 2, .flags = OM_HAS_WEIGHTS},
    {"Relu", om_lower_unary, 1, 1, .unary = om_relu},
    {"Selu", selu, 1, 1, "alpha gamma"},
    {"Sigmoid", om_lower_unary, 1, 1, .unary = om_sigmoid},
    {"Softmax", softmax, 1, 1, "axis"},
    {"Softplus", om_lower_unary, 1, 1, .unary = om_softplus},
    {"Softsign", om_lower_unary, 1, 1, .unary = om_softsign},
    {"Swish", swish, 1, 1, "alpha"},
    {"Tanh", om_lower_unary, 1, 1, .unary = om_tanh},
    {"ThresholdedRelu", thresholded_relu, 1, 1, "alpha"},
    {0},
};
