/* Float ops between dequantize and quantize, which run on the bytes. Every output is bytes. */
#include "graph/graph.h"
#include "tasks/verify/built_in/cases.h"

#include <math.h>

/* Values of variance 1 then use most of a byte's range, and a few saturate. */
static const float activation_scale = 0.023F;

typedef struct code {
    om_value *scale, *zero;
} code;

static code draw_code(om_sketch *sketch, om_dtype dtype) {
    float middle = dtype == OM_U8 ? 128 : 0;
    code drawn;
    drawn.scale = om_draw_constant(sketch, (om_shape){0}, OM_F32, 0.8F * activation_scale,
                                   1.2F * activation_scale);
    drawn.zero = om_draw_constant(sketch, (om_shape){0}, dtype, middle - 20, middle + 20);
    return drawn;
}

static om_value *encode(om_sketch *sketch, om_value *x, code with) {
    return om_quantize(sketch->ctx, x, with.scale, with.zero, 0);
}

static om_value *decode(om_sketch *sketch, om_value *bytes, code with) {
    return om_dequantize(sketch->ctx, bytes, with.scale, with.zero, 0);
}

static om_value *rounded(om_sketch *sketch, om_value *x) {
    code with = draw_code(sketch, OM_I8);
    return decode(sketch, encode(sketch, x, with), with);
}

static om_value *draw_activations(om_sketch *sketch, om_shape shape) {
    return rounded(sketch, om_draw_variable(sketch, shape, OM_F32, -3, 3));
}

static om_value *draw_images(om_sketch *sketch) {
    return draw_activations(sketch, om_layer_input_shape(&sketch->sizes));
}

static void show_bytes(om_sketch *sketch, om_value *y) {
    om_show(sketch, encode(sketch, y, draw_code(sketch, OM_I8)));
}

/* Small weights leave the headroom that a quicker kernel needs. */
enum { ANY_WEIGHTS, SMALL_WEIGHTS };

static om_value *draw_weights(om_sketch *sketch, om_shape shape) {
    float most = sketch->spec->variant == SMALL_WEIGHTS ? 31 : 127;
    float scale = 1 / (most * sqrtf((float)om_shape_product(&shape, 1, shape.rank)));
    om_shape channels = OM_SHAPE(shape.dims[0]);
    om_value *bytes = om_draw_constant(sketch, shape, OM_I8, -most, most + 1);
    om_value *scales = om_draw_constant(sketch, channels, OM_F32, scale / 2, 1.5F * scale);
    return om_dequantize(sketch->ctx, bytes, scales, NULL, 0);
}

static om_value *conv(om_sketch *sketch, om_value *x, const om_layer_sizes *sizes) {
    om_conv2d_options options = om_layer_options(sizes);
    om_value *filter = draw_weights(sketch, om_layer_filter_shape(sizes));
    om_value *bias = om_draw_weights(sketch, OM_SHAPE(sizes->out), 4);
    return om_conv2d(sketch->ctx, x, filter, bias, &options);
}

void om_int8_conv_case(om_sketch *sketch) {
    show_bytes(sketch, conv(sketch, draw_images(sketch), &sketch->sizes));
}

#define GENERAL(in, out, side, window_side, step, parts)                                           \
    .sizes = {in, out, side, .window = (window_side), .stride = (step), .groups = (parts)}
#define DEPTHWISE(channels, height, width, window_side, step)                                      \
    .sizes = {channels,                                                                            \
              channels,                                                                            \
              height,                                                                              \
              width,                                                                               \
              .window = (window_side),                                                             \
              .stride = (step),                                                                    \
              .groups = (channels)}

/* Names give the window, the stride, and IN-OUT@SIZE. Most are the shapes of ExecuTorch's tests. */
const om_built_in om_int8_conv_cases[] = {
    {"3x3s1_3-32@64", GENERAL(3, 32, 64, 3, 1, 1)},
    {"3x3s2_3-32@64", GENERAL(3, 32, 64, 3, 2, 1)},
    {"3x3s1_32-32@14", GENERAL(32, 32, 14, 3, 1, 1)},
    {"3x3s1_32-32@14_small", GENERAL(32, 32, 14, 3, 1, 1), .variant = SMALL_WEIGHTS},
    {"3x3s2_24-24@21_groups3", GENERAL(24, 24, 21, 3, 2, 3)},
    {"3x3s1_8-12@11_dilated", .sizes = {8, 12, 11, .window = 3, .dilation = 2, .batch = 2}},
    {"3x3s1_32-64@64", GENERAL(32, 64, 64, 3, 1, 1), .nightly = true},
    {"3x3s2_32-64@64", GENERAL(32, 64, 64, 3, 2, 1), .nightly = true},
    {"3x3s1_32-64@64_groups2", GENERAL(32, 64, 64, 3, 1, 2), .nightly = true},
    {"3x3s2_32-64@64_groups2", GENERAL(32, 64, 64, 3, 2, 2), .nightly = true},
    {"3x3s1_32-16@77", GENERAL(32, 16, 77, 3, 1, 1), .nightly = true},
    {"3x3s2_32-16@77", GENERAL(32, 16, 77, 3, 2, 1), .nightly = true},
    {"3x3s1_96-96@81_groups3", GENERAL(96, 96, 81, 3, 1, 3), .nightly = true},
    {"3x3s2_96-96@81_groups3", GENERAL(96, 96, 81, 3, 2, 3), .nightly = true},
    {"3x3s1_512-512@7", GENERAL(512, 512, 7, 3, 1, 1), .nightly = true},
    {"3x3s2_512-512@7", GENERAL(512, 512, 7, 3, 2, 1), .nightly = true},
    {"5x5s2_96-96@64_groups4", GENERAL(96, 96, 64, 5, 2, 4), .nightly = true},
    {"5x5s2_128-128@256_groups4", GENERAL(128, 128, 256, 5, 2, 4), .nightly = true},
    {"1x1_16-1@8", GENERAL(16, 1, 8, 1, 1, 1)},
    {"1x1_16-2@8", GENERAL(16, 2, 8, 1, 1, 1)},
    {"1x1_16-3@8", GENERAL(16, 3, 8, 1, 1, 1)},
    {"1x1_7-13@57x33", .sizes = {7, 13, 57, 33, .window = 1}},
    {"1x1_480-160@8", GENERAL(480, 160, 8, 1, 1, 1)},
    {"1x1_64-64@8_small", GENERAL(64, 64, 8, 1, 1, 1), .variant = SMALL_WEIGHTS},
    {"1x1_576-64@128", GENERAL(576, 64, 128, 1, 1, 1), .nightly = true},
    {"depthwise_3x3s1_16@57x33", DEPTHWISE(16, 57, 33, 3, 1)},
    {"depthwise_3x3s2_16@57x33", DEPTHWISE(16, 57, 33, 3, 2)},
    {"depthwise_5x5s1_16@57x33", DEPTHWISE(16, 57, 33, 5, 1)},
    {"depthwise_5x5s2_16@57x33", DEPTHWISE(16, 57, 33, 5, 2)},
    {"depthwise_3x3s1_288@16", DEPTHWISE(288, 16, 16, 3, 1)},
    {"depthwise_3x3s2_288@16", DEPTHWISE(288, 16, 16, 3, 2)},
    {"depthwise_5x5s1_288@16", DEPTHWISE(288, 16, 16, 5, 1)},
    {"depthwise_5x5s2_288@16", DEPTHWISE(288, 16, 16, 5, 2)},
    {"depthwise_3x3s1_96@64", DEPTHWISE(96, 64, 64, 3, 1), .nightly = true},
    {"depthwise_3x3s2_96@64", DEPTHWISE(96, 64, 64, 3, 2), .nightly = true},
    {"depthwise_5x5s1_96@64", DEPTHWISE(96, 64, 64, 5, 1), .nightly = true},
    {"depthwise_5x5s2_96@64", DEPTHWISE(96, 64, 64, 5, 2), .nightly = true},
    {"depthwise_3x3s1_64@256", DEPTHWISE(64, 256, 256, 3, 1), .nightly = true},
    {"depthwise_3x3s2_64@256", DEPTHWISE(64, 256, 256, 3, 2), .nightly = true},
    {"depthwise_5x5s1_64@256", DEPTHWISE(64, 256, 256, 5, 1), .nightly = true},
    {"depthwise_5x5s2_64@256", DEPTHWISE(64, 256, 256, 5, 2), .nightly = true},
    {0},
};

static void conversions(om_sketch *sketch) {
    om_shape channels = OM_SHAPE(sketch->sizes.in);
    om_value *x = om_draw_variable(sketch, om_layer_input_shape(&sketch->sizes), OM_F32, -4, 4);
    om_show(sketch, encode(sketch, x, draw_code(sketch, OM_U8)));
    om_value *scales = om_draw_constant(sketch, channels, OM_F32, 0.01F, 0.05F);
    om_value *zeros = om_draw_constant(sketch, channels, OM_I8, -20, 20);
    om_show(sketch, om_quantize(sketch->ctx, x, scales, zeros, OM_C));
}

static void dense(om_sketch *sketch) {
    const om_layer_sizes *sizes = &sketch->sizes;
    om_value *x = draw_activations(sketch, OM_SHAPE(sizes->batch, sizes->in));
    om_value *weights = draw_weights(sketch, OM_SHAPE(sizes->out, sizes->in));
    om_value *bias = om_draw_weights(sketch, OM_SHAPE(sizes->out), 4);
    show_bytes(sketch, om_dense(sketch->ctx, x, weights, bias));
}

static void conv_add_relu(om_sketch *sketch) {
    om_value *x = draw_images(sketch);
    om_value *y = conv(sketch, x, &sketch->sizes);
    show_bytes(sketch, om_relu(sketch->ctx, om_add(sketch->ctx, y, x)));
}

static void conv_hard_swish(om_sketch *sketch) {
    om_value *y = conv(sketch, draw_images(sketch), &sketch->sizes);
    show_bytes(sketch, om_hard_swish(sketch->ctx, y));
}

static void unary(om_sketch *sketch) {
    show_bytes(sketch, sketch->spec->unary(sketch->ctx, draw_images(sketch)));
}

static void binary(om_sketch *sketch) {
    om_value *a = draw_images(sketch);
    om_value *b = draw_images(sketch);
    show_bytes(sketch, sketch->spec->binary(sketch->ctx, a, b));
}

static om_value *max_pool(om_context *ctx, om_value *x) {
    return om_max_pool2d(ctx, x,
                         OM_POOL2D(.window = {3, 3}, .stride = {2, 2}, .padding = {1, 1, 1, 1}));
}

static om_value *avg_pool(om_context *ctx, om_value *x) {
    return om_avg_pool2d(ctx, x, OM_POOL2D(.window = {3, 2}, .padding_mode = OM_PAD_SAME));
}

static om_value *concat(om_context *ctx, om_value *a, om_value *b) {
    return om_concat(ctx, 2, (om_value *[]){a, b}, OM_C);
}

static void inverted_residual(om_sketch *sketch) {
    om_context *ctx = sketch->ctx;
    om_layer_sizes expand = sketch->sizes;
    om_layer_sizes depthwise = expand;
    om_layer_sizes project = expand;
    depthwise.in = depthwise.groups = project.in = expand.out;
    depthwise.window = 3;
    project.out = expand.in;
    om_value *x = draw_images(sketch);
    om_value *y = rounded(sketch, om_relu6(ctx, conv(sketch, x, &expand)));
    y = rounded(sketch, om_relu6(ctx, conv(sketch, y, &depthwise)));
    show_bytes(sketch, om_add(ctx, conv(sketch, y, &project), x));
}

#define IMAGES .sizes = {19, 19, 9, 7, .window = 3, .batch = 2}

const om_built_in om_int8_cases[] = {
    {"conversions", conversions, IMAGES},
    {"dense", dense, .sizes = {.in = 83, .out = 37, .batch = 3}},
    {"conv_add_relu", conv_add_relu, IMAGES},
    {"conv_hard_swish", conv_hard_swish, IMAGES},
    {"add", binary, IMAGES, .binary = om_add},
    {"mul", binary, IMAGES, .binary = om_mul},
    {"concat", binary, IMAGES, .binary = concat},
    {"table", unary, IMAGES, .unary = om_gelu},
    {"max_pool", unary, IMAGES, .unary = max_pool},
    {"avg_pool", unary, IMAGES, .unary = avg_pool},
    {"inverted_residual", inverted_residual, .sizes = {16, 96, 14, .batch = 1},
     .rounds_often = true},
    {0},
};
