/* Every tile of every product, against the reference. The other tests see only the variants that
 * the device chooses. */
#include "backends/vulkan/steps/product.h"
#include "vulkan/inside.h"

typedef enum face { FORWARD, INPUT_GRAD, FILTER_GRAD, IN_BYTES, DENSE } face;

typedef struct problem {
    face face;
    om_shape shapes[3]; /* The input, the filter and the result. */
    om_conv2d_options options;
} problem;

static void trace(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    const problem *p = user;
    *out = p->face == DENSE ? om_dense(ctx, in[0], in[1], NULL)
           : p->face == FORWARD
               ? om_relu(ctx, om_add(ctx, om_conv2d(ctx, in[0], in[1], NULL, &p->options), in[2]))
           : p->face == INPUT_GRAD
               ? om_conv2d_input_grad(ctx, in[2], in[1], p->shapes[0].dims, &p->options)
           : p->face == FILTER_GRAD
               ? om_conv2d_filter_grad(ctx, in[0], in[2], p->shapes[1].dims, &p->options)
               : quantized_conv(ctx, in[0], p->shapes[1], &p->options);
}

/* Past one tile of rows, and often of columns. Half have channels that are no multiple of 4. */
static problem draw_problem(dice *d, face which, bool winograd) {
    int64_t unit = roll(d, 0, 1) ? 4 : 1;
    int32_t groups = winograd ? 1 : roll(d, 1, 2);
    int32_t stride = winograd || which == INPUT_GRAD ? 1 : roll(d, 1, 2);
    int64_t side = winograd || roll(d, 0, 1) ? 3 : 1;
    int64_t in = unit * roll(d, 16 / unit, (side == 1 ? 200 : 40) / unit);
    int64_t out = unit * roll(d, 16 / unit, 140 / unit);
    int64_t height = roll(d, 7, 10);
    int64_t width = roll(d, 9, 15);
    return (problem){
        which,
        {OM_SHAPE(2, groups * in, stride * height, stride * width),
         OM_SHAPE(groups * out, in, side, side), OM_SHAPE(2, groups * out, height, width)},
        *OM_CONV2D(.stride = {stride, stride}, .padding_mode = OM_PAD_SAME, .groups = groups)};
}

/* A choice of NULL leaves it to the device. */
static void compare(problem p, dice *d, om_precision precision, const om_vk_choice *choice,
                    double tolerance) {
    om_vk_gpu *gpu = opened_gpu();
    om_tensor *inputs[3];
    for (int i = 0; i < 3; i++) {
        inputs[i] = random_tensor(
            d, p.shapes[i], p.shapes[i].rank == 4 ? (om_layout)roll(d, 0, 1) : OM_NCHW, -1, 1);
    }
    om_function *function = NULL;
    om_tensor *expected = NULL;
    assert_ok(om_function_create(trace, &p, 3, 1, OM_DEVICE(.device = "reference"), &function));
    assert_ok(om_function_run(function, inputs, &expected));
    om_function_destroy(function);
    om_tensor *got = zero_tensor(expected->shape, OM_NCHW);
    gpu->forced = choice;
    run_on_gpu(trace, &p, 3, inputs, precision, got);
    gpu->forced = NULL;
    double error = relative_error(expected, got);
    if (error > tolerance || (precision == OM_PRECISION_F16 && error < 1e-5)) {
        fail_msg("seed %d, filter %s: error %g", (int)d->seed, om_shape_format(&p.shapes[1]).text,
                 error);
    }
    om_tensor_release(expected);
    om_tensor_release(got);
    for (int i = 0; i < 3; i++) {
        om_tensor_release(inputs[i]);
    }
}

static void check(face which, om_precision precision, om_vk_choice choice, double tolerance) {
    for (choice.tile = 0; choice.tile < OM_VK_TILES; choice.tile++) {
        dice d = {.seed = 1000U * which + 100U * precision + 10U * choice.winograd + choice.tile};
        choice.spread = (choice.tile + which) % 2 * (OM_VK_SPREADS - 1);
        compare(draw_problem(&d, which, choice.winograd), &d, precision, &choice, tolerance);
    }
}

static void in_f32(void **state) {
    (void)state;
    check(FORWARD, OM_PRECISION_F32, (om_vk_choice){0}, 2e-5);
    check(FILTER_GRAD, OM_PRECISION_F32, (om_vk_choice){0}, 2e-5);
}

static void by_winograd(void **state) {
    (void)state;
    check(FORWARD, OM_PRECISION_F32, (om_vk_choice){.winograd = true}, 2e-5);
    check(INPUT_GRAD, OM_PRECISION_F32, (om_vk_choice){.winograd = true}, 2e-5);
}

/* Each factor is off by up to 2^-11. */
static void in_f16(void **state) {
    (void)state;
    for (uint8_t accelerated = 0; accelerated <= opened_gpu()->info.matrices; accelerated++) {
        check(FORWARD, OM_PRECISION_F16, (om_vk_choice){.accelerated = accelerated}, 0x1p-10);
    }
    const problem odd[] = {
        {DENSE, {OM_SHAPE(5, 37), OM_SHAPE(11, 37), OM_SHAPE(1)}, {0}},
        {FORWARD,
         {OM_SHAPE(1, 3, 14, 9), OM_SHAPE(5, 3, 7, 7), OM_SHAPE(1, 5, 7, 5)},
         *OM_CONV2D(.stride = {2, 2}, .padding_mode = OM_PAD_SAME)},
        {FORWARD,
         {OM_SHAPE(2, 6, 7, 9), OM_SHAPE(3, 2, 2, 3), OM_SHAPE(2, 3, 4, 6)},
         *OM_CONV2D(.dilation = {3, 2}, .padding = {0, 1, 0, 0}, .groups = 3)},
    };
    for (size_t i = 0; i < OM_COUNT(odd); i++) {
        compare(odd[i], &(dice){.seed = i}, OM_PRECISION_F16, NULL, 0x1p-10);
    }
}

static void in_int8(void **state) {
    (void)state;
    for (uint8_t accelerated = 0; accelerated <= opened_gpu()->info.dot_product; accelerated++) {
        check(IN_BYTES, OM_PRECISION_DEFAULT, (om_vk_choice){.accelerated = accelerated}, 0);
    }
}

/* Over a billion operations, which a small device takes in several submissions. */
static void a_long_dispatch_is_cut(void **state) {
    (void)state;
    problem p = {FORWARD,
                 {OM_SHAPE(1, 128, 64, 65), OM_SHAPE(128, 128, 3, 3), OM_SHAPE(1, 128, 64, 65)},
                 *OM_CONV2D(.padding_mode = OM_PAD_SAME)};
    om_tensor *inputs[3];
    for (int i = 0; i < 3; i++) {
        inputs[i] = random_tensor(&(dice){.seed = (uint64_t)i}, p.shapes[i], OM_NHWC, -1, 1);
    }
    om_function *function = NULL;
    om_tensor *results[] = {NULL, zero_tensor(p.shapes[2], OM_NCHW)};
    assert_ok(om_function_create(trace, &p, 3, 1, NULL, &function));
    assert_ok(om_function_run(function, inputs, results));
    om_function_destroy(function);
    run_on_gpu(trace, &p, 3, inputs, OM_PRECISION_F32, results[1]);
    assert_true(relative_error(results[0], results[1]) < 2e-5);
    for (int i = 0; i < 5; i++) {
        om_tensor_release(i < 3 ? inputs[i] : results[i - 3]);
    }
}

static void trace_quantize(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    (void)user;
    *out = om_cast(
        ctx, om_quantize(ctx, in[0], in[1], byte_constant(ctx, &(dice){0}, in[1]->shape, OM_I8), 0),
        OM_F32);
}

static void quotients_near_ties_round_as_the_hosts_do(void **state) {
    (void)state;
    enum { SCALES = 100, STEPS = 5, COUNT = 128 * STEPS };
    om_tensor *inputs[] = {zero_tensor(OM_SHAPE(SCALES, COUNT), OM_NCHW),
                           random_tensor(&(dice){0}, OM_SHAPE(SCALES), OM_NCHW, 1e-3F, 3)};
    for (int i = 0; i < SCALES * COUNT; i++) {
        int tie = i % COUNT / STEPS - 64;
        float x = ((float)tie + 0.5F) * floats(inputs[1])[i / COUNT];
        floats(inputs[0])[i] = x + ldexpf((float)(i % STEPS - 2), ilogbf(x) - 23);
    }
    om_function *function = NULL;
    om_tensor *expected = NULL;
    assert_ok(om_function_create(trace_quantize, NULL, 2, 1, OM_DEVICE(.device = "reference"),
                                 &function));
    assert_ok(om_function_run(function, inputs, &expected));
    om_tensor *got = zero_tensor(expected->shape, OM_NCHW);
    run_on_gpu(trace_quantize, NULL, 2, inputs, OM_PRECISION_DEFAULT, got);
    assert_true(relative_error(expected, got) == 0);
    om_function_destroy(function);
    om_tensor_release(expected);
    om_tensor_release(got);
    om_tensor_release(inputs[0]);
    om_tensor_release(inputs[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_f32),
        cmocka_unit_test(by_winograd),
        cmocka_unit_test(in_f16),
        cmocka_unit_test(in_int8),
        cmocka_unit_test(a_long_dispatch_is_cut),
        cmocka_unit_test(quotients_near_ties_round_as_the_hosts_do),
    };
    return gpu_under_test() ? cmocka_run_group_tests(tests, NULL, NULL) : TEST_SKIPPED;
}
