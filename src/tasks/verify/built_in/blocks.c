/* Runs of layers that the passes fuse. */
#include "graph/graph.h"
#include "tasks/verify/built_in/cases.h"

/* A convolution of constants and its batch norm. A depthwise one has 0 for out. */
static om_value *conv_norm(om_sketch *sketch, om_value *x, int32_t out, int32_t window,
                           int32_t stride) {
    if (!x) {
        return NULL;
    }
    int32_t in = (int32_t)x->shape.dims[OM_C];
    om_layer_sizes sizes = {in,
                            out ? out : in,
                            .window = window,
                            .stride = stride,
                            .dilation = 1,
                            .groups = out ? 1 : in};
    om_shape shape = om_layer_filter_shape(&sizes);
    om_conv2d_options options = om_layer_options(&sizes);
    om_value *filter = om_draw_weights(sketch, shape, om_shape_product(&shape, 1, 4));
    om_value *gamma = om_draw_constant(sketch, OM_SHAPE(sizes.out), OM_F32, 0.5F, 1.5F);
    om_value *beta = om_draw_constant(sketch, OM_SHAPE(sizes.out), OM_F32, -0.5F, 0.5F);
    om_value *mean = om_draw_constant(sketch, OM_SHAPE(sizes.out), OM_F32, -0.5F, 0.5F);
    om_value *variance = om_draw_constant(sketch, OM_SHAPE(sizes.out), OM_F32, 0.5F, 1.5F);
    om_value *y = om_conv2d(sketch->ctx, x, filter, NULL, &options);
    return om_batch_norm(sketch->ctx, y, gamma, beta, mean, variance, NULL);
}

static om_value *draw_images(om_sketch *sketch) {
    return om_draw_input(sketch, om_layer_input_shape(&sketch->sizes), 1);
}

static void conv_norm_relu(om_sketch *sketch) {
    om_value *y = conv_norm(sketch, draw_images(sketch), sketch->sizes.out, 3, 1);
    om_show(sketch, om_relu(sketch->ctx, y));
}

static void bottleneck(om_sketch *sketch) {
    om_context *ctx = sketch->ctx;
    const om_layer_sizes *sizes = &sketch->sizes;
    om_value *x = draw_images(sketch);
    om_value *y = om_relu(ctx, conv_norm(sketch, x, sizes->out / 4, 1, 1));
    y = om_relu(ctx, conv_norm(sketch, y, sizes->out / 4, 3, sizes->stride));
    y = conv_norm(sketch, y, sizes->out, 1, 1);
    om_value *shortcut =
        sizes->in == sizes->out ? x : conv_norm(sketch, x, sizes->out, 1, sizes->stride);
    om_show(sketch, om_relu(ctx, om_add(ctx, y, shortcut)));
}

static void inverted_residual(om_sketch *sketch) {
    om_context *ctx = sketch->ctx;
    const om_layer_sizes *sizes = &sketch->sizes;
    om_value *x = draw_images(sketch);
    om_value *y = om_relu6(ctx, conv_norm(sketch, x, 6 * sizes->in, 1, 1));
    y = om_relu6(ctx, conv_norm(sketch, y, 0, 3, sizes->stride));
    y = conv_norm(sketch, y, sizes->out, 1, 1);
    om_show(sketch, sizes->in == sizes->out ? om_add(ctx, y, x) : y);
}

static void squeeze_excite(om_sketch *sketch) {
    om_context *ctx = sketch->ctx;
    int32_t wide = 4 * sketch->sizes.in;
    om_value *x = draw_images(sketch);
    om_value *y = om_hard_swish(ctx, conv_norm(sketch, x, wide, 1, 1));
    y = om_hard_swish(ctx, conv_norm(sketch, y, 0, 5, 1));
    om_value *gate = om_relu(ctx, conv_norm(sketch, om_avg_pool2d(ctx, y, NULL), wide / 4, 1, 1));
    gate = om_hard_sigmoid(ctx, conv_norm(sketch, gate, wide, 1, 1));
    y = conv_norm(sketch, om_mul(ctx, y, gate), sketch->sizes.in, 1, 1);
    om_show(sketch, om_add(ctx, y, x));
}

enum { IMAGES, POINTWISE, GAMMA, BETA, SPATIAL, TRAINED_VALUES };

static void draw_trained(om_sketch *sketch, om_value **values) {
    int64_t in = sketch->sizes.in;
    int64_t out = sketch->sizes.out;
    values[IMAGES] = draw_images(sketch);
    values[POINTWISE] = om_draw_input(sketch, OM_SHAPE(out, in, 1, 1), in);
    values[GAMMA] = om_draw_variable(sketch, OM_SHAPE(out), OM_F32, 0.5F, 1.5F);
    values[BETA] = om_draw_variable(sketch, OM_SHAPE(out), OM_F32, -0.5F, 0.5F);
    values[SPATIAL] = om_draw_input(sketch, OM_SHAPE(in, out, 3, 3), 9 * out);
}

/* Smooth, since rounding would put some pixels on the other side of a ReLU's kink. Its scale gives
 * the weights gradients of about 1. */
static om_value *trained_loss(om_context *ctx, om_value *const *values, void *sketch) {
    const om_layer_sizes *sizes = &((const om_sketch *)sketch)->sizes;
    om_value *y = om_conv2d(ctx, values[IMAGES], values[POINTWISE], NULL, NULL);
    y = om_silu(ctx, om_batch_norm_train(ctx, y, values[GAMMA], values[BETA], NULL, NULL, NULL));
    y = om_conv2d(ctx, y, values[SPATIAL], NULL, OM_CONV2D(.padding_mode = OM_PAD_SAME));
    y = om_add(ctx, y, values[IMAGES]);
    om_value *mean = om_mean(ctx, om_mul(ctx, y, y), NULL);
    return om_mul(ctx, mean, om_scalar(ctx, OM_F32, sizes->in));
}

static void training(om_sketch *sketch) {
    om_value *values[TRAINED_VALUES];
    draw_trained(sketch, values);
    sketch->tape = om_tape_open(sketch->ctx, TRAINED_VALUES, values,
                                OM_TAPE(.recompute = sketch->spec->variant));
    sketch->taped = TRAINED_VALUES;
    om_show_with_gradients(sketch, trained_loss(sketch->ctx, values, sketch));
}

static void hessian_product(om_sketch *sketch) {
    om_value *values[TRAINED_VALUES];
    om_value *vectors[TRAINED_VALUES];
    om_value *products[TRAINED_VALUES] = {0};
    draw_trained(sketch, values);
    draw_trained(sketch, vectors);
    om_hvp(sketch->ctx, trained_loss, sketch, TRAINED_VALUES, values, vectors, products, NULL);
    for (int i = 0; i < TRAINED_VALUES; i++) {
        om_show(sketch, products[i]);
    }
}

const om_built_in om_block_cases[] = {
    {"conv_norm_relu", conv_norm_relu, .sizes = {16, 24, 12, .batch = 2}},
    {"bottleneck", bottleneck, .sizes = {64, 64, 10, .batch = 1}},
    {"bottleneck_projecting", bottleneck, .sizes = {32, 64, 13, .stride = 2}},
    {"inverted_residual", inverted_residual, .sizes = {16, 16, 14, .batch = 2}},
    {"inverted_residual_stride2", inverted_residual, .sizes = {16, 24, 15, .stride = 2}},
    {"squeeze_excite", squeeze_excite, .sizes = {16, 16, 9, .batch = 2}},
    {"training", training, .sizes = {16, 32, 8, .batch = 2}},
    {"training_recomputed", training, .sizes = {16, 32, 8, .batch = 2}, .variant = 1},
    {"hessian_product", hessian_product, .sizes = {8, 16, 6, .batch = 2}},
    {"resnet_bottleneck", bottleneck, .sizes = {256, 512, 28, .stride = 2}, .nightly = true},
    {"mobilenet_block", inverted_residual, .sizes = {24, 24, 56, .batch = 2}, .nightly = true},
    {"resnet_training", training, .sizes = {64, 64, 28, .batch = 2}, .nightly = true},
    {0},
};
