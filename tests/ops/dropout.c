/* Dropout's statistics, and that its mask is the same however it runs. */
#include "core/arithmetic.h"
#include "ops/numbers.h"

/* Several tasks, which end in the middle of a pixel. */
#define IMAGES OM_SHAPE(3, 13, 23, 29)

static om_tensor *generator_at(double seed, double counter) {
    return tensor_of(OM_SHAPE(2), OM_I64, NUMBERS(seed, counter));
}

static om_tensor *mask_of(om_context *ctx, double rate, double seed, double counter) {
    om_tensor *generator = generator_at(seed, counter);
    om_value *ones = random_constant(ctx, &(dice){0}, IMAGES, 1, 1);
    om_tensor *mask = contents_of(ctx, om_dropout(ctx, ones, rate, generator));
    assert_numbers(ctx, om_variable(ctx, generator), seed, counter + 1);
    om_tensor_release(generator);
    return mask;
}

/* How often a[i] and b[i + lag] are both dropped must be within 5 standard deviations. */
static void assert_both_dropped(const om_tensor *a, const om_tensor *b, size_t lag, double chance) {
    size_t count = om_tensor_count(a) - lag;
    double hits = 0;
    for (size_t i = 0; i < count; i++) {
        hits += floats(a)[i] == 0 && floats(b)[i + lag] == 0;
    }
    assert_true(fabs(hits - chance * (double)count) <=
                5 * sqrt(chance * (1 - chance) * (double)count));
}

static void drops_its_share_and_scales_the_rest(void **state) {
    static const double rates[] = {0, 0.01, 0.3, 0.5, 0.9, 1};
    for (size_t r = 0; r < OM_COUNT(rates); r++) {
        om_tensor *mask = mask_of(*state, rates[r], (double)r, 0);
        assert_both_dropped(mask, mask, 0, rates[r]);
        for (size_t i = 0; i < om_tensor_count(mask); i++) {
            assert_true(floats(mask)[i] == 0 || floats(mask)[i] == (float)(1 / (1 - rates[r])));
        }
        om_tensor_release(mask);
    }
}

static void draws_are_independent(void **state) {
    om_tensor *masks[] = {mask_of(*state, 0.5, 0, 0), mask_of(*state, 0.5, 0, 1),
                          mask_of(*state, 0.5, 1, 0), mask_of(*state, 0.5, 1, 1)};
    for (size_t a = 0; a < OM_COUNT(masks); a++) {
        for (size_t b = 0; b < OM_COUNT(masks); b++) {
            for (size_t lag = a == b; lag < 3; lag++) {
                assert_both_dropped(masks[a], masks[b], lag, 0.25);
            }
        }
    }
    for (size_t i = 0; i < OM_COUNT(masks); i++) {
        om_tensor_release(masks[i]);
    }
}

static void dropped_elements_are_zero_whatever_they_were(void **state) {
    om_context *ctx = *state;
    om_tensor *generator = generator_at(0, 0);
    om_value *x = value_of(ctx, OM_SHAPE(2), OM_F32, NUMBERS(NAN, INFINITY));
    assert_numbers(ctx, om_dropout(ctx, x, 1, generator), 0, 0);
    om_tensor_release(generator);
}

/* The generator has moved on twice by the time that the first call is differentiated. */
static void twice_with_gradient(om_context *ctx, om_value *const *inputs, om_value **outputs,
                                void *generator) {
    om_tape *tape = om_tape_open(ctx, 1, inputs, NULL);
    outputs[0] = om_dropout(ctx, inputs[0], 0.3, generator);
    outputs[1] = om_dropout(ctx, inputs[0], 0.3, generator);
    outputs[2] = slope_of(ctx, tape, outputs[0]);
}

static void assert_masks(om_tensor *const *expected, om_tensor **got) {
    for (int i = 0; i < 3; i++) {
        assert_true(relative_error(expected[i % 2], got[i]) == 0);
        om_tensor_release(got[i]);
    }
}

static void check_both_modes(const om_device_options *device, om_layout layout,
                             om_tensor *const *masks) {
    om_tensor *ones = random_tensor(&(dice){0}, IMAGES, layout, 1, 1);
    om_tensor *generator = generator_at(-7, 0);
    om_function *function = NULL;
    assert_ok(om_function_create(twice_with_gradient, generator, 1, 3, device, &function));
    for (int64_t run = 0; run < 2; run++) {
        om_tensor *got[3] = {0};
        assert_ok(om_function_run(function, &ones, got));
        assert_masks(masks + 2 * run, got);
    }
    om_function_destroy(function);

    om_context *ctx = NULL;
    assert_ok(om_context_create(device, &ctx));
    om_value *x = om_constant(ctx, ones);
    om_value *y[3];
    twice_with_gradient(ctx, &x, y, generator);
    assert_masks(masks + 4, (om_tensor *[]){contents_of(ctx, y[0]), contents_of(ctx, y[1]),
                                            contents_of(ctx, y[2])});
    om_context_destroy(ctx);
    om_tensor_release(generator);
    om_tensor_release(ones);
}

static void one_mask_everywhere(void **state) {
    om_tensor *masks[6];
    for (size_t i = 0; i < OM_COUNT(masks); i++) {
        masks[i] = mask_of(*state, 0.3, -7, (double)i);
    }
    for (om_layout layout = OM_NCHW; layout <= OM_NHWC; layout++) {
        check_both_modes(OM_DEVICE(.device = "reference"), layout, masks);
        check_both_modes(OM_DEVICE(.threads = 1), layout, masks);
        check_both_modes(OM_DEVICE(.threads = 3), layout, masks);
        check_both_modes(OM_DEVICE(.device = gpu_under_test()), layout, masks);
    }
    for (size_t i = 0; i < OM_COUNT(masks); i++) {
        om_tensor_release(masks[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_DEVICE(drops_its_share_and_scales_the_rest),
        ON_DEVICE(draws_are_independent, "cpu"),
        ON_EVERY_DEVICE(dropped_elements_are_zero_whatever_they_were),
        ON_DEVICE(one_mask_everywhere, "reference"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
