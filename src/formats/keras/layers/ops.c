/* Ops that stand among the layers: arithmetic on tensors, as in x * 0.5, and those with which
 * Keras 3 writes its masks into the graph. */
#include "formats/keras/layers/layers.h"

static void arithmetic(om_keras_call *call) {
    om_keras_value y = om_keras_argument(call, 1, "y");
    y = y.name ? y : om_keras_argument(call, 1, "x2");
    if (!OM_KERAS_REQUIRE(call->builder, y.name, "it takes two inputs")) {
        return;
    }
    const char *op = call->layer->kind->op;
    int32_t type = om_is_one_of(op, OM_WORDS("And", "Or")) ? OM_ONNX(BOOL) : OM_ONNX(FLOAT);
    om_keras_value x = om_keras_cast(call->builder, call->inputs.items[0], type);
    y = om_keras_binary(call->builder, op, x, om_keras_cast(call->builder, y, type));
    om_keras_return(call, om_is_one_of(call->layer->kind->name, OM_WORDS("NotEqual"))
                              ? om_keras_unary(call->builder, "Not", y)
                              : y);
}

static void any_or_all(om_keras_call *call) {
    om_onnx_builder *builder = call->builder;
    om_keras_value x = om_keras_cast(builder, call->inputs.items[0], OM_ONNX(BOOL));
    unsigned axes = om_keras_get(call->layer->config, "axis") ? om_keras_axes(call, "axis", x)
                                                              : (1U << x.shape.rank) - 1;
    x = om_keras_reduce(builder, call->layer->kind->op, om_keras_cast(builder, x, OM_ONNX(FLOAT)),
                        axes, om_keras_flag(call, "keepdims", false));
    om_keras_return(call, om_keras_with(builder, "Greater", x, 0));
}

static void expand_dims(om_keras_call *call) {
    om_keras_value x = call->inputs.items[0], larger = x;
    larger.shape.rank++;
    om_keras_return(call,
                    om_keras_unsqueeze(call->builder, x, om_keras_one_axis(call, "axis", larger)));
}

static void filled(om_keras_call *call) {
    om_keras_value x = call->inputs.items[0];
    om_keras_sizes sizes = {0};
    om_keras_take(&sizes, x, 0, x.shape.rank);
    bool ones = om_is_one_of(call->layer->kind->name, OM_WORDS("OnesLike"));
    om_keras_return(call,
                    om_keras_expand(call->builder, om_keras_scalar(call->builder, ones), &sizes));
}

static void concatenate(om_keras_call *call) {
    int axis = om_keras_one_axis(call, "axis", call->inputs.items[0]);
    om_keras_return(call, om_keras_concatenate(call->builder, call->inputs, axis));
}

static void convert(om_keras_call *call) {
    if (om_keras_get(call->layer->config, "dtype")) {
        om_keras_refuse(call, OM_ERROR_UNSUPPORTED, "dtype", "a conversion is not supported");
    }
    om_keras_return(call, call->inputs.items[0]);
}

#define BINARY(name, op)                                                                           \
    { name, arithmetic, 0, op, .takes_integers = true }

const om_keras_kind om_keras_op_kinds[] = {
    BINARY("Add", "Add"),
    BINARY("Subtract", "Sub"),
    BINARY("Multiply", "Mul"),
    BINARY("Divide", "Div"),
    BINARY("TrueDivide", "Div"),
    BINARY("NotEqual", "Equal"),
    BINARY("LogicalAnd", "And"),
    BINARY("LogicalOr", "Or"),
    {"Any", any_or_all, 0, "ReduceMax", .takes_integers = true},
    {"All", any_or_all, 0, "ReduceMin", .takes_integers = true},
    {"ExpandDims", expand_dims, .takes_integers = true},
    {"OnesLike", filled, .takes_integers = true},
    {"ZerosLike", filled, .takes_integers = true},
    {"ConvertToTensor", convert, .takes_integers = true},
    {"Concatenate", .translate = concatenate},
    /* Keras 2's TFOpLambda names a function of TensorFlow. */
    BINARY("__operators__.add", "Add"),
    BINARY("math.add", "Add"),
    BINARY("math.subtract", "Sub"),
    BINARY("math.multiply", "Mul"),
    BINARY("math.truediv", "Div"),
    {0}};
