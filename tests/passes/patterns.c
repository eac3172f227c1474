/* What exported models spell out in several ops: each pattern must give the reference's answer in
 * just the steps that it should take, and a near miss must be left alone. */
#include "backends/compare.h"
#include "core/arithmetic.h"

#include <stdio.h>

enum { CHANNELS = 20, HEIGHT = 3, WIDTH = 5, MOST_TEXT = 512 };

typedef om_value *pattern_fn(om_context *ctx, dice *d, om_value *x, int variant);

typedef struct pattern {
    pattern_fn *apply;
    int variant;
    const char *steps; /* Their ops, in order; or, after a "!", what none of them may hold. */
} pattern;

static om_value *number(om_context *ctx, double value) {
    return om_scalar(ctx, OM_F32, value);
}

static om_value *convolved(om_context *ctx, dice *d, om_value *x, int64_t side) {
    om_shape filter = OM_SHAPE(CHANNELS, om_value_dims(x)[OM_C], side, side);
    return om_conv2d(ctx, x, random_constant(ctx, d, filter, -1, 1), NULL, NULL);
}

static om_value *channels_last(om_context *ctx, om_value *x) {
    return om_transpose(ctx, x, 4, (int[]){0, 2, 3, 1});
}

static om_value *channels_first(om_context *ctx, om_value *x) {
    return om_transpose(ctx, x, 4, (int[]){0, 3, 1, 2});
}

static om_value *smooth(om_context *ctx, dice *d, om_value *x, int variant) {
    x = convolved(ctx, d, x, 1);
    om_value *gate = om_add(ctx, om_erf(ctx, om_div(ctx, x, number(ctx, M_SQRT2))), number(ctx, 1));
    switch (variant) {
    case 0:
        return om_mul(ctx, om_sigmoid(ctx, x), x);
    case 1:
        return om_gelu(ctx, x);
    case 2:
        return om_mul(ctx, om_mul(ctx, x, gate), number(ctx, 0.5));
    case 3:
        return om_mul(ctx, om_mul(ctx, number(ctx, 0.5), x), gate);
    case 4:
        return om_mul(ctx, om_mul(ctx, x, gate), number(ctx, 0.501));
    case 5:
        return om_mul(ctx, x, om_sigmoid(ctx, om_mul(ctx, x, number(ctx, 1.702))));
    default:
        return om_add(ctx, om_silu(ctx, x), x);
    }
}

static om_value *affine(om_context *ctx, dice *d, om_value *x, int variant) {
    om_shape shape = variant ? OM_SHAPE(HEIGHT, 1) : OM_SHAPE(CHANNELS, 1, 1);
    x = convolved(ctx, d, x, 1);
    x = om_mul(ctx, random_constant(ctx, d, shape, -1, 1), x);
    x = om_add(ctx, x, random_constant(ctx, d, shape, -1, 1));
    return om_relu(ctx, random_norm(ctx, d, x));
}

static om_value *padded(om_context *ctx, dice *d, om_value *x, int variant) {
    x = om_pad(ctx, x,
               OM_PAD(.before = {0, variant == 1, 0, variant == 2 ? -1 : 1}, .after = {0, 0, 1, 2},
                      .value = variant == 3));
    return convolved(ctx, d, x, 3);
}

static om_value *normalized(om_context *ctx, dice *d, om_value *x, int axis) {
    om_shape shape = OM_SHAPE(om_value_dims(x)[axis]);
    om_value *gamma = random_constant(ctx, d, shape, -1, 1);
    om_value *beta = random_constant(ctx, d, shape, -1, 1);
    return om_layer_norm(ctx, x, gamma, beta, OM_LAYER_NORM(.axes = OM_AXIS(axis)));
}

static om_value *dense_by_pixel(om_context *ctx, dice *d, om_value *x, int64_t outputs) {
    const int64_t *dims = om_value_dims(x);
    om_value *weights = random_constant(ctx, d, OM_SHAPE(outputs, dims[3]), -0.3F, 0.3F);
    x = om_dense(ctx, om_reshape(ctx, x, 2, (int64_t[]){-1, dims[3]}), weights, NULL);
    x = om_reshape(ctx, x, 4, (int64_t[]){dims[0], dims[1], dims[2], outputs});
    return om_add(ctx, x, random_constant(ctx, d, OM_SHAPE(outputs), -1, 1));
}

static om_value *convnext_block(om_context *ctx, dice *d, om_value *x, int variant) {
    (void)variant;
    om_value *y = normalized(ctx, d, channels_last(ctx, x), 3);
    y = om_gelu(ctx, dense_by_pixel(ctx, d, y, 48));
    y = channels_first(ctx, dense_by_pixel(ctx, d, y, CHANNELS));
    return om_add(ctx, om_mul(ctx, random_constant(ctx, d, OM_SHAPE(CHANNELS, 1, 1), -1, 1), y), x);
}

static om_value *on_pixels(om_context *ctx, dice *d, om_value *x, int variant) {
    om_value *y = channels_last(ctx, x);
    om_shape operand = variant ? OM_SHAPE(HEIGHT, WIDTH, 1) : OM_SHAPE(WIDTH, 1);
    y = om_sub(ctx, y, om_mean(ctx, y, OM_REDUCE(.axes = OM_AXIS(1), .keep_dims = 1)));
    y = om_mul(ctx, y, om_tanh(ctx, random_constant(ctx, d, operand, -1, 1)));
    y = om_concat(ctx, 2, (om_value *[]){y, channels_last(ctx, x)}, 3);
    return channels_first(
        ctx, om_pad(ctx, y, OM_PAD(.before = {0, 1, 0, 2}, .after = {0, 0, 3}, .value = 2)));
}

static om_value *shuffled(om_context *ctx, om_value *x, int64_t parts) {
    const int64_t *dims = om_value_dims(x);
    om_value *split = om_reshape(ctx, x, 5, (int64_t[]){dims[0], parts, -1, dims[2], dims[3]});
    return om_reshape(ctx, om_transpose(ctx, split, 5, (int[]){0, 2, 1, 3, 4}), 4, dims);
}

/* Of two values side by side, in so many parts. */
static om_value *shuffle(om_context *ctx, dice *d, om_value *x, int parts) {
    return shuffled(ctx, om_concat(ctx, 2, (om_value *[]){x, convolved(ctx, d, x, 1)}, 1), parts);
}

static om_value *sliced_shuffle(om_context *ctx, dice *d, om_value *x, int start) {
    return om_slice(ctx, shuffle(ctx, d, x, 2), 1, start, start + 18, 1);
}

/* Large enough for threads to share its one line by channels. */
static om_value *pooled(om_context *ctx, dice *d, om_value *x, int variant) {
    (void)x;
    om_value *images = random_constant(ctx, d, OM_SHAPE(1, 150, 15, 15), -1, 1);
    return (variant ? om_max_pool2d : om_avg_pool2d)(ctx, images, NULL);
}

static om_value *gated(om_context *ctx, dice *d, om_value *x, int side) {
    om_value *gate = om_sigmoid(ctx, om_avg_pool2d(ctx, x, NULL));
    return convolved(ctx, d, om_mul(ctx, side ? x : gate, side ? gate : x), 1);
}

static const pattern patterns[] = {
    {smooth, 0, "conv2d+silu"},
    {smooth, 1, "conv2d+gelu"},
    {smooth, 2, "conv2d+gelu"},
    {smooth, 3, "conv2d+gelu"},
    {smooth, 4, "!gelu"},
    {smooth, 5, "!silu"},
    {smooth, 6, "!silu"},
    {affine, 0, "conv2d+relu"},
    {affine, 1, "!conv2d+relu"},
    {padded, 0, "conv2d"},
    {padded, 1, "pad conv2d"},
    {padded, 2, "pad conv2d"},
    {padded, 3, "pad conv2d"},
    {normalized, 1, "channel_norm"},
    {normalized, 2, "!channel_norm"},
    {convnext_block, 0, "channel_norm conv2d+gelu conv2d+add"},
    {on_pixels, 0, "!transpose"},
    {on_pixels, 1, "mean transpose sub transpose mul concat pad transpose"},
    {pooled, 0, "avg_pool2d"},
    {pooled, 1, "max_pool2d"},
    {gated, 0, "avg_pool2d sigmoid mul+conv2d"},
    {gated, 1, "avg_pool2d sigmoid mul+conv2d"},
    {shuffle, 2, "conv2d interleave"},
    {shuffle, 4, "conv2d interleave"},
    {shuffle, 5, "conv2d concat interleave"},
    {shuffle, 10, "!interleave"},
    {sliced_shuffle, 22, "conv2d interleave"},
    {sliced_shuffle, 3, "conv2d interleave slice"},
};

static void trace(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    const pattern *p = user;
    out[0] = p->apply(ctx, &(dice){.seed = 1}, in[0], p->variant);
}

/* The caller's layout is converted to last, which is no part of a pattern. */
static void list_step(const om_step_profile *step, void *user) {
    char *text = user;
    size_t length = strlen(text);
    if (step->kind != OM_STEP_LAYOUT) {
        (void)snprintf(text + length, MOST_TEXT - length, "%s%s", length ? " " : "", step->op);
    }
}

static void each_pattern(void **state) {
    (void)state;
    for (size_t i = 0; i < OM_COUNT(patterns); i++) {
        const char *wanted = patterns[i].steps;
        dice d = {.seed = i};
        om_tensor *x = random_tensor(&d, OM_SHAPE(2, CHANNELS, HEIGHT, WIDTH), OM_NHWC, -2, 2);
        comparison test = {trace, (void *)&patterns[i], {x}, 1, 2e-6, NULL};
        compare_with_reference(&test, &d);
        om_function *function = cpu_function(&test, om_cpu_available(0), 1);
        char steps[MOST_TEXT] = "";
        assert_ok(om_function_profile(function, &x, list_step, steps));
        if (wanted[0] == '!' ? strstr(steps, wanted + 1) != NULL : strcmp(steps, wanted) != 0) {
            fail_msg("pattern %zu has the steps \"%s\", not \"%s\"", i, steps, wanted);
        }
        om_function_destroy(function);
        om_tensor_release(x);
    }
}

static double silu(double x) {
    return x / (1 + exp(-x));
}

static double gelu(double x) {
    return x * erfc(-x * M_SQRT1_2) / 2;
}

static void smooth_activations_are_accurate(void **state) {
    (void)state;
    enum { COUNT = 20003 };
    static const float specials[] = {0,    1e-20F, 88,     -88,      -89, 200,
                                     -200, 3e38F,  -3e38F, INFINITY, NAN};
    static float x[COUNT];
    static float y[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        x[i] = i < OM_COUNT(specials) ? specials[i] : om_random_uniform(1, i, -20, 20);
    }
    for (int k = 0; kernels_under_test(k / 2); k++) {
        om_target target = {.data = y,
                            .activation = k % 2 ? OM_ACTIVATION_GELU : OM_ACTIVATION_SILU};
        kernels_under_test(k / 2)->scale_row(x, NULL, COUNT, &target);
        for (int i = 0; i < COUNT; i++) {
            double want = (k % 2 ? gelu : silu)(x[i]);
            if (y[i] != want && !(isnan(y[i]) && isnan(want)) &&
                !(fabs(y[i] - want) <= 3e-7 * fmax(1, fabs(want)))) {
                fail_msg("%s: %a gives %a, not %a", kernels_under_test(k / 2)->isa, x[i], y[i],
                         want);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_pattern),
                                       cmocka_unit_test(smooth_activations_are_accurate)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
