/* Crossed products against the reference, on any processor that can run or emulate them. */
#include "backends/conv_cases.h"
#include "core/arithmetic.h"

typedef enum face { FORWARD, INPUT_GRAD, FILTER_GRAD } face;

/* A convolution that keeps its size, but for its stride. The inputs are x, w and the result's
 * gradient. */
typedef struct layer {
    const char *algorithm;
    int64_t images, side, in, out, window;
    int32_t stride, groups;
    face of;
    bool constant;
    om_tensor *x, *w, *dy;
} layer;

static void trace_layer(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    const layer *l = user;
    int32_t pad = (int32_t)l->window / 2;
    const om_conv2d_options *options =
        OM_CONV2D(.stride = {l->stride, l->stride}, .padding = {pad, pad, pad, pad},
                  .groups = l->groups);
    om_value *w = l->constant ? om_constant(ctx, l->w) : in[1];
    if (l->of == FORWARD) {
        out[0] = om_conv2d(ctx, in[0], w, NULL, options);
    } else if (l->of == INPUT_GRAD) {
        out[0] = om_conv2d_input_grad(ctx, in[2], w, l->x->shape.dims, options);
    } else {
        out[0] = om_conv2d_filter_grad(ctx, in[0], in[2], l->w->shape.dims, options);
    }
}

static void trace_with_epilogue(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    trace_layer(ctx, in, out, user);
    out[0] = om_relu(ctx, om_add(ctx, random_norm(ctx, &(dice){.seed = 1}, out[0]), in[2]));
}

static comparison equip(layer *l, dice *d, float least_input) {
    int64_t side = om_ceil_div(l->side, l->stride);
    l->x = random_tensor(d, OM_SHAPE(l->images, l->in, l->side, l->side), OM_NCHW, least_input, 1);
    l->w =
        random_tensor(d, OM_SHAPE(l->out, l->in / l->groups, l->window, l->window), OM_NCHW, -1, 1);
    l->dy = random_tensor(d, OM_SHAPE(l->images, l->out, side, side), OM_NCHW, -1, 1);
    return (comparison){trace_layer, l, {l->x, l->w, l->dy}, 3, tolerance, l->algorithm};
}

static void release(const layer *l) {
    om_tensor_release(l->x);
    om_tensor_release(l->w);
    om_tensor_release(l->dy);
}

/* With odd rows and columns, and past a block, a chunk of depth and the panels that share levels.
 */
static void every_algorithm_agrees_with_the_reference(void **state) {
    (void)state, (void)crossed_under_test();
    static const layer layers[] = {
        {"crossed_direct", 1, 3, 272, 330, 1, 1, 1, FORWARD, .constant = true},
        {"crossed_direct", 3, 13, 16, 70, 1, 1, 1, FORWARD, .constant = false},
        {"crossed_direct", 1, 5, 32, 40, 3, 2, 2, FORWARD, .constant = true},
        {"crossed_skipping", 1, 10, 144, 330, 1, 1, 1, FORWARD, .constant = true},
        {"crossed_skipping", 3, 21, 16, 70, 3, 2, 1, FORWARD, .constant = true},
        {"crossed_strassen", 2, 3, 288, 640, 1, 1, 1, FORWARD, .constant = true},
        {"crossed_winograd2", 1, 5, 144, 20, 3, 1, 1, FORWARD, .constant = true},
        {"crossed_winograd4", 2, 21, 16, 24, 3, 1, 1, FORWARD, .constant = false},
        {"crossed_polyphase2", 1, 5, 16, 270, 3, 2, 1, FORWARD, .constant = true},
        {"crossed_polyphase4", 1, 13, 32, 64, 3, 2, 1, FORWARD, .constant = true},
        {"crossed_direct", 2, 4, 70, 144, 1, 1, 1, INPUT_GRAD, .constant = false},
        {"crossed_winograd4", 1, 7, 40, 32, 3, 1, 1, INPUT_GRAD, .constant = true},
        {"crossed_subpixel8", 1, 14, 20, 16, 3, 2, 1, INPUT_GRAD, .constant = true},
        {"crossed_scatter", 2, 7, 40, 32, 3, 2, 1, INPUT_GRAD, .constant = false},
        {"crossed_scatter_strassen", 2, 6, 128, 32, 1, 2, 1, INPUT_GRAD, .constant = true},
        {"crossed_direct", 3, 11, 70, 21, 1, 1, 1, FILTER_GRAD, .constant = false},
        {"crossed_direct", 1, 1, 10, 6, 3, 1, 2, FILTER_GRAD, .constant = false},
        {"crossed_strassen", 3, 9, 96, 32, 1, 1, 1, FILTER_GRAD, .constant = false},
        {"crossed_winograd4", 3, 17, 20, 18, 3, 1, 1, FILTER_GRAD, .constant = false},
        {"crossed_polyphase4", 1, 13, 40, 5, 3, 2, 1, FILTER_GRAD, .constant = false},
        {"crossed_stem", 2, 30, 3, 20, 7, 2, 1, FILTER_GRAD, .constant = false},
    };
    for (uint64_t seed = 0; seed < 3 * OM_COUNT(layers); seed++) {
        dice d = {.seed = seed};
        layer l = layers[seed % OM_COUNT(layers)];
        comparison test = equip(&l, &d, (float)roll(&d, -1, 0));
        thin_for(l.algorithm, &d, l.x);
        test.trace = l.of == FORWARD && roll(&d, 0, 1) ? trace_with_epilogue : trace_layer;
        if (compare_on_devices(&test, &d, false) != 1) {
            fail_msg("seed %d: %s did not run", (int)seed, l.algorithm);
        }
        release(&l);
    }
}

/* By the reference if there are no settings. */
static om_tensor *result_of(const comparison *test, const om_cpu_settings *settings) {
    om_function *function = settings ? cpu_function(test, settings, 2) : NULL;
    if (!settings) {
        assert_ok(om_function_create(test->trace, test->user, test->input_count, 1,
                                     OM_DEVICE(.device = "reference"), &function));
    }
    om_tensor *result = NULL;
    assert_ok(om_function_run(function, test->inputs, &result));
    om_function_destroy(function);
    return result;
}

static om_tensor *direct_result(const comparison *test, bool crossed) {
    om_cpu_settings settings = crossed_under_test();
    settings.algorithm = "direct";
    settings.has_adders = crossed;
    return result_of(test, &settings);
}

/* Multiplies each slice along an axis by its factor. */
static void scale(om_tensor *tensor, int axis, const float *factors, bool divides) {
    int64_t inner = om_shape_product(&tensor->shape, axis + 1, tensor->shape.rank);
    for (int64_t i = 0; i < om_shape_count(&tensor->shape); i++) {
        float factor = factors[i / inner % tensor->shape.dims[axis]];
        floats(tensor)[i] *= divides && factor != 0 ? 1 / factor : factor;
    }
}

static double squared_distance(om_tensor *a, om_tensor *b) {
    double sum = 0;
    for (size_t i = 0; i < om_tensor_count(a); i++) {
        sum += pow((double)floats(a)[i] - floats(b)[i], 2);
    }
    return sum;
}

enum { IMAGES = 4, CHANNELS = 256 };

typedef struct scales {
    float images[IMAGES], in[CHANNELS], out[CHANNELS];
} scales;

static void draw_scales(dice *d, int decades, float *factors, size_t count) {
    for (size_t i = 0; i < count; i++) {
        factors[i] = decades && i % 16 == 3 ? 0 : powf(10, (float)roll(d, -decades, decades));
    }
}

/* The ratio of the crossed product's error to the plain one's, once the results' scales are undone.
 * What the definition makes zero must be just that. */
static double error_ratio(face of, int decades, float least_input, uint64_t seed) {
    dice d = {.seed = seed};
    layer l = {NULL, IMAGES, 4, CHANNELS, CHANNELS, 1, 1, 1, of, .constant = seed % 2};
    comparison test = equip(&l, &d, least_input);
    scales by;
    draw_scales(&d, of == FORWARD ? 2 * decades : 0, by.images, IMAGES);
    draw_scales(&d, decades, by.in, CHANNELS);
    draw_scales(&d, decades, by.out, CHANNELS);
    scale(l.x, OM_N, by.images, false);
    scale(l.x, OM_C, by.in, false);
    scale(l.w, 1, by.in, true);
    scale(l.w, 0, by.out, false);
    scale(l.dy, OM_C, by.out, false);
    om_tensor *results[] = {result_of(&test, NULL), direct_result(&test, false),
                            direct_result(&test, true)};
    for (size_t i = 0; i < om_tensor_count(results[0]); i++) {
        assert_true(floats(results[0])[i] != 0 || floats(results[2])[i] == 0);
    }
    for (size_t i = 0; i < OM_COUNT(results); i++) {
        scale(results[i], 0, of == FORWARD ? by.images : by.out, true);
        scale(results[i], 1, of == FORWARD ? by.out : by.in, true);
    }
    double ratio =
        sqrt(squared_distance(results[0], results[2]) / squared_distance(results[0], results[1]));
    for (size_t i = 0; i < OM_COUNT(results); i++) {
        om_tensor_release(results[i]);
    }
    release(&l);
    return ratio;
}

static void rounding_stays_near_the_plain_products(void **state) {
    (void)state, (void)crossed_under_test();
    for (uint64_t seed = 0; seed < 12; seed++) {
        static const float least_inputs[] = {-1, 0, 0.99F};
        double ratio = error_ratio(seed / 6 ? FILTER_GRAD : FORWARD, seed / 3 % 2 ? 6 : 0,
                                   least_inputs[seed % 3], seed);
        if (!(ratio < 1.5) || ratio == 1) { /* Or it was not crossed. */
            fail_msg("seed %d: %g times the error", (int)seed, ratio);
        }
    }
}

static void pruned_weights_take_the_plain_product(void **state) {
    (void)state, (void)crossed_under_test();
    enum { DEPTH = 64 };
    dice d = {.seed = 1};
    layer l = {NULL, 1, 3, DEPTH, 300, 1, 1, 1, FORWARD, .constant = true};
    comparison test = equip(&l, &d, -1);
    for (size_t i = 0; i < om_tensor_count(l.w); i++) {
        floats(l.w)[i] *= (float)roll(&d, 0, 1);
    }
    om_tensor *plain = direct_result(&test, false);
    om_tensor *got = direct_result(&test, true);
    assert_true(squared_distance(plain, got) == 0);
    om_tensor_release(plain);
    om_tensor_release(got);
    release(&l);
}

static void so_do_huge_inputs_that_a_mask_leaves_out(void **state) {
    (void)state, (void)crossed_under_test();
    enum { SIDE = 8, PIXELS = SIDE * SIDE, WIDTH = 64 };
    layer l = {NULL, 1, SIDE, WIDTH, WIDTH, 1, 1, 1, FILTER_GRAD, .constant = false};
    comparison test = equip(&l, &(dice){.seed = 2}, -1);
    for (int i = 0; i < WIDTH * PIXELS; i += SIDE) {
        floats(l.x)[i] = -9999;
        floats(l.dy)[i] = 0;
    }
    om_tensor *expected = result_of(&test, NULL);
    om_tensor *got = direct_result(&test, true);
    assert_true(relative_error(expected, got) < 1e-6);
    om_tensor_release(expected);
    om_tensor_release(got);
    release(&l);
}

static void what_is_not_finite_stays_in_its_pixel_or_filter(void **state) {
    (void)state, (void)crossed_under_test();
    enum { PIXELS = 9, IN = 32, OUT = 128, PIXEL = 4, FILTER = 70 };
    static const float oddities[] = {NAN, INFINITY};
    for (size_t i = 0; i < OM_COUNT(oddities); i++) {
        layer l = {NULL, 1, 3, IN, OUT, 1, 1, 1, FORWARD, .constant = true};
        comparison test = equip(&l, &(dice){.seed = i}, 0.5F);
        floats(l.x)[5 * PIXELS + PIXEL] = floats(l.w)[FILTER * IN + 6] = oddities[i];
        om_tensor *expected = result_of(&test, NULL);
        om_tensor *got = direct_result(&test, true);
        for (int at = 0; at < OUT * PIXELS; at++) {
            bool spoilt = at % PIXELS == PIXEL || at / PIXELS == FILTER;
            assert_true(spoilt ? !isfinite(floats(got)[at])
                               : fabsf(floats(got)[at] - floats(expected)[at]) < 1e-5F);
        }
        om_tensor_release(expected);
        om_tensor_release(got);
        release(&l);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_algorithm_agrees_with_the_reference),
        cmocka_unit_test(rounding_stays_near_the_plain_products),
        cmocka_unit_test(pruned_weights_take_the_plain_product),
        cmocka_unit_test(so_do_huge_inputs_that_a_mask_leaves_out),
        cmocka_unit_test(what_is_not_finite_stays_in_its_pixel_or_filter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
