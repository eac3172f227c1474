#include "passes/quantized_cases.h"

#include "core/arithmetic.h"
#include "graph/graph.h"

om_tensor *draw_extreme_image(dice *d, int most_channels) {
    static const float extremes[] = {INFINITY, -INFINITY, NAN, 3e38F, -3e9F, 0, -0.0F};
    bool large = roll(d, 0, 11) == 0; /* For several tasks. */
    om_shape shape = OM_SHAPE(1, 1, 1, 1);
    shape.dims[OM_N] = roll(d, 1, 2);
    shape.dims[OM_C] = roll(d, 1, roll(d, 0, 2) ? most_channels : 5);
    for (int axis = OM_H; axis <= OM_W; axis++) {
        shape.dims[axis] = large ? roll(d, 12, 12 + most_channels / 16) : roll(d, 1, 6);
    }
    om_tensor *x = random_tensor(d, shape, (om_layout)roll(d, 0, 1), -4, 4);
    for (size_t i = 0; i < om_tensor_count(x); i += (size_t)roll(d, 1, 9)) {
        floats(x)[i] = roll(d, 0, 1) ? extremes[roll(d, 0, OM_COUNT(extremes) - 1)]
                                     : (float)roll(d, -256, 256) / 64;
    }
    return x;
}

static om_value *random_bytes(om_context *ctx, dice *d, om_shape shape, om_dtype dtype,
                              om_layout layout, int low, int high) {
    om_tensor *tensor = NULL;
    assert_ok(om_tensor_new_typed(&shape, dtype, layout, &tensor));
    for (int64_t i = 0; i < om_shape_count(&shape); i++) {
        int kind = roll(d, 0, 7);
        om_set_number(tensor->data, dtype, i,
                      kind == 0   ? low
                      : kind == 1 ? high
                                  : roll(d, low, high));
    }
    om_value *value = om_constant(ctx, tensor);
    om_tensor_release(tensor);
    return value;
}

typedef struct code {
    om_value *scale, *zero;
    int axis;
} code;

/* A power of two makes ties. */
static code draw_code(om_context *ctx, dice *d) {
    code drawn = {om_scalar(ctx, OM_F32, roll(d, 0, 3) ? roll(d, 100, 600) * 1e-4 : 1.0 / 32), NULL,
                  0};
    om_dtype dtype = roll(d, 0, 1) ? OM_I8 : OM_U8;
    if (roll(d, 0, 7)) {
        int low = om_lowest_byte(dtype);
        drawn.zero = random_bytes(ctx, d, (om_shape){0}, dtype, OM_NCHW, low, low + UINT8_MAX);
    }
    return drawn;
}

static om_value *encode(om_context *ctx, om_value *x, code c) {
    return om_quantize(ctx, x, c.scale, c.zero, c.axis);
}

static om_value *decode(om_context *ctx, om_value *bytes, code c) {
    return om_dequantize(ctx, bytes, c.scale, c.zero, c.axis);
}

static om_value *to_bytes(om_context *ctx, dice *d, om_value *x) {
    return encode(ctx, x, draw_code(ctx, d));
}

static om_value *rounded(om_context *ctx, dice *d, om_value *x) {
    code c = draw_code(ctx, d);
    return decode(ctx, encode(ctx, x, c), c);
}

static om_value *by_channel(om_context *ctx, dice *d, om_value *x, bool back) {
    code c = {.axis = roll(d, -4, 3)};
    om_shape shape = OM_SHAPE(x->shape.dims[(c.axis + 4) % 4]);
    om_dtype dtype = roll(d, 0, 1) ? OM_I8 : OM_U8;
    c.scale = random_constant(ctx, d, shape, 0.01F, 0.06F);
    c.zero = roll(d, 0, 3) ? random_bytes(ctx, d, shape, dtype, OM_NCHW, -128, 255) : NULL;
    return back ? decode(ctx, encode(ctx, x, c), c) : encode(ctx, x, c);
}

static om_value *to_bytes_by_channel(om_context *ctx, dice *d, om_value *x) {
    return by_channel(ctx, d, x, false);
}

static om_value *rounded_by_channel(om_context *ctx, dice *d, om_value *x) {
    return by_channel(ctx, d, x, true);
}

/* Any activation that a quantize can take on, and then the quantize. */
static om_value *clamped_bytes(om_context *ctx, dice *d, om_value *y) {
    switch (roll(d, 0, 7)) {
    case 0:
        y = om_relu(ctx, y);
        break;
    case 1:
        y = om_relu6(ctx, y);
        break;
    case 2:
        y = om_clamp(ctx, y, -0.7, 1.3);
        break;
    case 3:
        y = om_minimum(ctx, om_scalar(ctx, OM_F32, 2),
                       om_maximum(ctx, y, om_scalar(ctx, OM_F32, -1)));
        break;
    case 4:
        y = om_hard_sigmoid(ctx, y);
        break;
    default:
        break;
    }
    return to_bytes(ctx, d, y);
}

/* Signed or unsigned, with or without zero points, or floats that the graph quantizes. */
static om_value *draw_weights(om_context *ctx, dice *d, om_shape shape, int axis) {
    int64_t depth = om_shape_count(&shape) / shape.dims[axis];
    float scale = 1 / (127 * sqrtf((float)depth));
    om_shape parameters = roll(d, 0, 2) ? OM_SHAPE(shape.dims[axis]) : (om_shape){0};
    om_layout layout = shape.rank == 4 ? (om_layout)roll(d, 0, 1) : OM_NCHW;
    code c = {random_constant(ctx, d, parameters, scale / 2, scale), NULL, axis};
    switch (roll(d, 0, 4)) {
    case 0:
        c.zero = random_bytes(ctx, d, parameters, OM_U8, OM_NCHW, 128, 128);
        return decode(ctx, random_bytes(ctx, d, shape, OM_U8, layout, 0, 255), c);
    case 1:
        c.zero = random_bytes(ctx, d, parameters, OM_I8, OM_NCHW, -20, 20);
        return decode(ctx, random_bytes(ctx, d, shape, OM_I8, layout, -108, 107), c);
    case 2:
        c.zero = random_bytes(ctx, d, parameters, OM_I8, OM_NCHW, 0, 0);
        return decode(ctx,
                      encode(ctx, random_constant(ctx, d, shape, -127 * scale, 127 * scale), c), c);
    default:
        return decode(ctx, random_bytes(ctx, d, shape, OM_I8, layout, -128, 127), c);
    }
}

static om_value *draw_bias(om_context *ctx, dice *d, int64_t channels) {
    int kind = roll(d, 0, 2);
    if (kind == 0) {
        om_value *bytes = random_bytes(ctx, d, OM_SHAPE(channels), OM_I8, OM_NCHW, -128, 127);
        return om_dequantize(ctx, bytes, om_scalar(ctx, OM_F32, 0.01), NULL, 0);
    }
    return kind == 1 ? random_constant(ctx, d, OM_SHAPE(channels), -1, 1) : NULL;
}

/* Keeps x's shape, if it is to have a residual. */
static om_value *convolve(om_context *ctx, dice *d, om_value *x, bool keeps_shape) {
    int64_t channels = x->shape.dims[OM_C];
    om_conv2d_options options = *OM_CONV2D(.padding_mode = OM_PAD_SAME);
    options.groups = roll(d, 0, 2) ? 1 : (int32_t)channels;
    options.stride[0] = options.stride[1] = keeps_shape ? 1 : roll(d, 1, 2);
    int64_t filters = keeps_shape || options.groups > 1 ? channels : roll(d, 1, 9);
    int64_t side = roll(d, 1, 3);
    om_value *w = draw_weights(ctx, d, OM_SHAPE(filters, channels / options.groups, side, side), 0);
    om_value *bias = draw_bias(ctx, d, filters);
    om_value *y = om_conv2d(ctx, rounded(ctx, d, x), w, bias, &options);
    return roll(d, 0, 3) ? y : random_norm(ctx, d, y);
}

static om_value *conv_floats(om_context *ctx, dice *d, om_value *x) {
    bool adds = roll(d, 0, 1);
    om_value *y = convolve(ctx, d, x, adds);
    if (adds) {
        om_value *residual = rounded(ctx, d, x);
        y = roll(d, 0, 1) ? om_add(ctx, y, residual) : om_add(ctx, residual, y);
    }
    int swish = roll(d, 0, 5);
    return swish == 0   ? om_hard_swish(ctx, y)
           : swish == 1 ? om_mul(ctx, y, om_hard_sigmoid(ctx, y))
                        : y;
}

static om_value *conv_bytes(om_context *ctx, dice *d, om_value *x) {
    return clamped_bytes(ctx, d, conv_floats(ctx, d, x));
}

/* With one code on both sides of the activation. */
static om_value *clamp_by_itself(om_context *ctx, om_value *y, code c) {
    return encode(ctx, om_clamp(ctx, decode(ctx, encode(ctx, y, c), c), -0.5, 1), c);
}

static om_value *conv_then_clamp(om_context *ctx, dice *d, om_value *x) {
    om_value *y = om_relu(ctx, conv_floats(ctx, d, x));
    return clamp_by_itself(ctx, y, draw_code(ctx, d));
}

static om_value *conv_read_twice(om_context *ctx, dice *d, om_value *x) {
    om_value *y = conv_floats(ctx, d, x);
    return to_bytes(ctx, d, om_concat(ctx, 2, (om_value *[]){om_relu(ctx, y), y}, OM_C));
}

static om_value *flatten(om_context *ctx, om_value *x) {
    return om_reshape(ctx, x, 2, (int64_t[]){x->shape.dims[OM_N], -1});
}

static om_value *dense(om_context *ctx, dice *d, om_value *x) {
    om_value *rows = flatten(ctx, rounded(ctx, d, x));
    int64_t classes = roll(d, 1, 20);
    om_value *y = NULL;
    if (roll(d, 0, 1)) {
        om_value *w = draw_weights(ctx, d, OM_SHAPE(classes, rows->shape.dims[1]), 0);
        y = om_dense(ctx, rows, w, draw_bias(ctx, d, classes));
    } else {
        y = om_matmul(ctx, rows, draw_weights(ctx, d, OM_SHAPE(rows->shape.dims[1], classes), 1));
        y = om_add(ctx, y, random_constant(ctx, d, OM_SHAPE(classes), -1, 1));
    }
    return roll(d, 0, 1) ? y : clamped_bytes(ctx, d, y);
}

/* The second operand is the image upside down, or its first pixel. */
static om_value *pair(om_context *ctx, dice *d, om_value *x,
                      om_value *(*op)(om_context *, om_value *, om_value *)) {
    om_value *a = rounded(ctx, d, x);
    om_value *b = rounded(ctx, d, x);
    b = roll(d, 0, 1) ? om_slice(ctx, b, OM_H, INT64_MAX, INT64_MIN, -1)
                      : om_slice(ctx, om_slice(ctx, b, OM_H, 0, 1, 1), OM_W, 0, 1, 1);
    return clamped_bytes(ctx, d, roll(d, 0, 1) ? op(ctx, a, b) : op(ctx, b, a));
}

static om_value *sum(om_context *ctx, dice *d, om_value *x) {
    return pair(ctx, d, x, roll(d, 0, 2) ? om_add : om_sub);
}

static om_value *sum_then_clamp(om_context *ctx, dice *d, om_value *x) {
    om_value *a = rounded(ctx, d, x);
    om_value *y = om_add(ctx, a, rounded(ctx, d, x));
    return clamp_by_itself(ctx, y, draw_code(ctx, d));
}

static om_value *product(om_context *ctx, dice *d, om_value *x) {
    return pair(ctx, d, x, om_mul);
}

/* Every window covers some input. */
static om_pool2d_options draw_pool(dice *d, const om_value *x) {
    om_pool2d_options options = *OM_POOL2D(.count_padding = roll(d, 0, 1));
    for (int axis = roll(d, 0, 3) ? 0 : 2; axis < 2; axis++) {
        int64_t length = x->shape.dims[OM_H + axis];
        options.window[axis] = roll(d, 1, om_min(length, 4));
        options.stride[axis] = roll(d, 1, 3);
        options.dilation[axis] = options.window[axis] <= length / 2 ? roll(d, 1, 2) : 1;
        options.padding[axis] = roll(d, 0, options.window[axis] / 2);
        options.padding[2 + axis] = roll(d, 0, options.window[axis] / 2);
        options.rounding = roll(d, 0, 1) ? OM_POOL_FLOOR : OM_POOL_CEIL_DROP;
    }
    return options;
}

static om_value *max_pool(om_context *ctx, dice *d, om_value *x) {
    om_pool2d_options options = draw_pool(d, x);
    om_value *y = om_max_pool2d(ctx, rounded(ctx, d, x), &options);
    return roll(d, 0, 3) ? clamped_bytes(ctx, d, y) : y;
}

static om_value *pooled_conv(om_context *ctx, dice *d, om_value *x) {
    om_value *y = om_relu(ctx, convolve(ctx, d, x, false));
    om_pool2d_options options = draw_pool(d, y);
    return to_bytes(ctx, d, om_max_pool2d(ctx, y, &options));
}

static om_value *avg_pool(om_context *ctx, dice *d, om_value *x) {
    om_pool2d_options options = draw_pool(d, x);
    options.padding[0] += roll(d, 0, 3) ? 0 : 5; /* Windows on padding alone. */
    om_value *y = om_avg_pool2d(ctx, rounded(ctx, d, x), &options);
    return roll(d, 0, 2) ? clamped_bytes(ctx, d, y) : y;
}

static om_value *mean(om_context *ctx, dice *d, om_value *x) {
    om_value *y = rounded(ctx, d, x);
    y = om_mean(ctx, y,
                OM_REDUCE(.axes = OM_AXIS(OM_H) | OM_AXIS(OM_W), .keep_dims = roll(d, 0, 1)));
    return to_bytes(ctx, d, y);
}

static om_value *concat(om_context *ctx, dice *d, om_value *x) {
    om_value *parts[10];
    int count = roll(d, 2, x->shape.dims[OM_C] < 9 ? 10 : 3);
    for (int i = 0; i < count; i++) {
        parts[i] = i > 0 && roll(d, 0, 1) ? parts[0] : rounded(ctx, d, x);
    }
    om_value *joined = om_concat(ctx, count, parts, roll(d, 0, 3));
    return to_bytes(ctx, d, roll(d, 0, 1) ? joined : flatten(ctx, joined));
}

static om_value *chain(om_context *ctx, dice *d, om_value *x) {
    om_value *(*const unary[])(om_context *, om_value *) = {
        om_sigmoid, om_tanh, om_silu, om_gelu, om_hard_swish, om_softplus, om_neg, om_log};
    om_value *y = rounded(ctx, d, x);
    for (int i = roll(d, 1, 3); i > 0; i--) {
        om_value *z = unary[roll(d, 0, OM_COUNT(unary) - 1)](ctx, y);
        z = roll(d, 0, 2) ? z : rounded(ctx, d, z);
        y = roll(d, 0, 2) ? om_add(ctx, z, om_scalar(ctx, OM_F32, 0.3)) : om_mul(ctx, z, y);
    }
    return to_bytes(ctx, d, y);
}

static om_value *pointwise(om_context *ctx, om_value *x, om_value *bytes, om_value *zero) {
    om_value *w = om_dequantize(ctx, bytes, om_scalar(ctx, OM_F32, 0.002), zero, 0);
    return om_conv2d(ctx, x, w, NULL, NULL);
}

static om_value *weights_past_i8(om_context *ctx, dice *d, om_value *x) {
    om_value *bytes =
        random_bytes(ctx, d, OM_SHAPE(3, x->shape.dims[OM_C], 1, 1), OM_U8, OM_NCHW, 200, 255);
    return to_bytes(ctx, d, pointwise(ctx, rounded(ctx, d, x), bytes, NULL));
}

static om_value *float_input(om_context *ctx, dice *d, om_value *x) {
    om_value *bytes =
        random_bytes(ctx, d, OM_SHAPE(3, x->shape.dims[OM_C], 1, 1), OM_I8, OM_NHWC, -128, 127);
    return pointwise(ctx, om_neg(ctx, rounded_by_channel(ctx, d, x)), bytes, NULL);
}

static om_value *far_scales(om_context *ctx, dice *d, om_value *x) {
    om_value *a = rounded(ctx, d, x);
    om_value *b = rounded(ctx, d, x);
    om_value *y = om_add(ctx, a, om_slice(ctx, b, OM_H, INT64_MAX, INT64_MIN, -1));
    return om_quantize(ctx, y, om_scalar(ctx, OM_F32, 1e-9), NULL, 0);
}

static om_value *pool_of_padding(om_context *ctx, dice *d, om_value *x) {
    om_value *y = rounded(ctx, d, x);
    return to_bytes(ctx, d, om_max_pool2d(ctx, y, OM_POOL2D(.window = {1, 1}, .padding = {1})));
}

const quantized_case quantized_cases[] = {
    {"quantize", to_bytes, "quantize", .most_channels = 80},
    {"dequantize", rounded, "dequantize", .most_channels = 80},
    {"quantize by channel", to_bytes_by_channel, "quantize", .most_channels = 80},
    {"dequantize by channel", rounded_by_channel, "dequantize", .most_channels = 80},
    {"conv2d to bytes", conv_bytes, "qconv", .rounds = true, .most_channels = 9},
    {"conv2d to floats", conv_floats, "qconv", .rounds = true, .most_channels = 9},
    {"conv2d and max pool", pooled_conv, "qmax_pool", .rounds = true, .most_channels = 9},
    {"conv2d, then a clamp", conv_then_clamp, "qconv", .rounds = true, .most_channels = 9},
    {"dense", dense, "qconv", .rounds = true, .most_channels = 9},
    {"add", sum, "qadd", .rounds = true, .most_channels = 150},
    {"add, then a clamp", sum_then_clamp, "qadd", .rounds = true, .most_channels = 9},
    {"mul", product, "qmul", .rounds = true, .most_channels = 150},
    {"max pool", max_pool, "qmax_pool", .most_channels = 150},
    {"average pool", avg_pool, "qavg_pool", .rounds = true, .most_channels = 150},
    {"mean", mean, "qavg_pool", .rounds = true, .most_channels = 300},
    {"concat", concat, "concat", .most_channels = 20},
    {"table", chain, "qtable", .most_channels = 100},
    {"conv2d read twice", conv_read_twice, "qconv", .in_float = true, .rounds = true,
     .most_channels = 9},
    {"weights past i8", weights_past_i8, "conv2d", .in_float = true, .most_channels = 9},
    {"weights alone", float_input, "conv2d", .in_float = true, .most_channels = 9},
    {"far scales", far_scales, "add", .in_float = true, .most_channels = 9},
    {"pool of padding", pool_of_padding, "max_pool2d", .in_float = true, .most_channels = 9},
    {0},
};
