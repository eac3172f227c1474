/* Products, pooling, reductions, norms and losses, with their gradients. */
#include "tasks/verify/built_in/cases.h"

static void matmul(om_sketch *sketch) {
    const om_layer_sizes *sizes = &sketch->sizes;
    om_value *factors[2];
    factors[0] = om_draw_input(sketch, OM_SHAPE(sizes->batch, 1, sizes->height, sizes->in), 1);
    factors[1] = om_draw_input(sketch, OM_SHAPE(sizes->groups, sizes->in, sizes->out), sizes->in);
    om_watch(sketch, 2, factors);
    om_show_with_gradients(sketch, om_matmul(sketch->ctx, factors[0], factors[1]));
}

static void dense(om_sketch *sketch) {
    const om_layer_sizes *sizes = &sketch->sizes;
    om_value *values[3];
    values[0] = om_draw_input(sketch, OM_SHAPE(sizes->batch, sizes->in), 1);
    values[1] = om_draw_input(sketch, OM_SHAPE(sizes->out, sizes->in), sizes->in);
    values[2] = om_draw_input(sketch, OM_SHAPE(sizes->out), 1);
    om_watch(sketch, 3, values);
    om_show_with_gradients(sketch, om_dense(sketch->ctx, values[0], values[1], values[2]));
}

const om_built_in om_matmul_cases[] = {
    {"plain", matmul, .sizes = {.in = 45, .out = 71, .height = 19}},
    {"broadcast", matmul, .sizes = {.in = 13, .out = 9, .height = 7, .batch = 2, .groups = 3}},
    {"dense", dense, .sizes = {.in = 83, .out = 37, .batch = 3}},
    {"large", matmul, .sizes = {.in = 384, .out = 256, .height = 197}, .nightly = true},
    {"resnet_head", dense, .sizes = {.in = 2048, .out = 1000, .batch = 4}, .nightly = true},
    {0},
};

enum { AVERAGES = 1, ROUNDS_UP = 2, COUNTS_PADDING = 4, IS_GLOBAL = 8 };

static void pool(om_sketch *sketch) {
    const om_layer_sizes *sizes = &sketch->sizes;
    int variant = sketch->spec->variant;
    int32_t padding = sizes->window / 2;
    const om_pool2d_options *options =
        OM_POOL2D(.window = {sizes->window, sizes->window},
                  .stride = {sizes->stride, sizes->stride},
                  .dilation = {sizes->dilation, sizes->dilation},
                  .padding = {padding, padding, padding, padding},
                  .rounding = variant & ROUNDS_UP ? OM_POOL_CEIL_DROP : OM_POOL_FLOOR,
                  .count_padding = (variant & COUNTS_PADDING) != 0);
    om_value *x = om_draw_input(sketch, om_layer_input_shape(sizes), 1);
    om_watch(sketch, 1, &x);
    om_show_with_gradients(sketch, (variant & AVERAGES ? om_avg_pool2d : om_max_pool2d)(
                                       sketch->ctx, x, variant & IS_GLOBAL ? NULL : options));
}

const om_built_in om_pool_cases[] = {
    {"max", pool, .sizes = {19, 0, 13, 12, .window = 3, .stride = 2, .batch = 2}},
    {"max_ceil", pool, .sizes = {5, 0, 9, 11, .window = 4, .stride = 4}, .variant = ROUNDS_UP},
    {"max_dilated", pool, .sizes = {5, 0, 9, .window = 3, .dilation = 2}},
    {"max_global", pool, .sizes = {19, 0, 7, .batch = 2}, .variant = IS_GLOBAL},
    {"average", pool, .sizes = {19, 0, 13, 12, .window = 3, .stride = 2}, .variant = AVERAGES},
    {"average_counting_padding", pool, .sizes = {5, 0, 10, .window = 3, .stride = 2},
     .variant = AVERAGES | ROUNDS_UP | COUNTS_PADDING},
    {"average_global", pool, .sizes = {19, 0, 7, .batch = 2}, .variant = AVERAGES | IS_GLOBAL},
    {"resnet_max", pool, .sizes = {64, 0, 112, .window = 3, .stride = 2}, .nightly = true},
    {0},
};

static void reduce(om_sketch *sketch) {
    om_value *x = om_draw_input(sketch, OM_SHAPE(3, 19, 9, 7), 1);
    om_watch(sketch, 1, &x);
    om_show_with_gradients(
        sketch,
        sketch->spec->reduce(sketch->ctx, x, OM_REDUCE(.axes = (uint32_t)sketch->spec->variant)));
}

const om_built_in om_reduction_cases[] = {
    {"sum_all", reduce, .reduce = om_sum},
    {"sum_last", reduce, .reduce = om_sum, .variant = OM_AXIS(3)},
    {"mean_pixels", reduce, .reduce = om_mean, .variant = OM_AXIS(2) | OM_AXIS(3)},
    {"variance_by_channel", reduce, .reduce = om_variance,
     .variant = OM_AXIS(0) | OM_AXIS(2) | OM_AXIS(3)},
    {"max_channels", reduce, .reduce = om_reduce_max, .variant = OM_AXIS(1)},
    {0},
};

enum { STORED_STATISTICS, BATCH, LAYER, GROUP };

static void norm(om_sketch *sketch) {
    om_context *ctx = sketch->ctx;
    om_shape channels = OM_SHAPE(sketch->sizes.in);
    om_value *x = om_draw_variable(sketch, om_layer_input_shape(&sketch->sizes), OM_F32, -1, 3);
    om_value *gamma = om_draw_variable(sketch, channels, OM_F32, 0.5F, 1.5F);
    om_value *beta = om_draw_input(sketch, channels, 1);
    om_value *mean = om_draw_input(sketch, channels, 1);
    om_value *variance = om_draw_variable(sketch, channels, OM_F32, 0.5F, 1.5F);
    om_watch(sketch, 3, (om_value *[]){x, gamma, beta});
    int kind = sketch->spec->variant;
    om_show_with_gradients(
        sketch, kind == BATCH ? om_batch_norm_train(ctx, x, gamma, beta, NULL, NULL, NULL)
                : kind == LAYER
                    ? om_layer_norm(ctx, x, gamma, beta, OM_LAYER_NORM(.axes = OM_AXIS(1)))
                : kind == GROUP ? om_group_norm(ctx, x, gamma, beta, OM_GROUP_NORM(.groups = 3))
                                : om_batch_norm(ctx, x, gamma, beta, mean, variance, NULL));
}

const om_built_in om_norm_cases[] = {
    {"batch", norm, .sizes = {19, 0, 5, .batch = 3}, .variant = STORED_STATISTICS},
    {"batch_training", norm, .sizes = {19, 0, 5, .batch = 3}, .variant = BATCH},
    {"layer", norm, .sizes = {19, 0, 5, .batch = 3}, .variant = LAYER},
    {"group", norm, .sizes = {18, 0, 5, .batch = 3}, .variant = GROUP},
    {0},
};

enum { INDICES, PROBABILITIES };

static void cross_entropy(om_sketch *sketch) {
    enum { SAMPLES = 3, CLASSES = 37 };
    om_context *ctx = sketch->ctx;
    om_shape shape = OM_SHAPE(SAMPLES, CLASSES);
    om_value *logits = om_draw_variable(sketch, shape, OM_F32, -5, 5);
    om_value *targets = sketch->spec->variant == INDICES
                            ? om_draw_variable(sketch, OM_SHAPE(SAMPLES), OM_I64, 0, CLASSES - 1)
                            : om_softmax(ctx, om_draw_input(sketch, shape, 1), 1);
    om_watch(sketch, 1, &logits);
    om_show_with_gradients(
        sketch, om_cross_entropy(ctx, logits, targets, OM_CROSS_ENTROPY(.label_smoothing = 0.1)));
}

const om_built_in om_loss_cases[] = {
    {"cross_entropy", cross_entropy, .variant = INDICES},
    {"cross_entropy_soft", cross_entropy, .variant = PROBABILITIES},
    {0},
};
