/* Quantized ops. Each is its float op between a dequantize and a quantize, which the passes turn
 * into integer kernels. The com.microsoft ones are what ONNX Runtime's quantizer writes. */
#include "formats/onnx/ops/formulas.h"
#include "formats/onnx/ops/window.h"

/* The input at this place, whose scale and zero point follow it. */
static om_value *dequantized(om_call *call, int input, int64_t axis) {
    om_value *x = om_call_bytes(call, input);
    om_value *scale = om_call_arg(call, input + 1);
    bool by_channel = scale && om_shape_count(&scale->shape) != 1;
    return om_dequantize(call->ctx, x, scale, om_call_bytes(call, input + 2),
                         by_channel ? om_call_axis(call, axis, om_value_rank(x)) : 0);
}

/* By the scale at this place, and the zero point after it. */
static om_value *quantized(om_call *call, om_value *y, int input, int32_t otherwise) {
    int32_t type = call->out[0].type =
        om_call_has(call, input + 1) ? call->in[input + 1].type : otherwise;
    if (type != OM_ONNX(INT8) && type != OM_ONNX(UINT8)) {
        return om_call_lacks(call, "other results than i8 and u8");
    }
    om_value *scale = om_call_arg(call, input);
    om_shape shape = om_shape_of(scale);
    om_value *zero =
        om_call_has(call, input + 1)
            ? om_call_bytes(call, input + 1)
            : om_constant(call->ctx, om_call_tensor(call, om_onnx_type_of(type)->dtype, shape));
    int axis = om_shape_count(&shape) == 1
                   ? 0
                   : om_call_axis(call, om_call_int(call, "axis", 1), om_value_rank(y));
    return om_quantize(call->ctx, y, scale, zero, axis);
}

static om_value *quantize(om_call *call) {
    int32_t type = (int32_t)om_call_int(call, "output_dtype", 0);
    return quantized(call, om_call_arg(call, 0), 1, type ? type : OM_ONNX(UINT8));
}

static om_value *along(om_call *call, int input, int64_t axis, int rank) {
    int64_t count = om_shape_count(&call->in[input].shape);
    return om_reshaped(call->ctx, om_call_arg(call, input),
                       count == 1 ? (om_shape){0}
                                  : om_shape_along(count, om_call_axis(call, axis, rank), rank));
}

static om_value *less_zero_point(om_call *call, int input, int zero, int64_t axis) {
    om_value *x = om_call_arg(call, input);
    return om_call_has(call, zero) ? om_sub(call->ctx, x, along(call, zero, axis, om_value_rank(x)))
                                   : x;
}

static om_value *dequantize(om_call *call) {
    int64_t axis = om_call_int(call, "axis", 1);
    call->out[0].type = call->in[1].type;
    if (om_onnx_type_of(call->in[0].type)->bytes == 1) {
        return dequantized(call, 0, axis);
    }
    om_value *steps = less_zero_point(call, 0, 2, axis);
    return om_mul(call->ctx, steps, along(call, 1, axis, om_value_rank(steps)));
}

/* Its steps are the product of the two factors' scales. */
static om_value *bias_at(om_call *call, int input) {
    if (!om_call_has(call, input)) {
        return NULL;
    }
    om_value *step = along(call, 1, 0, 1);
    step = om_mul(call->ctx, step, along(call, 4, 0, 1));
    return om_mul(call->ctx, om_call_arg(call, input), step);
}

static om_value *conv(om_call *call) {
    om_value *x = dequantized(call, 0, OM_C);
    om_value *w = dequantized(call, 3, 0);
    return quantized(call, om_convolve(call, x, w, bias_at(call, 8)), 6, 0);
}

static om_value *matmul(om_call *call) {
    om_value *a = dequantized(call, 0, -2);
    return quantized(call, om_matrix_product(call, a, dequantized(call, 3, -1)), 6, 0);
}

static om_value *gemm(om_call *call) {
    if (om_call_float(call, "alpha", 1) != 1) {
        return om_call_lacks(call, "an alpha other than 1");
    }
    om_value *a = dequantized(call, 0, 0);
    om_value *b = dequantized(call, 3, !om_call_int(call, "transB", 0));
    om_value *y = om_general_product(call, a, b, bias_at(call, 6));
    call->out[0].type = OM_ONNX(FLOAT);
    return om_call_has(call, 7) ? quantized(call, y, 7, call->in[0].type) : y;
}

static om_value *binary(om_call *call) {
    om_value *a = dequantized(call, 0, 0);
    return quantized(call, call->node->op->binary(call->ctx, a, dequantized(call, 3, 0)), 6,
                     call->in[0].type);
}

static om_value *unary(om_call *call) {
    om_value *x = dequantized(call, 0, 0);
    const char *name = call->node->op->name;
    om_value *y = om_ends_with(name, "Sigmoid") ? om_sigmoid(call->ctx, x)
                  : om_ends_with(name, "Pool")
                      ? om_pool(call, x, false, strstr(name, "Global"))
                      : om_leaky_relu(call->ctx, x, om_call_float(call, "alpha", 0.01));
    return quantized(call, y, 3, call->in[0].type);
}

static om_value *concat(om_call *call) {
    om_value *parts[OM_MAX_NODE_INPUTS];
    int count = 0;
    for (int input = 2; input < call->count; input += 3) {
        parts[count++] = dequantized(call, input, 0);
    }
    int axis = om_call_axis(call, om_call_int(call, "axis", 1), call->in[2].shape.rank);
    return quantized(call, om_concat(call->ctx, count, parts, axis), 0, 0);
}

#define MICROSOFT "com.microsoft."

const om_onnx_op om_onnx_quantized_ops[] = {
    {"DequantizeLinear", dequantize, 2, 3, "axis !block_size output_dtype", OM_ON_BYTES},
    {"QLinearConv", conv, 8, 9, OM_WINDOW_ATTRIBUTES " group", OM_ON_BYTES},
    {"QLinearMatMul", matmul, 8, 8, NULL, OM_ON_BYTES},
    {"QuantizeLinear", quantize, 2, 3, "axis !block_size output_dtype !precision saturate",
     OM_ON_BYTES},
    {MICROSOFT "QGemm", gemm, 6, 9, "alpha transA transB", OM_ON_BYTES},
    {MICROSOFT "QLinearAdd", binary, 2, 8, NULL, OM_ON_BYTES, .binary = om_add},
    {MICROSOFT "QLinearAveragePool", unary, 2, 5,
     OM_WINDOW_ATTRIBUTES " ceil_mode !channels_last count_include_pad", OM_ON_BYTES},
    {MICROSOFT "QLinearConcat", concat, 5, 2 + 3 * OM_MAX_NODE_INPUTS, "axis", OM_ON_BYTES},
    {MICROSOFT "QLinearGlobalAveragePool", unary, 5, 5, "!channels_last", OM_ON_BYTES},
    {MICROSOFT "QLinearLeakyRelu", unary, 2, 5, "alpha", OM_ON_BYTES},
    {MICROSOFT "QLinearMul", binary, 2, 8, NULL, OM_ON_BYTES, .binary = om_mul},
    {MICROSOFT "QLinearSigmoid", unary, 2, 5, NULL, OM_ON_BYTES},
    {0},
};
