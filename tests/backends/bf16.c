/* The precision option, bf16's special values, and which layers take it. conv.c and conv_grads.c
 * compare its steps with the reference on random shapes. */
#include "backends/compare.h"
#include "core/arithmetic.h"
#include "runtime/function.h"

#include <float.h>

static void a_device_takes_just_the_precisions_that_it_has(void **state) {
    (void)state;
    for (int i = 0; om_device_name(i); i++) {
        for (om_precision precision = 1; om_precision_name(precision); precision++) {
            om_context *ctx = NULL;
            om_status status = om_context_create(
                OM_DEVICE(.device = om_device_name(i), .precision = precision), &ctx);
            if (om_device_has_precision(om_device_name(i), precision)) {
                assert_ok(status);
            } else {
                assert_fails(status, OM_ERROR_UNSUPPORTED, om_precision_name(precision));
                assert_non_null(strstr(om_last_error(), "it has: f32, "));
            }
            om_context_destroy(ctx);
        }
    }
    assert_true(om_device_has_precision("reference", OM_PRECISION_BF16));
    assert_true(om_device_has_precision(NULL, OM_PRECISION_DEFAULT));
    assert_false(om_device_has_precision(NULL, OM_PRECISION_F16));
    assert_false(om_device_has_precision("abacus", OM_PRECISION_F32));
    assert_null(om_precision_name(OM_PRECISION_DEFAULT));
}

static void options_of_other_releases(void **state) {
    (void)state;
    om_context *ctx = NULL;
    assert_fails(om_context_create(OM_DEVICE(.precision = (om_precision)-1), &ctx),
                 OM_ERROR_UNSUPPORTED, "no precision number -1");
    assert_fails(om_context_create(OM_DEVICE(.reserved2 = 1), &ctx), OM_ERROR_UNSUPPORTED,
                 "an option is set");
    om_device_options earlier = {.size = offsetof(om_device_options, precision),
                                 .precision = OM_PRECISION_F16};
    assert_ok(om_context_create(&earlier, &ctx));
    om_context_destroy(ctx);
}

static void trace_dense(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    (void)user;
    out[0] = om_dense(ctx, in[0], in[1], NULL);
}

/* Each number is multiplied by 1, from either side, beside the zero that ends an odd depth. */
static void special_values_are_rounded_and_stay_apart(void **state) {
    (void)state;
    static const float cases[][2] = {
        {0x1.01p0F, 1},
        {0x1.03p0F, 0x1.04p0F},
        {0x1.010002p0F, 0x1.02p0F},
        {NAN, NAN},
        {-0x1.ffp0F, -2},
        {INFINITY, INFINITY},
        {FLT_MIN, FLT_MIN},
        {-FLT_MAX, -INFINITY},
        {0x1.fep127F, 0x1.fep127F},
        {0x1.fffffcp-127F, 0},
    };
    enum { COUNT = OM_COUNT(cases) };
    om_tensor *numbers = zero_tensor(OM_SHAPE(COUNT, 1), OM_NCHW);
    om_tensor *one = zero_tensor(OM_SHAPE(1, 1), OM_NCHW);
    floats(one)[0] = 1;
    for (int i = 0; i < COUNT; i++) {
        floats(numbers)[i] = cases[i][0];
    }
    om_cpu_settings settings[] = {bf16_under_test(false), bf16_under_test(true)};
    om_function *functions[3];
    for (int i = 0; i < 2; i++) {
        settings[i].algorithm = "direct";
        functions[i] = cpu_function(&(comparison){trace_dense, .input_count = 2}, &settings[i], 1);
    }
    assert_ok(om_function_create(trace_dense, NULL, 2, 1,
                                 OM_DEVICE(.device = "reference", .precision = OM_PRECISION_BF16),
                                 &functions[2]));
    om_tensor *factors[] = {numbers, one, numbers};
    for (int way = 0; way < 6; way++) {
        om_tensor *got = NULL;
        assert_ok(om_function_run(functions[way / 2], factors + way % 2, &got));
        for (int i = 0; i < COUNT; i++) {
            assert_true(isnan(cases[i][1]) ? isnan(floats(got)[i]) : floats(got)[i] == cases[i][1]);
        }
        om_tensor_release(got);
    }
    for (int i = 0; i < 3; i++) {
        om_function_destroy(functions[i]);
    }
    om_tensor_release(numbers);
    om_tensor_release(one);
}

typedef struct tally {
    int bf16, joined;
} tally;

static tally compile(const comparison *test, const om_cpu_settings *settings) {
    om_function *function = cpu_function(test, settings, 1);
    om_lease lease;
    assert_ok(om_function_lease(function, test->inputs, NULL, &lease));
    tally counted = {0};
    for (int i = 0; i < lease.plan->graph.node_count; i++) {
        counted.bf16 += strncmp(lease.plan->steps[i].kernel, "bf16_", 5) == 0;
        counted.joined += lease.plan->steps[i].joined;
    }
    om_plan_cache_return(&function->plans, &lease);
    om_function_destroy(function);
    return counted;
}

/* Both devices round the same numbers, since one f32 product gives the same bits on both. */
static void trace_between_loops(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    (void)user;
    om_value *y = om_conv2d(ctx, om_mul(ctx, in[0], in[0]), in[1], NULL, NULL);
    out[0] = om_variance(ctx, y, OM_REDUCE(.axes = OM_AXIS(0) | OM_AXIS(2) | OM_AXIS(3)));
}

static void a_step_runs_the_loops_beside_it(void **state) {
    (void)state;
    om_cpu_settings settings = bf16_under_test(false);
    settings.algorithm = "direct";
    for (uint64_t seed = 0; seed < 6; seed++) {
        dice d = {.seed = seed};
        int64_t channels = roll(&d, 16, 40);
        comparison test = {trace_between_loops, NULL, {0}, 2, 2e-5, "bf16_direct"};
        test.inputs[0] = random_tensor(&d, OM_SHAPE(2, channels, 29, 31), OM_NHWC, -1, 1);
        test.inputs[1] =
            random_tensor(&d, OM_SHAPE(roll(&d, 16, 70), channels, 1, 1), OM_NCHW, -1, 1);
        assert_int_equal(compile(&test, &settings).joined, 2);
        assert_int_equal(compare_with_reference(&test, &d), 1);
        om_tensor_release(test.inputs[0]);
        om_tensor_release(test.inputs[1]);
    }
}

static void trace_layer(om_context *ctx, om_value *const *in, om_value **out, void *filter) {
    om_value *w = om_constant(ctx, filter);
    int32_t groups = (int32_t)(om_value_dims(in[0])[OM_C] / om_value_dims(w)[1]);
    out[0] =
        om_conv2d(ctx, in[0], w, NULL, OM_CONV2D(.padding_mode = OM_PAD_SAME, .groups = groups));
}

static void a_layer_takes_bf16_only_where_that_is_faster(void **state) {
    (void)state;
    static const struct {
        int64_t side, channels, filters, filter_channels, window;
        double step_cost;
        bool takes;
    } layers[] = {
        {56, 64, 256, 64, 1, 1, true},     {14, 1024, 256, 1024, 1, 1, true},
        {56, 64, 64, 64, 3, 1, true},      {7, 512, 512, 512, 3, 1, true},
        {224, 3, 64, 3, 7, 1, false},      /* An image. */
        {56, 64, 64, 1, 3, 1, false},      /* Depthwise. */
        {56, 64, 256, 64, 1, 4, false},    /* A slow dot product pays */
        {1, 2048, 1000, 2048, 1, 4, true}, /* only where memory is the limit. */
    };
    om_cpu_settings settings = bf16_under_test(false);
    om_bf16_kernels kernels = *settings.bf16;
    settings.bf16 = &kernels;
    for (size_t i = 0; i < OM_COUNT(layers); i++) {
        kernels.step_cost = layers[i].step_cost;
        om_tensor *x =
            zero_tensor(OM_SHAPE(1, layers[i].channels, layers[i].side, layers[i].side), OM_NHWC);
        om_tensor *w = zero_tensor(OM_SHAPE(layers[i].filters, layers[i].filter_channels,
                                            layers[i].window, layers[i].window),
                                   OM_NCHW);
        if (compile(&(comparison){trace_layer, w, {x}, .input_count = 1}, &settings).bf16 !=
            layers[i].takes) {
            fail_msg("layer %zu", i);
        }
        om_tensor_release(x);
        om_tensor_release(w);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_device_takes_just_the_precisions_that_it_has),
        cmocka_unit_test(options_of_other_releases),
        cmocka_unit_test(special_values_are_rounded_and_stay_apart),
        cmocka_unit_test(a_step_runs_the_loops_beside_it),
        cmocka_unit_test(a_layer_takes_bf16_only_where_that_is_faster),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
