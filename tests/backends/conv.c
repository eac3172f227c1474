/* Every convolution algorithm, at every instruction set, against the reference. */
#include "backends/conv_cases.h"
#include "core/arithmetic.h"

static void trace_conv(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    const conv_case *c = user;
    dice d = c->data;
    int64_t channels = c->filter.dims[0];
    om_value *w = c->filter_is_input ? in[1] : random_constant(ctx, &d, c->filter, -1, 1);
    om_value *bias = c->bias ? random_constant(ctx, &d, OM_SHAPE(channels), -1, 1) : NULL;
    om_value *y = om_conv2d(ctx, in[0], w, bias, &c->options);
    y = c->norm ? random_norm(ctx, &d, y) : y;
    const int64_t *dims = om_value_dims(y);
    if (c->shortcut) {
        int32_t stride = roll(&d, 1, 2);
        int64_t depth = 2 * (int64_t)roll(&d, 1, 12);
        om_value *x = random_constant(
            ctx, &d, OM_SHAPE(dims[0], depth, dims[2] * stride, dims[3] * stride), -1, 1);
        om_value *projection = random_constant(ctx, &d, OM_SHAPE(channels, depth, 1, 1), -1, 1);
        x = om_conv2d(ctx, x, projection, NULL, OM_CONV2D(.stride = {stride, stride}));
        y = om_add(ctx, y, roll(&d, 0, 1) ? random_norm(ctx, &d, x) : x);
    }
    if (c->residual) {
        /* Computed, and then read again, so that the sum can overwrite it in the arena. */
        om_shape shape = OM_SHAPE(dims[0], dims[1], dims[2], dims[3]);
        y = om_add(ctx, om_relu(ctx, random_constant(ctx, &d, shape, -1, 1)), y);
    }
    /* Errors count against the largest output, which a ramp would leave far below long sums. */
    bool short_sums = om_shape_product(&c->filter, 1, 4) < 1000 && !c->rounds_sums;
    y = !c->relu ? y : short_sums ? random_activation(ctx, &d, y) : om_relu(ctx, y);
    out[0] = c->residual ? om_max_pool2d(ctx, y, OM_POOL2D(.window = {1, 1})) : y;
}

static int check(conv_case *c, dice *d, const char *algorithm) {
    c->options.size = sizeof c->options;
    c->data = (dice){.seed = om_random_bits(d->seed, 1000)};
    c->bias = roll(d, 0, 1);
    c->norm = roll(d, 0, 1);
    c->residual = roll(d, 0, 1);
    c->shortcut = roll(d, 0, 2) == 0;
    c->relu = roll(d, 0, 1);
    c->filter_is_input = roll(d, 0, 4) == 0;
    c->rounds_sums = rounds_sums(algorithm);
    comparison test = {trace_conv, c, {0}, 2, c->rounds_sums ? BF16_SUMS_TOLERANCE : tolerance,
                       algorithm};
    test.inputs[0] = random_tensor(d, c->input, (om_layout)roll(d, 0, 1), -1, 1);
    test.inputs[1] = random_tensor(d, c->filter, (om_layout)roll(d, 0, 1), -1, 1);
    thin_for(algorithm, d, test.inputs[0]);
    int forced = compare_on_devices(&test, d, window_suits_gpu(&c->options));
    om_tensor_release(test.inputs[0]);
    om_tensor_release(test.inputs[1]);
    return forced;
}

static void every_algorithm_on_random_shapes(void **state) {
    (void)state;
    enum { CASES = 40 };
    for (int a = 0; om_conv_algorithm_at(a); a++) {
        const om_conv_algorithm *algorithm = om_conv_algorithm_at(a);
        if (needs_spread(algorithm)) {
            continue;
        }
        int ran_everywhere = 0;
        for (int i = 0; i < CASES; i++) {
            dice d = {.seed = (uint64_t)(1000 * a + i)};
            conv_case c = draw_case(&d, algorithm);
            ran_everywhere +=
                check(&c, &d, algorithm->name) == instruction_set_count(algorithm->name);
        }
        assert_in_range(ran_everywhere, CASES / 4, CASES);
    }
}

/* Past one block of rows, one block of columns, and one chunk of depth. */
static void every_algorithm_across_blocks(void **state) {
    (void)state;
    static const int64_t sizes[][5] = {
        /* Images, height, width, channels in, channels out. */
        {2, 23, 75, 2, 128},
        {9, 13, 14, 2, 128},
        {1, 5, 7, 6, 640},
        {1, 1, 3, 2200, 128},
    };
    for (int a = 0; om_conv_algorithm_at(a); a++) {
        const om_conv_algorithm *algorithm = om_conv_algorithm_at(a);
        bool applies = algorithm->plan != om_plan_depthwise &&
                       algorithm->plan != om_plan_diagonals && !needs_spread(algorithm);
        for (size_t i = 0; applies && i < OM_COUNT(sizes); i++) {
            const int64_t *s = sizes[i];
            int32_t stride = usual_stride(algorithm);
            int64_t side = usual_window(algorithm);
            dice d = {.seed = (uint64_t)(100000 + 100 * a) + i};
            conv_case c = {.input = OM_SHAPE(s[0], s[3], s[1] * stride, s[2] * stride),
                           .filter = OM_SHAPE(s[4], s[3], side, 3),
                           .options = {.stride = {stride, stride}, .padding_mode = OM_PAD_SAME}};
            assert_int_equal(check(&c, &d, algorithm->name),
                             instruction_set_count(algorithm->name));
        }
    }
}

/* Groups narrower and wider than a panel, and that straddle panels; dilations past the image. */
static void winograd_with_groups_and_dilation(void **state) {
    (void)state;
    enum { CASES = 16 };
    for (int a = 0; om_conv_algorithm_at(a); a++) {
        const om_conv_algorithm *algorithm = om_conv_algorithm_at(a);
        int ran_everywhere = 0;
        for (int i = 0; algorithm->form && !needs_spread(algorithm) && i < CASES; i++) {
            dice d = {.seed = (uint64_t)(600000 + 100 * a + i)};
            int32_t stride = usual_stride(algorithm);
            int32_t groups = i % 4 ? roll(&d, 2, i % 2 ? 24 : 4) : 1;
            int64_t in = roll(&d, 1, i % 2 ? 5 : 20);
            int64_t out = roll(&d, 1, i % 2 ? 8 : 70);
            conv_case c = {.input = OM_SHAPE(1 + i % 3 / 2, groups * in, 0, 0),
                           .filter = OM_SHAPE(groups * out, in, 3, 3),
                           .options = {.stride = {stride, stride},
                                       .padding_mode = OM_PAD_SAME,
                                       .groups = groups}};
            for (int axis = 0; axis < 2; axis++) {
                c.input.dims[OM_H + axis] = roll(&d, 1, groups > 1 ? 11 : 27);
                c.options.dilation[axis] = stride == 1 ? roll(&d, 1, 6) : 1;
            }
            ran_everywhere +=
                check(&c, &d, algorithm->name) == instruction_set_count(algorithm->name);
        }
        assert_true(!algorithm->form || needs_spread(algorithm) || ran_everywhere >= CASES / 2);
    }
}

static void diagonals_across_blocks(void **state) {
    (void)state;
    static const int32_t sizes[][5] = {/* Height, width, groups, channels in each, stride. */
                                       {40, 30, 19, 4, 1},
                                       {9, 150, 9, 8, 2},
                                       {3, 2, 3, 48, 1},
                                       {1, 1, 2, 16, 2}};
    for (size_t i = 0; i < OM_COUNT(sizes); i++) {
        const int32_t *s = sizes[i];
        int64_t channels = (int64_t)s[2] * s[3];
        conv_case c = {
            .input = OM_SHAPE(1, channels, s[0], s[1]),
            .filter = OM_SHAPE(channels, s[3], 3, 3),
            .options = {.stride = {s[4], s[4]}, .padding_mode = OM_PAD_SAME, .groups = s[2]}};
        assert_int_equal(check(&c, &(dice){.seed = 650000 + i}, "diagonals"),
                         instruction_set_count(NULL));
    }
}

static void depthwise_7x7(void **state) {
    (void)state;
    for (uint64_t seed = 700000; seed < 700016; seed++) {
        dice d = {.seed = seed};
        int32_t channels = seed % 4 ? roll(&d, 1, 70) : 16;
        conv_case c = {.input = OM_SHAPE(1, channels, 0, 0),
                       .filter = OM_SHAPE(channels, 1, 7, 7),
                       .options = {.padding = {3, 3, 3, seed % 3 ? 3 : 6}, .groups = channels}};
        c.input.dims[OM_H] = roll(&d, 1, 9);
        c.input.dims[OM_W] = roll(&d, 3, 17);
        check(&c, &d, "depthwise");
    }
}

/* Lines long enough for each remainder to have a run of outputs. */
static void dilated_depthwise(void **state) {
    (void)state;
    for (uint64_t seed = 710000; seed < 710016; seed++) {
        dice d = {.seed = seed};
        int32_t channels = seed % 4 ? roll(&d, 1, 40) : 8;
        int64_t size = seed % 3 ? 3 : 5;
        conv_case c = {.input = OM_SHAPE(2, channels, 0, 0),
                       .filter = OM_SHAPE(channels, 1, size, size),
                       .options.groups = channels};
        for (int axis = 0; axis < 2; axis++) {
            int32_t dilation = c.options.dilation[axis] = roll(&d, 1, 3);
            c.options.padding[axis] = dilation * roll(&d, 0, 2);
            c.options.padding[axis + 2] = dilation * roll(&d, 1, 2);
            c.input.dims[OM_H + axis] = dilation * (axis ? 7 : size) + roll(&d, 0, 7);
        }
        check(&c, &d, "depthwise");
    }
}

static void degenerate_shapes(void **state) {
    (void)state;
    for (size_t i = 0; degenerate_case(i); i++) {
        for (int a = 0; om_conv_algorithm_at(a); a++) {
            dice d = {.seed = 200000 + 100 * i + (uint64_t)a};
            conv_case c = *degenerate_case(i);
            check(&c, &d, om_conv_algorithm_at(a)->name);
        }
    }
}

/* Divides each output channel by its scale, so that the smallest counts as much as the largest. */
static void trace_rescaled(om_context *ctx, om_value *const *in, om_value **out, void *filter) {
    om_value *y = om_conv2d(ctx, in[0], om_constant(ctx, filter), NULL, NULL);
    out[0] = om_conv2d(ctx, y, in[1], NULL, OM_CONV2D(.groups = (int32_t)om_value_dims(in[1])[0]));
}

/* Scaling a channel up and the weights that read it down changes nothing, by the definition. */
static void channels_of_unequal_scale_keep_their_accuracy(void **state) {
    (void)state;
    enum { IN = 24, OUT = 128, SIDE = 9, PIXELS = SIDE * SIDE, TAPS = 9 };
    for (int a = 0; om_conv_algorithm_at(a); a++) {
        dice d = {.seed = 300000 + (uint64_t)a};
        om_tensor *x = random_tensor(&d, OM_SHAPE(1, IN, SIDE, SIDE), OM_NCHW, -1, 1);
        om_tensor *w = random_tensor(&d, OM_SHAPE(OUT, IN, 3, 3), OM_NCHW, -1, 1);
        om_tensor *undo = zero_tensor(OM_SHAPE(OUT, 1, 1, 1), OM_NCHW);
        float scales[IN];
        for (int c = 0; c < IN; c++) {
            scales[c] = powf(10, (float)roll(&d, -4, 4));
        }
        for (int k = 0; k < OUT; k++) {
            floats(undo)[k] = powf(10, (float)roll(&d, -4, 4));
        }
        for (int i = 0; i < IN * PIXELS; i++) {
            floats(x)[i] *= scales[i / PIXELS];
        }
        for (int i = 0; i < OUT * IN * TAPS; i++) {
            bool pruned = i / TAPS % IN == 5 || i / TAPS / IN == 3;
            floats(w)[i] *= pruned ? 0 : 1 / (scales[i / TAPS % IN] * floats(undo)[i / TAPS / IN]);
        }
        compare_with_reference(
            &(comparison){
                trace_rescaled, w, {x, undo}, 2, tolerance, om_conv_algorithm_at(a)->name},
            &d);
        om_tensor_release(x);
        om_tensor_release(w);
        om_tensor_release(undo);
    }
}

static void trace_filter(om_context *ctx, om_value *const *in, om_value **out, void *filter) {
    out[0] = om_conv2d(ctx, in[0], om_constant(ctx, filter), NULL, NULL);
}

/* Weight decay leaves trained models with channels whose weights are all but zero. */
static void dead_channels_do_not_disturb_live_ones(void **state) {
    (void)state;
    enum { IN = 32, OUT = 128 };
    for (uint64_t seed = 400000; seed < 400020; seed++) {
        dice d = {.seed = seed};
        om_tensor *x = random_tensor(&d, OM_SHAPE(1, IN, 4, 5), OM_NCHW, 0, 1);
        om_tensor *w = random_tensor(&d, OM_SHAPE(OUT, IN, 1, 1), OM_NCHW, -1, 1);
        float left_of[IN + OUT];
        for (int i = 0; i < IN + OUT; i++) {
            left_of[i] = roll(&d, 0, 2) ? 1 : powf(10, (float)roll(&d, -45, -3));
        }
        for (int i = 0; i < OUT * IN; i++) {
            floats(w)[i] *= fminf(left_of[i % IN], left_of[IN + i / IN]);
        }
        comparison test = {trace_filter, w, {x}, 1, tolerance, "strassen"};
        assert_int_equal(compare_with_reference(&test, &d), instruction_set_count(NULL));
        om_tensor_release(x);
        om_tensor_release(w);
    }
}

static void check_isolation(const om_conv_algorithm *algorithm, const om_cpu_kernels *kernels,
                            int64_t side) {
    int32_t stride = usual_stride(algorithm);
    conv_case c = {.filter = OM_SHAPE(128, 2, usual_window(algorithm), 3),
                   .options = *OM_CONV2D(.stride = {stride, stride}, .padding_mode = OM_PAD_SAME)};
    dice d = {.seed = 7};
    om_tensor *x = random_tensor(&d, OM_SHAPE(3, 2, side * stride, side * stride), OM_NCHW, -1, 1);
    size_t image = om_tensor_count(x) / 3;
    memset(floats(x) + image, 0xff, image * sizeof(float));
    om_cpu_settings settings = {.kernels = kernels, .algorithm = algorithm->name};
    om_function *function =
        cpu_function(&(comparison){trace_conv, &c, {x}, 1, 0, NULL}, &settings, 2);
    om_tensor *y = NULL;
    assert_ok(om_function_run(function, &x, &y));
    size_t count = om_tensor_count(y);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(isnan(floats(y)[i]) != 0, i / (count / 3) == 1);
    }
    om_function_destroy(function);
    om_tensor_release(x);
    om_tensor_release(y);
}

static void a_nan_stays_in_its_own_image(void **state) {
    (void)state;
    static const int64_t sides[] = {1, 7, 8, 14};
    for (int a = 0; om_conv_algorithm_at(a); a++) {
        for (size_t i = 0; i < OM_COUNT(sides); i++) {
            check_isolation(om_conv_algorithm_at(a), om_cpu_available(0)->kernels, sides[i]);
        }
    }
}

static void bf16_on_random_shapes(void **state) {
    (void)state;
    enum { CASES = 100 };
    int ran = 0;
    for (int i = 0; i < CASES; i++) {
        dice d = {.seed = 500000 + (uint64_t)i};
        conv_case c = draw_case(&d, om_conv_algorithm_at(0));
        ran += check(&c, &d, "bf16_direct");
    }
    assert_in_range(ran, CASES * 9 / 10, CASES); /* The rest are depthwise. */
    for (size_t i = 0; degenerate_case(i); i++) {
        conv_case c = *degenerate_case(i);
        check(&c, &(dice){.seed = 510000 + i}, "bf16_direct");
    }
}

/* Pointwise, so that some take a side product. */
static void bf16_across_blocks(void **state) {
    (void)state;
    static const int64_t sizes[][5] = {{2, 9, 25, 3, 70}, {1, 2, 4, 33, 600}, {1, 1, 3, 1101, 65}};
    for (size_t i = 0; i < 12 * OM_COUNT(sizes); i++) {
        const int64_t *s = sizes[i % OM_COUNT(sizes)];
        conv_case c = {.input = OM_SHAPE(s[0], s[3], s[1], s[2]),
                       .filter = OM_SHAPE(s[4], s[3], 1, 1)};
        assert_true(check(&c, &(dice){.seed = 520000 + i}, "bf16_direct"));
    }
}

static void bf16_winograd(void **state) {
    (void)state;
    enum { CASES = 12 };
    for (int a = 0; om_conv_algorithm_at(a); a++) {
        const om_conv_algorithm *algorithm = om_conv_algorithm_at(a);
        if (!algorithm->form || needs_spread(algorithm)) {
            continue;
        }
        int ran = 0;
        for (int i = 0; i < CASES; i++) {
            dice d = {.seed = (uint64_t)(530000 + 100 * a + i)};
            conv_case c = draw_case(&d, algorithm);
            ran += check(&c, &d, in_bf16(algorithm).text);
        }
        assert_in_range(ran, CASES / 2, CASES);

        /* Past a block of tiles and of columns, at an odd depth of several vectors. */
        int32_t stride = usual_stride(algorithm);
        conv_case c = {.input = OM_SHAPE(3, 35, (int64_t)13 * stride, (int64_t)14 * stride),
                       .filter = OM_SHAPE(140, 35, 3, 3),
                       .options = {.stride = {stride, stride}, .padding_mode = OM_PAD_SAME}};
        assert_true(check(&c, &(dice){.seed = (uint64_t)(540000 + a)}, in_bf16(algorithm).text));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_algorithm_on_random_shapes),
        cmocka_unit_test(every_algorithm_across_blocks),
        cmocka_unit_test(winograd_with_groups_and_dilation),
        cmocka_unit_test(diagonals_across_blocks),
        cmocka_unit_test(depthwise_7x7),
        cmocka_unit_test(dilated_depthwise),
        cmocka_unit_test(degenerate_shapes),
        cmocka_unit_test(dead_channels_do_not_disturb_live_ones),
        cmocka_unit_test(channels_of_unequal_scale_keep_their_accuracy),
        cmocka_unit_test(a_nan_stays_in_its_own_image),
        cmocka_unit_test(bf16_on_random_shapes),
        cmocka_unit_test(bf16_across_blocks),
        cmocka_unit_test(bf16_winograd),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
