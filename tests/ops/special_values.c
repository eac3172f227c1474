/* Kinks, ties, NaN, infinities, huge and empty inputs: where finite differences say nothing. */
#include "core/arithmetic.h"
#include "ops/numbers.h"

static om_value *vector_of(om_context *ctx, const number_list *numbers) {
    return value_of(ctx, OM_SHAPE((int64_t)numbers->count), OM_F32, numbers);
}

#define VECTOR(ctx, ...) vector_of(ctx, NUMBERS(__VA_ARGS__))

typedef om_value *unary_fn(om_context *ctx, om_value *x);

static om_value *leaky_relu(om_context *ctx, om_value *x) {
    return om_leaky_relu(ctx, x, 0.25);
}

static om_value *clamp(om_context *ctx, om_value *x) {
    return om_clamp(ctx, x, -3, 3);
}

static om_value *elu(om_context *ctx, om_value *x) {
    return om_elu(ctx, x, 0.5);
}

static om_value *slope_at(om_context *ctx, unary_fn *f, om_value *x) {
    om_tape *tape = om_tape_open(ctx, 1, &x, NULL);
    return slope_of(ctx, tape, f(ctx, x));
}

/* PyTorch 2.16's. */
static void slopes_at_kinks(void **state) {
    om_context *ctx = *state;
    om_value *x = VECTOR(ctx, -3, 0, 3, 6);
    assert_numbers(ctx, slope_at(ctx, om_relu, x), 0, 0, 1, 1);
    assert_numbers(ctx, slope_at(ctx, om_relu6, x), 0, 0, 1, 0);
    assert_numbers(ctx, slope_at(ctx, om_abs, x), -1, 0, 1, 1);
    assert_numbers(ctx, slope_at(ctx, leaky_relu, x), 0.25, 0.25, 1, 1);
    assert_numbers(ctx, slope_at(ctx, clamp, x), 0, 1, 0, 0);
    assert_numbers(ctx, slope_at(ctx, om_hard_sigmoid, x), 0, 1.0 / 6, 0, 0);
    assert_numbers(ctx, slope_at(ctx, om_hard_swish, x), 0, 0.5, 1, 1);
    assert_numbers(ctx, slope_at(ctx, elu, x), 0.5 * exp(-3), 0.5, 1, 1);
}

/* Far from 0, each is a straight line. */
static void activations_of_huge_inputs(void **state) {
    static const struct {
        unary_fn *f;
        double low, high, low_slope, high_slope;
    } cases[] = {
        {om_relu, 0, 1e30, 0, 1},      {om_relu6, 0, 6, 0, 0},
        {clamp, -3, 3, 0, 0},          {leaky_relu, -0.25e30, 1e30, 0.25, 1},
        {om_sigmoid, 0, 1, 0, 0},      {om_tanh, -1, 1, 0, 0},
        {om_erf, -1, 1, 0, 0},         {om_silu, 0, 1e30, 0, 1},
        {om_gelu, 0, 1e30, 0, 1},      {om_gelu_tanh, 0, 1e30, 0, 1},
        {om_hard_sigmoid, 0, 1, 0, 0}, {om_hard_swish, 0, 1e30, 0, 1},
        {elu, -0.5, 1e30, 0, 1},       {om_softplus, 0, 1e30, 0, 1},
    };
    om_context *ctx = *state;
    om_value *x = VECTOR(ctx, -1e30, 1e30);
    om_value *ones = VECTOR(ctx, 1, 1);
    for (size_t i = 0; i < OM_COUNT(cases); i++) {
        om_tape *forward = om_tape_open(ctx, 1, &x, NULL);
        om_value *y[2] = {cases[i].f(ctx, x), slope_at(ctx, cases[i].f, x)};
        om_value *tangents[2];
        om_jvp(ctx, forward, 1, 2, y, &ones, tangents);
        assert_numbers(ctx, y[0], cases[i].low, cases[i].high);
        assert_numbers(ctx, y[1], cases[i].low_slope, cases[i].high_slope);
        assert_numbers(ctx, tangents[0], cases[i].low_slope, cases[i].high_slope);
        assert_numbers(ctx, tangents[1], 0, 0);
        assert_numbers(ctx, cases[i].f(ctx, VECTOR(ctx, NAN)), NAN);
    }
}

static void small_results_keep_their_digits(void **state) {
    om_context *ctx = *state;
    assert_numbers(ctx, om_softplus(ctx, VECTOR(ctx, -30)), exp(-30));
    assert_numbers(ctx, elu(ctx, VECTOR(ctx, -1e-12)), -0.5e-12);
}

static void ties_share_the_derivative(void **state) {
    om_context *ctx = *state;
    om_value *x = VECTOR(ctx, 1, 2, 3, 3);
    om_tape *tape = om_tape_open(ctx, 1, &x, NULL);
    assert_numbers(ctx, slope_of(ctx, tape, om_maximum(ctx, x, VECTOR(ctx, 2))), 0, 0.5, 1, 1);
    tape = om_tape_open(ctx, 1, &x, NULL);
    assert_numbers(ctx, slope_of(ctx, tape, om_minimum(ctx, VECTOR(ctx, 2), x)), 1, 0.5, 0, 0);
    tape = om_tape_open(ctx, 1, &x, NULL);
    assert_numbers(ctx, slope_of(ctx, tape, om_reduce_max(ctx, x, NULL)), 0, 0, 0.5, 0.5);
}

static void choices_with_nan(void **state) {
    om_context *ctx = *state;
    om_value *a = VECTOR(ctx, NAN, 1, 0, -INFINITY);
    om_value *b = VECTOR(ctx, 1, NAN, 0, INFINITY);
    assert_numbers(ctx, om_maximum(ctx, a, b), NAN, NAN, 0, INFINITY);
    assert_numbers(ctx, om_minimum(ctx, a, b), NAN, NAN, 0, -INFINITY);
    assert_numbers(ctx, om_greater(ctx, b, a), 0, 0, 0, 1);
    assert_numbers(ctx, om_greater_equal(ctx, b, a), 0, 0, 1, 1);
    assert_numbers(ctx, om_where(ctx, a, VECTOR(ctx, 7), b), 7, 7, 0, 7);
    assert_numbers(ctx, om_reduce_max(ctx, a, NULL), NAN);
    assert_numbers(ctx, om_reduce_max(ctx, b, NULL), NAN);
}

static void reductions_of_few_elements(void **state) {
    om_context *ctx = *state;
    om_value *empty = value_of(ctx, OM_SHAPE(0, 2), OM_F32, NULL);
    const om_reduce_options *first = OM_REDUCE(.axes = OM_AXIS(0));
    assert_numbers(ctx, om_sum(ctx, empty, first), 0, 0);
    assert_numbers(ctx, om_mean(ctx, empty, first), NAN, NAN);
    assert_numbers(ctx, om_variance(ctx, empty, first), NAN, NAN);
    assert_numbers(ctx, om_reduce_max(ctx, empty, first), -INFINITY, -INFINITY);
    om_value *row = value_of(ctx, OM_SHAPE(1, 2), OM_F32, NUMBERS(0.1, -7));
    assert_numbers(ctx, om_mean(ctx, row, first), 0.1, -7);
    assert_numbers(ctx, om_variance(ctx, row, first), 0, 0);
    assert_numbers(ctx, om_sum(ctx, om_scalar(ctx, OM_F32, 3), NULL), 3);
}

static void variance_far_from_zero(void **state) {
    om_context *ctx = *state;
    assert_numbers(ctx, om_variance(ctx, VECTOR(ctx, 10001, 10002, 10003, 10004), NULL), 1.25);
}

static void log_softmax_of_huge_logits(void **state) {
    om_context *ctx = *state;
    om_value *x = VECTOR(ctx, 1e30, -1e30, 1e30, -INFINITY);
    assert_numbers(ctx, om_softmax(ctx, x, 0), 0.5, 0, 0.5, 0);
    assert_numbers(ctx, om_log_softmax(ctx, x, -1), -M_LN2, -2e30, -M_LN2, -INFINITY);
}

static void cross_entropy_of_huge_logits(void **state) {
    om_context *ctx = *state;
    om_value *logits =
        value_of(ctx, OM_SHAPE(2, 3), OM_F32, NUMBERS(1e30, -INFINITY, 1e30, -500, 500, -INFINITY));
    om_value *targets[] = {value_of(ctx, OM_SHAPE(2), OM_I64, NUMBERS(2, 0)),
                           value_of(ctx, OM_SHAPE(2, 3), OM_F32, NUMBERS(0, 0, 1, 1, 0, 0))};
    for (size_t i = 0; i < OM_COUNT(targets); i++) {
        om_tape *tape = om_tape_open(ctx, 1, &logits, NULL);
        om_value *loss = om_cross_entropy(ctx, logits, targets[i], NULL);
        assert_numbers(ctx, loss, (M_LN2 + 1000) / 2);
        assert_numbers(ctx, slope_of(ctx, tape, loss), 0.25, 0, -0.25, -0.5, 0.5, 0);
    }
    assert_numbers(
        ctx, om_cross_entropy(ctx, logits, targets[0], OM_CROSS_ENTROPY(.label_smoothing = 0.1)),
        INFINITY);
}

static void a_target_of_zero_has_a_derivative(void **state) {
    om_context *ctx = *state;
    om_value *logits = value_of(ctx, OM_SHAPE(1, 2), OM_F32, NULL);
    om_value *targets = value_of(ctx, OM_SHAPE(1, 2), OM_F32, NUMBERS(0, 1));
    om_tape *tape = om_tape_open(ctx, 1, &targets, NULL);
    assert_numbers(ctx, slope_of(ctx, tape, om_cross_entropy(ctx, logits, targets, NULL)), M_LN2,
                   M_LN2);
}

static void labels_out_of_range(void **state) {
    (void)state;
    static const double labels[] = {-1, 3, 0x1p32, -0x1p63, 0x1p63};
    for (size_t i = 0; i < 2 * OM_COUNT(labels); i++) {
        om_context *ctx = NULL;
        assert_ok(om_context_create(OM_DEVICE(.device = om_device_name((int)i % 2)), &ctx));
        om_value *logits = value_of(ctx, OM_SHAPE(2, 3), OM_F32, NULL);
        om_value *targets = value_of(ctx, OM_SHAPE(2), OM_I64, NUMBERS(0, labels[i / 2]));
        assert_null(om_cross_entropy(ctx, logits, targets, NULL));
        assert_non_null(strstr(om_context_error(ctx), "cross_entropy: target 1 is "));
        om_context_destroy(ctx);
    }
}

static void casts(void **state) {
    om_context *ctx = *state;
    om_value *whole = om_cast(ctx, VECTOR(ctx, -2.9, 2.9, NAN, 1e30, -INFINITY), OM_I64);
    assert_int_equal(om_value_dtype(whole), OM_I64);
    assert_numbers(ctx, om_cast(ctx, whole, OM_F32), -2, 2, 0, 0x1p63, -0x1p63);

    om_tensor *odd = tensor_of(OM_SHAPE(1), OM_I64, NULL);
    *(int64_t *)odd->data = INT64_MAX - 2;
    om_tensor *same = contents_of(ctx, om_cast(ctx, om_constant(ctx, odd), OM_I64));
    assert_memory_equal(same->data, odd->data, sizeof(int64_t));
    om_tensor_release(same);
    om_tensor_release(odd);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_DEVICE(slopes_at_kinks),
        ON_EVERY_DEVICE(activations_of_huge_inputs),
        ON_EVERY_DEVICE(small_results_keep_their_digits),
        ON_EVERY_DEVICE(ties_share_the_derivative),
        ON_EVERY_DEVICE(choices_with_nan),
        ON_EVERY_DEVICE(reductions_of_few_elements),
        ON_EVERY_DEVICE(variance_far_from_zero),
        ON_EVERY_DEVICE(log_softmax_of_huge_logits),
        ON_EVERY_DEVICE(cross_entropy_of_huge_logits),
        ON_EVERY_DEVICE(a_target_of_zero_has_a_derivative),
        cmocka_unit_test(labels_out_of_range),
        ON_EVERY_DEVICE(casts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
