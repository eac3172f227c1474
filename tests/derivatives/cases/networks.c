/* Several ops in a row, which is what the passes fuse and recompute. */
#include "derivatives/cases.h"

#include "core/arithmetic.h"
#include "graph/context.h"

static om_value *scaled(draw *d, om_value *x, double factor) {
    return om_mul(d->ctx, x, om_scalar_like(d->ctx, x, factor));
}

static om_value *next_term(draw *d, om_value *a, om_value *b) {
    om_context *ctx = d->ctx;
    uint32_t axes = draw_axes(d, om_value_rank(a));
    const om_reduce_options *over = OM_REDUCE(.axes = axes, .keep_dims = true);
    switch (draw_between(d, 0, 7)) {
    case 0:
        return om_add(ctx, a, b);
    case 1:
        return om_sub(ctx, a, b);
    case 2:
        return om_mul(ctx, om_tanh(ctx, a), b);
    case 3:
        return om_div(ctx, b, om_add(ctx, om_mul(ctx, a, a), om_scalar_like(ctx, a, 2)));
    case 4:
        return om_sub(ctx, b, om_mean(ctx, a, over));
    case 5:
        return om_mean(ctx, om_mul(ctx, om_sigmoid(ctx, a), a), over);
    case 6:
        return om_variance(ctx, om_tanh(ctx, a), over);
    default:
        return om_value_rank(a) ? om_softmax(ctx, a, draw_axis(d, om_value_rank(a))) : a;
    }
}

/* Smooth elementwise ops and reductions, in a random graph with shared and unused terms. */
static om_value *expression(draw *d) {
    enum { INPUTS = 3, TERMS = 11 };
    om_shape full = draw_shape(d, 1, 4);
    om_value *terms[TERMS];
    for (int i = 0; i < INPUTS; i++) {
        terms[i] = draw_input(d, i ? draw_part(d, full) : full, ANY);
    }
    for (int i = INPUTS; i < TERMS; i++) {
        om_value *a = terms[draw_between(d, om_max(0, i - 3), i - 1)];
        terms[i] = next_term(d, a, terms[draw_between(d, 0, i - 1)]);
    }
    return om_add(d->ctx, terms[TERMS - 1], terms[TERMS - 2]);
}

static om_value *draw_images(draw *d, domain where) {
    int32_t channels = draw_between(d, 2, om_min(d->longest, 20));
    int32_t height = draw_between(d, 3, 5);
    return draw_input(d, OM_SHAPE(2, channels, height, draw_between(d, 3, 5)), where);
}

static om_value *conv(draw *d, om_value *x, int64_t channels, int32_t size, int32_t stride) {
    int64_t in = om_value_dims(x)[OM_C];
    om_value *w = draw_input(d, OM_SHAPE(channels, in, size, size), ANY);
    int32_t pad = size / 2;
    return om_conv2d(d->ctx, x, w, NULL,
                     OM_CONV2D(.stride = {stride, stride}, .padding = {pad, pad, pad, pad}));
}

typedef struct norm {
    om_value *gamma, *beta;
} norm;

static norm draw_norm(draw *d, int64_t channels) {
    om_value *gamma = draw_input(d, OM_SHAPE(channels), OFF_ZERO);
    return (norm){gamma, draw_input(d, OM_SHAPE(channels), ANY)};
}

static om_value *train(draw *d, om_value *x, norm n) {
    return om_batch_norm_train(d->ctx, x, n.gamma, n.beta, NULL, NULL, NULL);
}

static om_value *evaluate(draw *d, om_value *x, norm n) {
    om_value *variance = om_mul(d->ctx, n.gamma, n.gamma);
    return om_batch_norm(d->ctx, scaled(d, x, 0.125), n.gamma, n.beta, n.beta, variance, NULL);
}

static om_value *residual_block(draw *d, om_value *(*normalize)(draw *, om_value *, norm)) {
    om_value *x = draw_images(d, ANY);
    bool projects = draw_flag(d);
    int32_t stride = projects ? draw_between(d, 1, 2) : 1;
    int64_t channels =
        projects ? draw_between(d, 2, om_min(d->longest, 20)) : om_value_dims(x)[OM_C];
    norm first = draw_norm(d, channels);
    norm second = draw_norm(d, channels);
    om_value *y = draw_relu(d, normalize(d, conv(d, x, channels, 3, stride), first));
    y = normalize(d, conv(d, y, channels, 1, 1), second);
    om_value *shortcut = projects ? normalize(d, conv(d, x, channels, 1, stride), first) : x;
    return draw_relu(d, om_add(d->ctx, y, shortcut));
}

static om_value *block_in_training(draw *d) {
    return residual_block(d, train);
}

static om_value *block_in_evaluation(draw *d) {
    return residual_block(d, evaluate);
}

/* The ends of a ResNet. The running variance reaches the loss, but no derivative goes that way. */
static om_value *classifier(draw *d) {
    om_context *ctx = d->ctx;
    om_value *x = draw_images(d, DISTINCT);
    int64_t channels = om_value_dims(x)[OM_C];
    norm n = draw_norm(d, channels);
    om_tensor *running[2] = {0};
    for (int i = 0; i < 2; i++) {
        assert_ok(
            om_tensor_new_typed(&OM_SHAPE(channels), om_value_dtype(x), OM_NCHW, &running[i]));
    }
    x = draw_relu(d, om_batch_norm_train(ctx, x, n.gamma, n.beta, running[0], running[1], NULL));
    x = om_max_pool2d(ctx, x,
                      OM_POOL2D(.window = {3, 3}, .stride = {2, 2}, .padding = {1, 1, 1, 1}));
    x = draw_dropout(d, draw_relu(d, conv(d, x, channels, 1, 1)), 0.25);
    x = om_reshape(ctx, om_avg_pool2d(ctx, x, NULL), 2, (int64_t[]){2, channels});
    x = om_add(ctx, scaled(d, x, 0.125), om_tanh(ctx, om_variable(ctx, running[1])));
    om_tensor_release(running[0]);
    om_tensor_release(running[1]);

    int32_t classes = draw_length(d);
    om_value *w = draw_input(d, OM_SHAPE(classes, channels), ANY);
    om_value *logits = om_dense(ctx, x, w, draw_input(d, OM_SHAPE(classes), ANY));
    return om_cross_entropy(ctx, logits, draw_indices(d, OM_SHAPE(2), classes),
                            OM_CROSS_ENTROPY(.label_smoothing = 0.1));
}

const test_case network_cases[] = {
    {"a random expression", .apply = expression},
    {"a residual block in training", block_in_training, .rough = true},
    {"a residual block in evaluation", block_in_evaluation, .rough = true},
    {"a classifier", classifier, .rough = true},
    {0},
};
