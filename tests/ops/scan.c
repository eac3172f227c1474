/* A scan's values and derivatives, against the closed forms of a polynomial. */
#include "support/gpu.h"

#include <math.h>

enum { STEPS = 5, WIDTH = 3 };
enum { LAST, EVERY, PLACES, SLOPE, BY_TERM, FORWARD_SLOPE, CURVATURE, OUTPUTS };

/* Horner's rule. The second sequence, of another type, passes through. */
static void horner(om_context *ctx, om_value **states, om_value *const *slices, om_value **results,
                   void *x) {

    results[0] = states[0] = om_add(ctx, om_mul(ctx, states[0], x), slices[0]);
    results[1] = slices[1];
}

/* The inputs are x, the coefficients and the places. */
static om_value *polynomial(om_context *ctx, om_value *const *inputs, bool reverse,
                            om_value **results) {
    om_value *state = om_sub(ctx, inputs[0], inputs[0]);
    om_scan(ctx, horner, inputs[0], &state, inputs + 1, results,
            OM_SCAN(.state_count = 1, .sequence_count = 2, .result_count = 2, .reverse = reverse));
    return state;
}

static void with_derivatives(om_context *ctx, om_value *const *inputs, om_value **outputs,
                             void *user) {
    bool reverse = *(bool *)user;
    om_tape *outer = om_tape_open(ctx, 1, inputs, NULL);
    om_tape *inner = om_tape_open(ctx, 2, inputs, NULL);
    outputs[LAST] = polynomial(ctx, inputs, reverse, &outputs[EVERY]);
    om_grad(ctx, inner, om_sum(ctx, outputs[LAST], NULL), 2, &outputs[SLOPE]);
    om_grad(ctx, outer, om_sum(ctx, outputs[SLOPE], NULL), 1, &outputs[CURVATURE]);
    om_value *ones = om_broadcast(ctx, om_scalar(ctx, OM_F32, 1), 1, (int64_t[]){WIDTH});
    om_tape *forward = om_tape_open(ctx, 1, inputs, NULL);
    om_value *last = polynomial(ctx, inputs, reverse, (om_value *[2]){0});
    om_jvp(ctx, forward, 1, 1, &last, &ones, &outputs[FORWARD_SLOPE]);
}

static void check_column(om_tensor *const *inputs, om_tensor *const *outputs, bool reverse,
                         int column) {
    double x = floats(inputs[0])[column];
    double sums[3] = {0};
    for (int step = 0; step < STEPS; step++) {
        int at = (reverse ? STEPS - 1 - step : step) * WIDTH + column;
        int power = STEPS - 1 - step;
        double term = floats(inputs[1])[at] * pow(x, power);
        sums[0] += term;
        sums[1] += term * power / x;
        sums[2] += term * power * (power - 1) / (x * x);
        assert_float_equal(floats(outputs[EVERY])[at], sums[0] / pow(x, power), 1e-5);
        assert_float_equal(floats(outputs[BY_TERM])[at], pow(x, power), 1e-5);
    }
    assert_float_equal(floats(outputs[LAST])[column], sums[0], 1e-5);
    assert_float_equal(floats(outputs[SLOPE])[column], sums[1], 1e-5);
    assert_float_equal(floats(outputs[FORWARD_SLOPE])[column], sums[1], 1e-5);
    assert_float_equal(floats(outputs[CURVATURE])[column], sums[2], 1e-5);
}

static void on_device(const char *device, bool reverse) {
    dice d = {0};
    om_tensor *inputs[] = {random_tensor(&d, OM_SHAPE(WIDTH), OM_NCHW, 0.5F, 1),
                           random_tensor(&d, OM_SHAPE(STEPS, WIDTH), OM_NCHW, -1, 1), NULL};
    assert_ok(om_tensor_new_typed(&OM_SHAPE(STEPS), OM_I64, OM_NCHW, &inputs[2]));
    memcpy(inputs[2]->data, (int64_t[STEPS]){7, -1, INT64_MAX, 0, 3}, STEPS * sizeof(int64_t));
    om_function *function = NULL;
    om_tensor *outputs[OUTPUTS] = {0};
    assert_ok(om_function_create(with_derivatives, &reverse, 3, OUTPUTS,
                                 OM_DEVICE(.device = device), &function));
    assert_ok(om_function_run(function, inputs, outputs));
    assert_true(om_shape_equal(&outputs[EVERY]->shape, &inputs[1]->shape));
    assert_memory_equal(outputs[PLACES]->data, inputs[2]->data, STEPS * sizeof(int64_t));
    for (int column = 0; column < WIDTH; column++) {
        check_column(inputs, outputs, reverse, column);
    }
    for (int i = 0; i < OUTPUTS; i++) {
        om_tensor_release(outputs[i]);
        om_tensor_release(i < 3 ? inputs[i] : NULL);
    }
    om_function_destroy(function);
}

static void values_and_derivatives(void **state) {
    (void)state;
    for (int reverse = 0; reverse < 2; reverse++) {
        on_device("reference", reverse);
        on_device("cpu", reverse);
    }
    if (gpu_under_test()) {
        on_device(gpu_under_test(), true);
    }
}

static void forgetful(om_context *ctx, om_value **states, om_value *const *slices,
                      om_value **results, void *user) {
    horner(ctx, states, slices, results, user);
    results[1] = NULL;
}

static void assert_refused(om_scan_fn *body, om_shape first, om_shape second, int sequence_count,
                           const char *words) {
    om_context *ctx = NULL;
    assert_ok(om_context_create(NULL, &ctx));
    dice d = {0};
    om_value *state = om_scalar(ctx, OM_F32, 1);
    om_value *results[2] = {0};
    om_value *sequences[] = {random_constant(ctx, &d, first, 0, 1),
                             random_constant(ctx, &d, second, 0, 1)};
    om_scan(ctx, body, state, &state, sequences, results,
            OM_SCAN(.state_count = 1, .sequence_count = sequence_count, .result_count = 2));
    assert_int_not_equal(om_context_status(ctx), OM_OK);
    assert_non_null(strstr(om_context_error(ctx), words));
    assert_true(!state && !results[0] && !results[1]);
    om_context_destroy(ctx);
}

static void wrong_arguments(void **state) {
    (void)state;
    assert_refused(horner, OM_SHAPE(3), OM_SHAPE(4, 2), 2, "[3] and [4, 2] differ in length");
    assert_refused(horner, OM_SHAPE(0), OM_SHAPE(0), 2, "1 to 65536 elements, not 0");
    assert_refused(horner, OM_SHAPE(65537), OM_SHAPE(65537), 2, "not 65537");
    assert_refused(horner, (om_shape){0}, OM_SHAPE(3), 2, "axis");
    assert_refused(horner, OM_SHAPE(3), OM_SHAPE(3), 0, "1 to 4096 sequences");
    assert_refused(NULL, OM_SHAPE(3), OM_SHAPE(3), 2, "the body");
    assert_refused(forgetful, OM_SHAPE(3), OM_SHAPE(3), 2, "scan: step 0 gave no result 1");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(values_and_derivatives),
                                       cmocka_unit_test(wrong_arguments)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
