/* Every algorithm for convolution's two gradients, at every instruction set, against the reference.
 */
#include "backends/conv_cases.h"
#include "core/arithmetic.h"

static void trace_input_grad(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    const conv_case *c = user;
    dice d = c->data;
    om_value *w = c->filter_is_input ? in[1] : random_constant(ctx, &d, c->filter, -1, 1);
    om_value *dx = om_conv2d_input_grad(ctx, in[0], w, c->input.dims, &c->options);
    if (c->residual) {
        /* One that is computed can be overwritten in the arena. */
        om_value *residual = random_constant(ctx, &d, c->input, -1, 1);
        dx = om_add(ctx, c->relu ? om_relu(ctx, residual) : residual, dx);
        dx = om_max_pool2d(ctx, dx, OM_POOL2D(.window = {1, 1}));
    }
    out[0] = dx;
}

/* The sum for two pairs of an input and a result's gradient. */
static om_value *sum_filter_grads(om_context *ctx, const conv_case *c, om_value *const *pairs) {
    om_value *first = om_conv2d_filter_grad(ctx, pairs[0], pairs[1], c->filter.dims, &c->options);
    return om_add(ctx, first,
                  om_conv2d_filter_grad(ctx, pairs[2], pairs[3], c->filter.dims, &c->options));
}

static void trace_filter_grad(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    const conv_case *c = user;
    if (c->residual) {
        out[0] = sum_filter_grads(
            ctx, c, (om_value *[]){in[1], in[0], om_relu(ctx, in[1]), om_mul(ctx, in[0], in[0])});
    } else {
        out[0] = om_conv2d_filter_grad(ctx, in[1], in[0], c->filter.dims, &c->options);
    }
}

/* The same behind a pair that adds nothing, whose input is huge in every channel. */
static void trace_behind_a_huge_pair(om_context *ctx, om_value *const *in, om_value **out,
                                     void *user) {
    om_value *x = om_add(ctx, in[1], om_scalar(ctx, OM_F32, 1e8));
    om_value *dy = om_mul(ctx, in[0], om_scalar(ctx, OM_F32, 0));
    out[0] = sum_filter_grads(ctx, user, (om_value *[]){x, dy, in[1], in[0]});
}

static om_shape result_shape(const conv_case *c) {
    const om_conv2d_options *o = &c->options;
    om_window_request request = {&c->filter.dims[2], o->stride, o->dilation, o->padding,
                                 o->padding_mode};
    om_window window;
    om_shape shape;
    assert_ok(om_window_resolve(&request, &c->input, &window));
    assert_ok(om_window_output(&window, OM_POOL_FLOOR, &c->input, &shape));
    shape.dims[OM_C] = c->filter.dims[0];
    return shape;
}

/* Returns whether the algorithm ran at every instruction set. */
static bool check(om_trace_fn *trace, conv_case c, dice *d, const char *algorithm) {
    c.options.size = sizeof c.options;
    c.data = (dice){.seed = om_random_bits(d->seed, 1000)};
    c.residual = roll(d, 0, 1);
    c.relu = roll(d, 0, 1);
    c.filter_is_input = roll(d, 0, 2);
    comparison test = {
        trace, &c, {0}, 2, rounds_sums(algorithm) ? BF16_SUMS_TOLERANCE : tolerance, algorithm};
    test.inputs[0] = random_tensor(d, result_shape(&c), (om_layout)roll(d, 0, 1), -1, 1);
    test.inputs[1] = random_tensor(d, trace == trace_input_grad ? c.filter : c.input,
                                   (om_layout)roll(d, 0, 1), -1, 1);
    thin_for(algorithm, d, test.inputs[trace != trace_input_grad]);
    int forced = compare_on_devices(&test, d, window_suits_gpu(&c.options));
    om_tensor_release(test.inputs[0]);
    om_tensor_release(test.inputs[1]);
    return forced == (strstr(algorithm, "bf16") ? 1 : instruction_set_count(algorithm));
}

static bool serves(const om_conv_algorithm *algorithm, om_trace_fn *trace) {
    if (trace == trace_input_grad) {
        return usual_stride(algorithm) == 1 || needs_spread(algorithm);
    }
    return !needs_spread(algorithm) && algorithm->plan != om_plan_sparse &&
           algorithm->plan != om_plan_diagonals;
}

/* The input gradient's columns are the forward op's input channels. */
static void swap_channels(conv_case *c) {
    int64_t groups = om_max(1, c->options.groups);
    int64_t filters = c->filter.dims[0];
    c->filter.dims[0] = c->input.dims[OM_C];
    c->filter.dims[1] = filters / groups;
    c->input.dims[OM_C] = filters;
}

/* With channels that halve into whole bands. */
static void make_pointwise(conv_case *c) {
    int64_t groups = om_max(1, c->options.groups);
    c->filter = OM_SHAPE(om_round_up(c->filter.dims[0], 32 * groups),
                         om_round_up(c->filter.dims[1], 32), 1, 1);
    c->input.dims[OM_C] = groups * c->filter.dims[1];
    memset(c->options.padding, 0, sizeof c->options.padding);
}

static void on_random_shapes(om_trace_fn *trace) {
    enum { CASES = 30 };
    for (int a = 0; om_conv_algorithm_at(a); a++) {
        const om_conv_algorithm *algorithm = om_conv_algorithm_at(a);
        int ran_everywhere = 0;
        for (int i = 0; serves(algorithm, trace) && i < CASES; i++) {
            dice d = {.seed = (uint64_t)(1000 * a + i)};
            conv_case c = draw_case(&d, algorithm);
            if (trace == trace_input_grad || (algorithm->plan != om_plan_stem && roll(&d, 0, 1))) {
                swap_channels(&c);
            }
            if (trace == trace_input_grad &&
                (algorithm->plan == om_plan_direct || algorithm->plan == om_plan_diagonals)) {
                c.options.stride[0] = c.options.stride[1] = 1;
            }
            if (trace == trace_filter_grad && algorithm->strassen) {
                make_pointwise(&c);
            }
            for (int axis = 0; algorithm->form && needs_spread(algorithm) && axis < 2; axis++) {
                c.options.padding[axis] |= c.options.padding_mode == OM_PAD_EXPLICIT;
            }
            ran_everywhere += check(trace, c, &d, algorithm->name);
        }
        assert_true(!serves(algorithm, trace) || ran_everywhere >= CASES / 4);
    }
}

static void input_gradients_on_random_shapes(void **state) {
    (void)state;
    on_random_shapes(trace_input_grad);
}

static void filter_gradients_on_random_shapes(void **state) {
    (void)state;
    on_random_shapes(trace_filter_grad);
}

/* Each size is images, height and width of the result, channels in, channels out, and the window.
 */
static void across_blocks(om_trace_fn *trace, const int64_t *size) {
    for (int a = 0; om_conv_algorithm_at(a); a++) {
        const om_conv_algorithm *algorithm = om_conv_algorithm_at(a);
        bool depthwise = algorithm->plan == om_plan_depthwise;
        bool halves = trace == trace_filter_grad && algorithm->strassen;
        if (!serves(algorithm, trace) || (algorithm->form && size[5] != 3) ||
            (halves && size[5] != 1) || (algorithm->plan == om_plan_stem && size[5] != 7) ||
            algorithm->plan == om_plan_diagonals) {
            continue;
        }
        int32_t stride = usual_stride(algorithm);
        int32_t pad = (int32_t)size[5] / 2;
        conv_case c = {
            .input = OM_SHAPE(size[0], size[3], size[1] * stride, size[2] * stride),
            .filter = OM_SHAPE(size[depthwise ? 3 : 4], depthwise ? 1 : size[3], size[5], size[5]),
            .options = {.stride = {stride, stride},
                        .padding = {pad, pad, pad, pad},
                        .groups = depthwise ? (int32_t)size[3] : 1}};
        dice d = {.seed = (uint64_t)(100000 + a + 100 * size[1] * size[2])};
        assert_true(check(trace, c, &d, algorithm->name));
    }
}

/* Past one band or block of rows, one block of columns, and one chunk of depth. */
static void input_gradients_across_blocks(void **state) {
    (void)state;
    static const int64_t sizes[][6] = {
        {1, 19, 9, 128, 2, 3}, {1, 2, 120, 128, 2, 1}, {5, 6, 4, 128, 2, 1},
        {3, 7, 7, 128, 4, 1},  {1, 3, 2, 640, 2, 3},   {1, 1, 2, 128, 2200, 1},
    };
    for (size_t i = 0; i < OM_COUNT(sizes); i++) {
        across_blocks(trace_input_grad, sizes[i]);
    }
}

/* Past one chunk, one part, and one block of each kind of channel. */
static void filter_gradients_across_blocks(void **state) {
    (void)state;
    static const int64_t sizes[][6] = {
        {7, 27, 30, 3, 5, 3},   {2, 10, 70, 2, 20, 7},  {5, 13, 15, 32, 64, 1},
        {1, 2, 3, 200, 180, 3}, {1, 1, 3, 800, 832, 1},
    };
    for (size_t i = 0; i < OM_COUNT(sizes); i++) {
        across_blocks(trace_filter_grad, sizes[i]);
    }
}

enum { IMAGES = 7, SIDE = 11, PIXELS = SIDE * SIDE };

/* Each channel has its own scale. Some are dead, and some come alive or grow in a later image. */
static om_tensor *uneven_channels(dice *d, int64_t channels, double *norms) {
    om_tensor *tensor = random_tensor(d, OM_SHAPE(IMAGES, channels, SIDE, SIDE), OM_NCHW, -1, 1);
    for (int64_t c = 0; c < channels; c++) {
        float scales[2];
        for (int i = 0; i < 2; i++) {
            scales[i] = roll(d, 0, 3) ? powf(10, (float)roll(d, -4, 4)) : 0;
        }
        int64_t change = roll(d, 0, IMAGES + IMAGES);
        double squares = 0;
        for (int64_t image = 0; image < IMAGES; image++) {
            float *plane = floats(tensor) + (image * channels + c) * PIXELS;
            for (int i = 0; i < PIXELS; i++) {
                plane[i] *= scales[image >= change];
                squares += (double)plane[i] * plane[i];
            }
        }
        norms[c] = sqrt(squares);
    }
    return tensor;
}

/* So a dead channel's gradient is exactly zero, which matters to optimizers that normalize it. */
static void check_error_by_channels(om_trace_fn *trace) {
    enum { IN = 32, OUT = 64 };
    for (int a = 0; om_conv_algorithm_at(a); a++) {
        const om_conv_algorithm *algorithm = om_conv_algorithm_at(a);
        if (!serves(algorithm, trace_filter_grad) || usual_stride(algorithm) > 1) {
            continue;
        }
        dice d = {.seed = 400000 + (uint64_t)a};
        int64_t side = algorithm->form ? 3 : 1;
        conv_case c = {.filter = OM_SHAPE(OUT, IN, side, side),
                       .options = *OM_CONV2D(.padding_mode = OM_PAD_SAME)};
        double norms[OUT + IN];
        comparison test = {trace, &c, {0}, 2, 0, NULL};
        test.inputs[0] = uneven_channels(&d, OUT, norms);
        test.inputs[1] = uneven_channels(&d, IN, norms + OUT);
        om_function *function = NULL;
        om_tensor *expected = NULL;
        assert_ok(
            om_function_create(test.trace, &c, 2, 1, OM_DEVICE(.device = "reference"), &function));
        assert_ok(om_function_run(function, test.inputs, &expected));
        om_function_destroy(function);
        for (int isa = 0; kernels_under_test(isa); isa++) {
            om_cpu_settings settings = {.kernels = kernels_under_test(isa),
                                        .algorithm = algorithm->name};
            function = cpu_function(&test, &settings, roll(&d, 1, 2));
            om_tensor *got = NULL;
            assert_ok(om_function_run(function, test.inputs, &got));
            for (int64_t i = 0; i < om_shape_count(&c.filter); i++) {
                int64_t pair = i / (side * side);
                double bound = 1e-5 * norms[pair / IN] * norms[OUT + pair % IN];
                assert_true(fabs((double)floats(got)[i] - floats(expected)[i]) <= bound);
            }
            om_function_destroy(function);
            om_tensor_release(got);
        }
        om_tensor_release(expected);
        om_tensor_release(test.inputs[0]);
        om_tensor_release(test.inputs[1]);
    }
}

static void a_filter_gradients_error_follows_its_own_channels(void **state) {
    (void)state;
    check_error_by_channels(trace_filter_grad);
    check_error_by_channels(trace_behind_a_huge_pair);
}

static void degenerate_shapes(void **state) {
    (void)state;
    for (size_t i = 0; degenerate_case(i); i++) {
        for (int a = 0; om_conv_algorithm_at(a); a++) {
            dice d = {.seed = 200000 + 100 * i + (uint64_t)a};
            check(trace_input_grad, *degenerate_case(i), &d, om_conv_algorithm_at(a)->name);
            check(trace_filter_grad, *degenerate_case(i), &d, om_conv_algorithm_at(a)->name);
        }
    }
}

static void trace_dense(om_context *ctx, om_value *const *in, om_value **out, void *wanted) {
    om_tape *tape = om_tape_open(ctx, 1, &in[*(int *)wanted], NULL);
    om_value *y = om_dense(ctx, in[0], in[1], NULL);
    om_vjp(ctx, tape, 1, 1, &y, &in[2], out);
}

static void check_dense(const char *algorithm) {
    for (int seed = 0; seed < 20; seed++) {
        dice d = {.seed = 300000 + (uint64_t)seed};
        int64_t rows = roll(&d, 0, 40);
        int64_t in = roll(&d, 1, 140);
        int64_t out = roll(&d, 1, 140);
        const om_shape shapes[] = {OM_SHAPE(rows, in), OM_SHAPE(out, in), OM_SHAPE(rows, out)};
        comparison test = {trace_dense, &(int){seed % 2}, {0}, 3, tolerance, algorithm};
        for (int i = 0; i < 3; i++) {
            test.inputs[i] = random_tensor(&d, shapes[i], OM_NCHW, -1, 1);
        }
        compare_with_reference(&test, &d);
        for (int i = 0; i < 3; i++) {
            om_tensor_release(test.inputs[i]);
        }
    }
}

static void the_dense_layers_gradients(void **state) {
    (void)state;
    check_dense(NULL);
}

static bool check_rounded(om_trace_fn *trace, conv_case c, dice *d) {
    bool spreads =
        trace == trace_input_grad && om_max(c.options.stride[0], c.options.stride[1]) > 1;
    return check(trace, c, d, spreads ? "bf16_scatter" : "bf16_direct");
}

static void check_in_bf16(om_trace_fn *trace) {
    enum { CASES = 50 };
    int ran = 0;
    for (int i = 0; i < CASES; i++) {
        dice d = {.seed = 500000 + (uint64_t)i};
        conv_case c = draw_case(&d, om_conv_algorithm_at(0));
        if (i % 2) {
            c.options.stride[0] = c.options.stride[1] = 1;
        }
        ran += check_rounded(trace, c, &d);
    }
    assert_in_range(ran, CASES * 9 / 10, CASES); /* The rest are depthwise. */
    for (size_t i = 0; degenerate_case(i); i++) {
        check_rounded(trace, *degenerate_case(i), &(dice){.seed = 510000 + i});
    }

    /* Past one chunk, part and block of every kind: the input, the filters, the window, the stride.
     */
    static const int64_t sizes[][7] = {
        {7, 3, 27, 29, 5, 3, 1},   {5, 33, 13, 15, 20, 1, 1}, {3, 5, 31, 29, 7, 1, 2},
        {1, 801, 1, 3, 400, 1, 1}, {1, 70, 5, 3, 3, 3, 2},    {1, 65, 3, 3, 1101, 1, 2},
    };
    for (size_t i = 0; i < OM_COUNT(sizes); i++) {
        const int64_t *s = sizes[i];
        conv_case c = {
            .input = OM_SHAPE(s[0], s[1], s[2], s[3]),
            .filter = OM_SHAPE(s[4], s[1], s[5], s[5]),
            .options = {.stride = {(int32_t)s[6], (int32_t)s[6]}, .padding_mode = OM_PAD_SAME}};
        assert_true(check_rounded(trace, c, &(dice){.seed = 520000 + i}));
    }
}

static void both_gradients_in_bf16(void **state) {
    (void)state;
    check_in_bf16(trace_input_grad);
    check_in_bf16(trace_filter_grad);
    check_dense("bf16_direct");
}

/* The last cases pass a chunk of tiles, with an odd number of them. */
static void check_winograd_in_bf16(om_trace_fn *trace, const om_conv_algorithm *algorithm) {
    int32_t stride = usual_stride(algorithm);
    for (int seed = 0; seed < 12; seed++) {
        dice d = {.seed = 530000 + (uint64_t)seed};
        bool large = seed >= 10;
        int64_t in = roll(&d, 1, large ? 20 : 70);
        conv_case c = {.input = OM_SHAPE(large ? 5 : roll(&d, 1, 2), in,
                                         (int64_t)stride * (large ? 19 : roll(&d, 2, 9)),
                                         (int64_t)stride * (large ? 27 : roll(&d, 2, 9))),
                       .filter = OM_SHAPE(roll(&d, 1, large ? 20 : 70), in, 3, 3),
                       .options = {.stride = {stride, stride}, .padding = {1, 1, 1, 1}}};
        assert_true(check(trace, c, &d, in_bf16(algorithm).text));
    }
}

static void both_gradients_by_winograd_in_bf16(void **state) {
    (void)state;
    const om_bf16_kernels *kernels = bf16_under_test(false).bf16;
    for (int a = 0; om_conv_algorithm_at(a); a++) {
        const om_conv_algorithm *algorithm = om_conv_algorithm_at(a);
        if (algorithm->form && kernels->winograd_input[algorithm->form->kind] &&
            serves(algorithm, trace_input_grad)) {
            check_winograd_in_bf16(trace_input_grad, algorithm);
        }
        if (algorithm->form && kernels->paired_input[algorithm->form->kind]) {
            check_winograd_in_bf16(trace_filter_grad, algorithm);
        }
    }
}

static void expect_refusal(const om_shape *dy_shape, const int64_t *input_dims, const char *words) {
    om_context *ctx = NULL;
    assert_ok(om_context_create(NULL, &ctx));
    dice d = {.seed = 1};
    om_value *dy = random_constant(ctx, &d, *dy_shape, -1, 1);
    om_value *w = random_constant(ctx, &d, OM_SHAPE(4, 3, 3, 3), -1, 1);
    assert_null(om_conv2d_input_grad(ctx, dy, w, input_dims, NULL));
    assert_fails(om_context_status(ctx), OM_ERROR_ARGUMENT, words);
    assert_non_null(strstr(om_context_error(ctx), "conv2d_input_grad"));
    om_context_destroy(ctx);
}

static void mismatched_shapes_are_refused(void **state) {
    (void)state;
    const om_shape dy = OM_SHAPE(1, 4, 5, 5);
    expect_refusal(&dy, (int64_t[]){1, 3, 8, 7}, "[1, 4, 5, 5], but the input [1, 3, 8, 7]");
    expect_refusal(&dy, (int64_t[]){1, 2, 7, 7}, "has 2 channels");
    expect_refusal(&dy, (int64_t[]){1, 3, -7, 7}, "negative");
    expect_refusal(&dy, NULL, "NULL");
    expect_refusal(&OM_SHAPE(4, 5), (int64_t[]){1, 3, 7, 7}, "the gradient is [4, 5]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(input_gradients_on_random_shapes),
        cmocka_unit_test(filter_gradients_on_random_shapes),
        cmocka_unit_test(input_gradients_across_blocks),
        cmocka_unit_test(filter_gradients_across_blocks),
        cmocka_unit_test(a_filter_gradients_error_follows_its_own_channels),
        cmocka_unit_test(degenerate_shapes),
        cmocka_unit_test(the_dense_layers_gradients),
        cmocka_unit_test(both_gradients_in_bf16),
        cmocka_unit_test(both_gradients_by_winograd_in_bf16),
        cmocka_unit_test(mismatched_shapes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
