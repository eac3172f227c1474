#include "formats/keras/layers/layers.h"

#include "core/arithmetic.h"
#include "formats/keras/survey.h"

#include <math.h>
#include <string.h>

static om_keras_value with_alpha(om_onnx_builder *builder, const char *op, om_keras_value x,
                                 float alpha) {
    return om_keras_like(x, om_onnx_add(builder, op, OM_WORDS(x.name),
                                        OM_ONNX_ATTRIBUTES(OM_ONNX_FLOAT("alpha", alpha))));
}

static om_keras_value clip(om_onnx_builder *builder, om_keras_value x, float most) {
    const char *zero = om_onnx_add_float(builder, 0);
    return om_keras_like(
        x, OM_KERAS_NODE(builder, "Clip", x.name, zero, om_onnx_add_float(builder, most)));
}

static om_keras_value along(om_onnx_builder *builder, const char *op, om_keras_value x, int axis) {
    return om_keras_like(
        x, om_onnx_add(builder, op, OM_WORDS(x.name),
                       OM_ONNX_ATTRIBUTES(OM_ONNX_INT("axis", om_keras_axis(x, axis)))));
}

om_keras_value om_keras_softmax(om_onnx_builder *builder, om_keras_value x, unsigned axes,
                                om_keras_value mask, bool zeroes_masked) {
    if (mask.name) {
        if (!OM_KERAS_REQUIRE(builder, mask.shape.rank <= x.shape.rank, "its mask is too large")) {
            return x;
        }
        while (mask.shape.rank < x.shape.rank) {
            mask = om_keras_unsqueeze(builder, mask, 0);
        }
        /* In f16 the large number is infinite, and a row of nothing else would give NaNs. */
        om_keras_value zero = om_keras_scalar(builder, 0), large = om_keras_scalar(builder, -1e9F);
        om_keras_value filler =
            om_keras_where(builder, om_keras_any(builder, mask, axes, true), large, zero);
        x = om_keras_where(builder, mask, x, filler);
    }
    if (__builtin_popcount(axes) == 1) {
        x = along(builder, "Softmax", x, __builtin_ctz(axes));
    } else {
        x = om_keras_binary(builder, "Sub", x,
                            om_keras_reduce(builder, "ReduceMax", x, axes, true));
        x = om_keras_unary(builder, "Exp", x);
        x = om_keras_binary(builder, "Div", x,
                            om_keras_reduce(builder, "ReduceSum", x, axes, true));
    }
    return mask.name && zeroes_masked
               ? om_keras_where(builder, mask, x, om_keras_scalar(builder, 0))
               : x;
}

static om_keras_value linear(om_keras_call *call, om_keras_value x) {
    (void)call;
    return om_keras_like(x, x.name);
}

static om_keras_value relu6(om_keras_call *call, om_keras_value x) {
    return clip(call->builder, x, 6);
}

static om_keras_value leaky_relu(om_keras_call *call, om_keras_value x) {
    return with_alpha(call->builder, "LeakyRelu", x, 0.2F);
}

static om_keras_value hard_sigmoid(om_keras_call *call, om_keras_value x) {
    return with_alpha(call->builder, "HardSigmoid", x,
                      om_keras_since(call, 3, 0) ? 1 / 6.0F : 0.2F);
}

static om_keras_value swish(om_keras_call *call, om_keras_value x) {
    return om_keras_binary(call->builder, "Mul", x, om_keras_unary(call->builder, "Sigmoid", x));
}

static om_keras_value mish(om_keras_call *call, om_keras_value x) {
    om_keras_value soft = om_keras_unary(call->builder, "Softplus", x);
    return om_keras_binary(call->builder, "Mul", x, om_keras_unary(call->builder, "Tanh", soft));
}

static om_keras_value gelu(om_keras_call *call, om_keras_value x) {
    om_onnx_builder *builder = call->builder;
    om_keras_value y = om_keras_unary(builder, "Erf", om_keras_with(builder, "Div", x, M_SQRT2));
    y = om_keras_binary(builder, "Mul", x, om_keras_with(builder, "Add", y, 1));
    return om_keras_with(builder, "Mul", y, 0.5F);
}

static om_keras_value softmax(om_keras_call *call, om_keras_value x) {
    return along(call->builder, "Softmax", x, x.shape.rank - 1);
}

static om_keras_value log_softmax(om_keras_call *call, om_keras_value x) {
    return along(call->builder, "LogSoftmax", x, x.shape.rank - 1);
}

typedef struct activation {
    const char *name, *op;
    om_keras_value (*apply)(om_keras_call *call, om_keras_value x);
} activation;

static const activation activations[] = {
    {"linear", NULL, linear},
    {"relu", "Relu", NULL},
    {"relu6", NULL, relu6},
    {"leaky_relu", NULL, leaky_relu},
    {"elu", "Elu", NULL},
    {"selu", "Selu", NULL},
    {"gelu", NULL, gelu},
    {"tanh", "Tanh", NULL},
    {"sigmoid", "Sigmoid", NULL},
    {"hard_sigmoid", NULL, hard_sigmoid},
    {"swish", NULL, swish},
    {"silu", NULL, swish},
    {"hard_swish", "HardSwish", NULL},
    {"hard_silu", "HardSwish", NULL},
    {"mish", NULL, mish},
    {"softplus", "Softplus", NULL},
    {"softsign", "Softsign", NULL},
    {"exponential", "Exp", NULL},
    {"softmax", NULL, softmax},
    {"log_softmax", NULL, log_softmax},
};

/* A function of Keras's own is saved by its name. Any other is an object, whatever its name. */
static const activation *find_function(const json_t *setting) {
    const char *name = setting ? json_string_value(setting) : "linear";
    for (size_t i = 0; name && i < OM_COUNT(activations); i++) {
        if (strcmp(activations[i].name, name) == 0) {
            return &activations[i];
        }
    }
    return NULL;
}

static const om_keras_kind *find_layer(const json_t *setting) {
    const om_keras_kind *kind = om_keras_kind_of(setting);
    return kind && om_is_one_of(kind->name,
                                OM_WORDS("ReLU", "LeakyReLU", "ELU", "ThresholdedReLU", "Softmax"))
               ? kind
               : NULL;
}

const char *om_keras_unknown_activation(const json_t *setting) {
    if (find_function(setting) || find_layer(setting)) {
        return NULL;
    }
    return json_is_string(setting)
               ? json_string_value(setting)
               : om_keras_text(setting, "config", om_keras_text(setting, "class_name", "?"));
}

om_keras_value om_keras_activate(om_keras_call *call, const char *key, om_keras_value x) {
    const json_t *setting = om_keras_get(call->layer->config, key);
    const activation *function = find_function(setting);
    if (function) {
        return function->op ? om_keras_unary(call->builder, function->op, x)
                            : function->apply(call, x);
    }
    om_keras_layer layer = {find_layer(setting), call->layer->name,
                            .config = json_object_get(setting, "config")};
    om_keras_call inner = om_keras_inner_call(call, &layer);
    om_keras_append(call->translation, &inner.inputs, om_keras_like(x, x.name));
    return om_keras_apply(&inner) ? inner.outputs.items[0] : x;
}

static void activation_layer(om_keras_call *call) {
    om_keras_return(call, om_keras_activate(call, "activation", call->inputs.items[0]));
}

static om_keras_value above(om_onnx_builder *builder, om_keras_value x, float threshold) {
    om_keras_value passes = om_keras_with(builder, "Greater", x, threshold);
    return om_keras_where(builder, passes, x, om_keras_scalar(builder, 0));
}

static void relu_layer(om_keras_call *call) {
    om_onnx_builder *builder = call->builder;
    om_keras_value x = call->inputs.items[0], y = x;
    float most = om_keras_number(call, "max_value", INFINITY);
    float slope = om_keras_number(call, "negative_slope", 0);
    float threshold = om_keras_number(call, "threshold", 0);
    if (threshold != 0) {
        y = above(builder, x, threshold);
    }
    if (!isinf(most)) {
        y = clip(builder, y, most);
    } else if (threshold == 0) {
        y = om_keras_unary(builder, "Relu", y);
    }
    if (slope != 0) {
        om_keras_value below = om_keras_with(builder, "Sub", x, threshold);
        below = om_keras_with(builder, "Mul", om_keras_with(builder, "Min", below, 0), slope);
        y = om_keras_binary(builder, "Add", y, below);
    }
    om_keras_return(call, y);
}

static void leaky_relu_layer(om_keras_call *call) {
    float slope = om_keras_number(call, "negative_slope", om_keras_number(call, "alpha", 0.3F));
    om_keras_return(call, with_alpha(call->builder, "LeakyRelu", call->inputs.items[0], slope));
}

static void elu_layer(om_keras_call *call) {
    float alpha = om_keras_number(call, "alpha", 1);
    om_keras_return(call, with_alpha(call->builder, "Elu", call->inputs.items[0], alpha));
}

static void thresholded_layer(om_keras_call *call) {
    float theta = om_keras_number(call, "theta", 1);
    om_keras_return(call, above(call->builder, call->inputs.items[0], theta));
}

static void prelu_layer(om_keras_call *call) {
    om_keras_value x = call->inputs.items[0];
    const json_t *given = om_keras_get(call->layer->config, "shared_axes");
    unsigned shared =
        json_is_number(given) || json_array_size(given) ? om_keras_axes(call, "shared_axes", x) : 0;
    om_shape shape = {x.shape.rank - 1, {0}};
    for (int axis = 1; axis < x.shape.rank; axis++) {
        shape.dims[axis - 1] = shared >> axis & 1 ? 1 : x.shape.dims[axis];
    }
    om_keras_value slopes = om_keras_weight(call, "alpha", shape, shape);
    om_keras_return(call, om_keras_binary(call->builder, "PRelu", x, slopes));
}

static void softmax_layer(om_keras_call *call) {
    om_keras_value x = call->inputs.items[0];
    om_keras_value mask = call->inputs.count > 1
                              ? om_keras_cast(call->builder, call->inputs.items[1], OM_ONNX(BOOL))
                              : om_keras_mask(call, "mask", 0, x);
    om_keras_return(call, om_keras_softmax(call->builder, x, om_keras_axes(call, "axis", x), mask,
                                           om_keras_since(call, 3, 10)));
}

static const om_keras_variable prelu_variables[] = {{.role = "alpha"}, {0}};

const om_keras_kind om_keras_activation_kinds[] = {
    {"Activation", activation_layer, .keeps_mask = true},
    {"ReLU", relu_layer, .keeps_mask = true},
    {"LeakyReLU", leaky_relu_layer, .keeps_mask = true},
    {"ELU", elu_layer, .keeps_mask = true},
    {"ThresholdedReLU", thresholded_layer, .keeps_mask = true},
    {"PReLU", prelu_layer, .keeps_mask = true, .variables = prelu_variables},
    {"Softmax", softmax_layer, .keeps_mask = true},
    {0}};
