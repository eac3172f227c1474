#include "ops/quantization.h"

#include "graph/context.h"
#include "ops/movement.h"

#include <ommat/ops.h>

#include <inttypes.h>

static om_status infer(const om_node *node, om_shape *shape) {
    const om_shape *scale = &node->in[OM_QUANT_SCALE]->shape;
    const om_value *zero = node->in[OM_QUANT_ZERO];
    int64_t axis = om_quantization_axis(node);
    *shape = node->in[OM_QUANT_INPUT]->shape;
    if (axis != OM_PER_TENSOR && !om_shape_equal(scale, &OM_SHAPE(shape->dims[axis]))) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the scale %s does not fit axis %d of the input %s",
                       om_shape_format(scale).text, (int)axis, om_shape_format(shape).text);
    }
    if (zero && (axis == OM_PER_TENSOR ? om_shape_count(&zero->shape) != 1
                                       : !om_shape_equal(&zero->shape, scale))) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the zero point %s does not fit the scale %s",
                       om_shape_format(&zero->shape).text, om_shape_format(scale).text);
    }
    return OM_OK;
}

static om_status require(bool holds, const char *role, const om_value *value, const char *wanted) {
    return holds
               ? OM_OK
               : OM_FAIL(OM_ERROR_ARGUMENT, "the %s %s %s is not %s", role,
                         om_dtype_name(value->dtype), om_shape_format(&value->shape).text, wanted);
}

static om_status quantize_dtype(const om_node *node, om_dtype *dtype) {
    const om_value *x = node->in[OM_QUANT_INPUT];
    const om_value *scale = node->in[OM_QUANT_SCALE];
    const om_value *zero = node->in[OM_QUANT_ZERO];
    OM_TRY(require(om_dtype_is_float(x->dtype), "input", x, "floating-point"));
    OM_TRY(require(scale->dtype == x->dtype, "scale", scale, om_dtype_name(x->dtype)));
    *dtype = zero ? zero->dtype : OM_U8;
    return zero ? require(om_dtype_is_byte(*dtype), "zero point", zero, "i8 or u8") : OM_OK;
}

static om_status dequantize_dtype(const om_node *node, om_dtype *dtype) {
    const om_value *x = node->in[OM_QUANT_INPUT];
    const om_value *scale = node->in[OM_QUANT_SCALE];
    const om_value *zero = node->in[OM_QUANT_ZERO];
    OM_TRY(require(om_dtype_is_byte(x->dtype), "input", x, "i8 or u8"));
    OM_TRY(require(om_dtype_is_float(scale->dtype), "scale", scale, "floating-point"));
    *dtype = scale->dtype;
    return zero ? require(zero->dtype == x->dtype, "zero point", zero, om_dtype_name(x->dtype))
                : OM_OK;
}

/* A scale or a zero point, in a shape that broadcasts over the result. */
static om_value *along_axis(om_context *ctx, const om_node *node, om_value *parameter) {
    int64_t axis = om_quantization_axis(node);
    int64_t dims[OM_MAX_RANK] = {-1, 1, 1, 1, 1, 1, 1, 1};
    return om_reshape(ctx, parameter, axis == OM_PER_TENSOR ? 0 : node->out->shape.rank - (int)axis,
                      dims);
}

/* The scale is the one input that is not an integer. */
static om_value *dequantize_jvp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    (void)input;
    om_value *zero = node->in[OM_QUANT_ZERO];
    om_value *steps = om_cast(ctx, node->in[OM_QUANT_INPUT], seed->dtype);
    if (zero) {
        steps = om_sub(ctx, steps, along_axis(ctx, node, om_cast(ctx, zero, seed->dtype)));
    }
    return om_mul(ctx, steps, along_axis(ctx, node, seed));
}

/* It reads either layout and writes the back end's, so a model's input needs no conversion.
 * It has no rules: its derivative is zero, from which training would silently learn nothing. */
const om_op om_op_quantize = {
    .name = "quantize",
    .required_inputs = 2,
    .any_layout = OM_IN(OM_QUANT_INPUT),
    .own_layout = OM_IN(OM_QUANT_INPUT),
    .attrs_size = sizeof(int64_t),
    .infer = infer,
    .infer_dtype = quantize_dtype,
};

const om_op om_op_dequantize = {
    .name = "dequantize",
    .required_inputs = 2,
    .any_layout = OM_IN(OM_QUANT_INPUT),
    .attrs_size = sizeof(int64_t),
    .infer = infer,
    .infer_dtype = dequantize_dtype,
    .jvp = dequantize_jvp,
    .reads = {[OM_QUANT_SCALE] = OM_IN(OM_QUANT_INPUT) | OM_IN(OM_QUANT_ZERO)},
};

om_channel_runs om_channel_runs_of(const om_node *node, om_layout layout) {
    const om_shape *shape = &node->out->shape;
    int64_t axis = om_quantization_axis(node);
    if (axis == OM_PER_TENSOR) {
        return (om_channel_runs){om_shape_count(shape), 1};
    }
    int64_t strides[OM_MAX_RANK];
    om_layout_strides(shape, layout, strides);
    return (om_channel_runs){strides[axis], shape->dims[axis]};
}

double om_converted(const om_node *node, const float *const *in, int64_t channel, int64_t index) {
    const om_value *x = node->in[OM_QUANT_INPUT];
    const om_value *zeros = node->in[OM_QUANT_ZERO];
    double zero = zeros ? om_number_at(in[OM_QUANT_ZERO], zeros->dtype, channel) : 0;
    double scale = om_number_at(in[OM_QUANT_SCALE], node->in[OM_QUANT_SCALE]->dtype, channel);
    double number = om_number_at(in[OM_QUANT_INPUT], x->dtype, index);
    if (node->op == &om_op_dequantize) {
        return (number - zero) * scale;
    }
    double quotient = x->dtype == OM_F32 ? (float)number / (float)scale : number / scale;
    return om_saturate(quotient, (int32_t)zero, node->out->dtype);
}

om_status om_check_scale(const om_value *scale) {
    int64_t count =
        scale->tensor && om_dtype_is_float(scale->dtype) ? om_shape_count(&scale->shape) : 0;
    for (int64_t i = 0; i < count; i++) {
        double number = om_number_at(scale->tensor->data, scale->dtype, i);
        if (scale->dtype == OM_F32 ? !isnormal((float)number) : !isnormal(number)) {
            return OM_FAIL(OM_ERROR_ARGUMENT,
                           "element %" PRId64 " of the scale is %g, but a scale must be finite, "
                           "and neither zero nor subnormal",
                           i, number);
        }
    }
    return OM_OK;
}

static om_status check(const om_context *ctx, const om_node *node, int given_axis, int64_t *axis) {
    const om_value *scale = node->in[OM_QUANT_SCALE];
    OM_TRY(om_context_check_value(ctx, scale));
    OM_TRY(om_check_scale(scale));
    return om_shape_count(&scale->shape) == 1
               ? OM_OK
               : om_resolve_axis(ctx, node->in[OM_QUANT_INPUT], given_axis, axis);
}

static om_value *convert(om_context *ctx, const om_op *op, om_value *x, om_value *scale,
                         om_value *zero_point, int given_axis) {
    int64_t axis = OM_PER_TENSOR;
    om_node node = {.op = op, .in = {x, scale, zero_point}, .attrs = &axis};
    if (om_context_usable(ctx)) {
        om_context_accept(ctx, check(ctx, &node, given_axis, &axis), op->name);
    }
    return om_bind(ctx, &node);
}

om_value *om_quantize(om_context *ctx, om_value *x, om_value *scale, om_value *zero_point,
                      int axis) {
    return convert(ctx, &om_op_quantize, x, scale, zero_point, axis);
}

om_value *om_dequantize(om_context *ctx, om_value *x, om_value *scale, om_value *zero_point,
                        int axis) {
    return convert(ctx, &om_op_dequantize, x, scale, zero_point, axis);
}
