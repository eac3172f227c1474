/* What is particular to products that skip zeros. conv.c and conv_grads.c try them on all shapes.
 */
#include "backends/conv_cases.h"

enum { SIDE = 11, PIXELS = SIDE * SIDE, IN = 208, OUT = 120 };

typedef struct layer {
    om_value *(*activation)(om_context *, om_value *); /* Before it, or NULL. */
    bool is_gradient;
    om_tensor *constant; /* In place of w, or NULL. */
} layer;

/* The inputs are x, w and the result's gradient. */
static void trace_layer(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    const layer *l = user;
    om_value *x = l->activation ? l->activation(ctx, in[0]) : in[0];
    out[0] = l->is_gradient ? om_conv2d_filter_grad(ctx, x, in[2], om_value_dims(in[1]), NULL)
                            : om_conv2d(ctx, x, l->constant ? om_constant(ctx, l->constant) : in[1],
                                        NULL, NULL);
}

static comparison equip(layer *l, dice *d, int64_t in) {
    return (comparison){trace_layer,
                        l,
                        {random_tensor(d, OM_SHAPE(2, in, SIDE, SIDE), OM_NCHW, -1, 1),
                         random_tensor(d, OM_SHAPE(OUT, in, 1, 1), OM_NCHW, -1, 1),
                         random_tensor(d, OM_SHAPE(2, OUT, SIDE, SIDE), OM_NCHW, -1, 1)},
                        3,
                        tolerance,
                        "skipping"};
}

static void release(const comparison *test) {
    for (int i = 0; i < test->input_count; i++) {
        om_tensor_release(test->inputs[i]);
    }
}

/* NULL unless it skipped. */
static om_tensor *result_of(const comparison *test, const om_cpu_settings *settings) {
    const layer *l = test->user;
    om_function *function = cpu_function(test, settings, 1);
    om_tensor *result = zero_tensor(test->inputs[l->is_gradient ? 1 : 2]->shape, OM_NCHW);
    if (!run_poisoned(test, function, result)) {
        om_tensor_release(result);
        result = NULL;
    }
    om_function_destroy(function);
    return result;
}

static om_cpu_settings forced(int index) {
    if (!instruction_set_count("skipping")) {
        skip();
    }
    return (om_cpu_settings){.kernels = kernels_under_test(index), .algorithm = "skipping"};
}

static void it_is_chosen_only_behind_a_wide_relu(void **state) {
    (void)state;
    om_cpu_settings settings = {.kernels = forced(0).kernels};
    const layer layers[] = {{om_relu, false, NULL}, {om_relu6, false, NULL}, {om_relu, true, NULL},
                            {NULL, false, NULL},    {om_tanh, false, NULL},  {NULL, true, NULL},
                            {om_relu, true, NULL}};
    for (size_t i = 0; i < OM_COUNT(layers); i++) {
        layer l = layers[i];
        comparison test = equip(&l, &(dice){.seed = i}, i + 1 < OM_COUNT(layers) ? 256 : 3);
        om_tensor *result = result_of(&test, &settings);
        assert_int_equal(result != NULL, i < 3);
        om_tensor_release(result);
        release(&test);
    }
}

/* They share a tile, and whether the lists are given up depends on both. */
static void an_image_gives_the_same_numbers_beside_any_other(void **state) {
    (void)state;
    static const float others[] = {0, 1, NAN};
    for (int round = 0; round < 2 * instruction_set_count("skipping") || !round; round++) {
        om_cpu_settings settings = forced(round / 2);
        settings.has_adders = round % 2;
        dice d = {.seed = 1};
        layer l = {om_relu, false, NULL};
        comparison test = equip(&l, &d, IN);
        l.constant = test.inputs[1];
        test.algorithm = om_cpu_can_cross(&settings) ? "crossed_skipping" : "skipping";
        om_tensor *expected = result_of(&test, &settings);
        for (size_t i = 0; i < OM_COUNT(others); i++) {
            for (int at = 0; at < IN * PIXELS; at++) {
                floats(test.inputs[0])[at] = others[i];
            }
            om_tensor *got = result_of(&test, &settings);
            for (int at = OUT * PIXELS; at < 2 * OUT * PIXELS; at++) {
                assert_true(floats(got)[at] == floats(expected)[at]);
            }
            om_tensor_release(got);
        }
        om_tensor_release(expected);
        release(&test);
    }
}

/* Only the first pixels have few zeros, so the blocks of an image take different products. */
static void equal_images_give_equal_numbers(void **state) {
    (void)state;
    om_cpu_settings settings = crossed_under_test();
    settings.algorithm = "skipping";
    layer l = {om_relu, false, NULL};
    comparison test = equip(&l, &(dice){.seed = 3}, IN);
    l.constant = test.inputs[1];
    test.algorithm = "crossed_skipping";
    float *x = floats(test.inputs[0]);
    for (int at = 0; at < IN * PIXELS; at++) {
        x[at] = x[IN * PIXELS + at] = at % PIXELS < 2 * SIDE ? fabsf(x[at]) : x[at] - 0.5F;
    }
    om_tensor *got = result_of(&test, &settings);
    assert_memory_equal(floats(got), floats(got) + (ptrdiff_t)OUT * PIXELS,
                        om_tensor_bytes(got) / 2);
    om_tensor_release(got);
    release(&test);
}

static void a_nan_is_no_zero(void **state) {
    (void)state;
    enum { CHANNEL = 131, PIXEL = 10 };
    for (int i = 0; i < 2 * instruction_set_count("skipping") || !i; i++) {
        om_cpu_settings settings = forced(i / 2);
        layer l = {.is_gradient = i % 2};
        comparison test = equip(&l, &(dice){.seed = 2}, IN);
        memset(test.inputs[0]->data, 0, om_tensor_bytes(test.inputs[0]));
        floats(test.inputs[0])[CHANNEL * PIXELS + PIXEL] = NAN;
        om_tensor *got = result_of(&test, &settings);
        for (int at = 0; at < (int)om_tensor_count(got); at++) {
            bool spoilt =
                l.is_gradient ? at % IN == CHANNEL : at < OUT * PIXELS && at % PIXELS == PIXEL;
            assert_true(spoilt ? isnan(floats(got)[at]) : floats(got)[at] == 0);
        }
        om_tensor_release(got);
        release(&test);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_chosen_only_behind_a_wide_relu),
        cmocka_unit_test(an_image_gives_the_same_numbers_beside_any_other),
        cmocka_unit_test(equal_images_give_equal_numbers),
        cmocka_unit_test(a_nan_is_no_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
