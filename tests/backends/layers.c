/* The ops other than convolution, and whole graphs, at every instruction set. */
#include "backends/compare.h"
#include "backends/derive.h"
#include "core/arithmetic.h"
#include "nn/steady_resnet.h"

enum { CASES = 100 };

/* Gives the trace function a copy of the dice, so that every back end sees the same draws. */
static void check(om_trace_fn *trace, dice *d, om_shape shape, float range, double tolerance) {
    dice draws = {.seed = om_random_bits(d->seed, 1000)};
    comparison test = {trace, &draws, {0}, 2, tolerance, NULL};
    for (int i = 0; i < 2; i++) {
        om_layout layout = shape.rank == 4 ? (om_layout)roll(d, 0, 1) : OM_NCHW;
        test.inputs[i] = random_tensor(d, shape, layout, -range, range);
    }
    if (tolerance == 0) { /* Exact ops pass on special values exactly, too. */
        int64_t last = om_shape_count(&shape) - 1;
        floats(test.inputs[0])[roll(d, 0, last)] = NAN;
        floats(test.inputs[0])[roll(d, 0, last)] = -INFINITY;
    }
    compare_with_reference(&test, d);
    om_tensor_release(test.inputs[0]);
    om_tensor_release(test.inputs[1]);
}

static om_shape draw_shape(dice *d, int rank, int64_t least) {
    om_shape shape = {.rank = rank};
    for (int axis = 0; axis < rank; axis++) {
        shape.dims[axis] = axis == OM_N   ? roll(d, 1, 3)
                           : axis == OM_C ? roll(d, 1, 140)
                                          : roll(d, least, least + 6);
    }
    return shape;
}

static om_pool2d_options draw_pool(dice d) {
    om_pool2d_options o = {.size = sizeof o};
    o.padding_mode = (om_padding_mode)(roll(&d, 0, 4) % 3);
    o.rounding = (om_pool_rounding)roll(&d, 0, 2);
    o.count_padding = roll(&d, 0, 1);
    for (int axis = 0; axis < 2; axis++) {
        o.window[axis] = roll(&d, 0, 3);
        o.stride[axis] = roll(&d, 0, 4);
        o.dilation[axis] = o.window[axis] ? roll(&d, 1, 2) : 1;
        o.padding[axis] = o.padding_mode == OM_PAD_EXPLICIT ? roll(&d, 0, 3) : 0;
        o.padding[axis + 2] = o.padding_mode == OM_PAD_EXPLICIT ? roll(&d, 0, 3) : 0;
    }
    return o;
}

static void trace_max_pool(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    om_pool2d_options options = draw_pool(*(dice *)user);
    out[0] = om_max_pool2d(ctx, in[0], &options);
}

static void trace_avg_pool(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    om_pool2d_options options = draw_pool(*(dice *)user);
    out[0] = om_avg_pool2d(ctx, in[0], &options);
}

static void pooling(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < CASES; seed++) {
        dice d = {.seed = seed};
        check(trace_max_pool, &d, draw_shape(&d, 4, 5), 1, 0);
        check(trace_avg_pool, &d, draw_shape(&d, 4, 5), 1, 1e-6);
    }
}

typedef struct pooling_case {
    om_value *(*pool)(om_context *ctx, om_value *x, const om_pool2d_options *options);
    om_pool2d_options options;
    derivative which;
    dice d;
} pooling_case;

static void trace_pool_derivative(om_context *ctx, om_value *const *in, om_value **out,
                                  void *user) {
    pooling_case c = *(pooling_case *)user;
    om_tape *tape = om_tape_open(ctx, 1, in, NULL);
    out[0] = derive(ctx, &c.d, c.which, tape, in[0], c.pool(ctx, in[0], &c.options));
}

/* Few distinct values, so that most windows have a tie. */
static om_tensor *tied_image(dice *d, om_shape shape) {
    om_tensor *x = zero_tensor(shape, (om_layout)roll(d, 0, 1));
    for (int64_t i = 0; i < om_shape_count(&shape); i++) {
        int32_t level = roll(d, 0, 40);
        floats(x)[i] = level == 0 ? NAN : level < 12 ? -INFINITY : (float)(level % 4);
    }
    return x;
}

static void pooling_derivatives(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < CASES; seed++) {
        dice d = {.seed = seed};
        om_pool2d_options options = draw_pool((dice){.seed = om_random_bits(seed, 1000)});
        om_shape shape = OM_SHAPE(seed % 20 ? 1 + seed % 2 : 0, roll(&d, 1, 50), 5, 5);
        shape.dims[OM_H] += roll(&d, 0, options.window[0] ? 50 : 5); /* Several bands. */
        shape.dims[OM_W] += roll(&d, 0, 2);
        shape.dims[OM_H] *= seed % 20 != 1 || options.padding[0] + options.padding[2] < 5;
        om_tensor *x = tied_image(&d, shape);
        pooling_case cases[] = {{om_max_pool2d, options, FORWARD, d},
                                {om_max_pool2d, options, REVERSE, d},
                                {om_avg_pool2d, options, REVERSE, d}};
        for (size_t i = 0; i < OM_COUNT(cases); i++) {
            compare_with_reference(
                &(comparison){trace_pool_derivative, &cases[i], {x}, 1, i ? 1e-6 : 0, NULL}, &d);
        }
        om_tensor_release(x);
    }
}

/* Bands follow the thread count, and the order of each sum must not. */
static void unpooling_ignores_the_thread_count(void **state) {
    (void)state;
    dice d = {.seed = 1};
    om_tensor *x = random_tensor(&d, OM_SHAPE(3, 9, 150, 8), OM_NHWC, -1, 1);
    for (int average = 0; average < 2; average++) {
        pooling_case c = {average ? om_avg_pool2d : om_max_pool2d,
                          *OM_POOL2D(.window = {3, 3}, .stride = {1, 1}), REVERSE, d};
        om_tensor *results[2] = {0};
        for (int i = 0; i < 2; i++) {
            om_function *function = NULL;
            assert_ok(om_function_create(trace_pool_derivative, &c, 1, 1,
                                         OM_DEVICE(.threads = 1 + 3 * i), &function));
            assert_ok(om_function_run(function, &x, &results[i]));
            om_function_destroy(function);
        }
        assert_memory_equal(results[0]->data, results[1]->data, om_tensor_bytes(x));
        om_tensor_release(results[0]);
        om_tensor_release(results[1]);
    }
    om_tensor_release(x);
}

static void trace_exact(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    dice d = *(dice *)user;
    om_value *y = roll(&d, 0, 1) ? om_add(ctx, in[0], in[1]) : in[0];
    y = roll(&d, 0, 1) ? om_relu(ctx, y) : y;
    out[0] = roll(&d, 0, 1) ? om_reshape(ctx, y, 2, (int64_t[]){om_value_dims(y)[0], -1}) : y;
}

static void trace_norm(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    dice d = *(dice *)user;
    om_value *y = random_norm(ctx, &d, in[0]);
    out[0] = roll(&d, 0, 1) ? om_relu(ctx, y) : y;
}

static void trace_softmax(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    dice d = *(dice *)user;
    out[0] = om_softmax(ctx, in[0], roll(&d, -om_value_rank(in[0]), om_value_rank(in[0]) - 1));
}

static void elementwise_and_normalizing(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < CASES; seed++) {
        dice d = {.seed = seed};
        om_shape shape = draw_shape(&d, roll(&d, 2, 5), 1);
        check(trace_exact, &d, shape, 1, 0);
        check(trace_norm, &d, shape, 1, 1e-6);
        check(trace_softmax, &d, shape, seed % 2 ? 3 : 300, 1e-6);
    }
    check(trace_exact, &(dice){.seed = 1}, OM_SHAPE(2, 3, 70, 61), 1, 0);
}

static void trace_dense(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    dice d = *(dice *)user;
    int64_t outputs = roll(&d, 1, 150);
    om_value *w = random_constant(ctx, &d, OM_SHAPE(outputs, om_value_dims(in[0])[1]), -1, 1);
    om_value *bias = roll(&d, 0, 1) ? random_constant(ctx, &d, OM_SHAPE(outputs), -1, 1) : NULL;
    om_value *y = om_dense(ctx, in[0], roll(&d, 0, 3) ? w : in[1], NULL);
    y = om_value_dims(y)[1] == outputs ? om_add(ctx, om_dense(ctx, in[1], w, bias), y) : y;
    out[0] = roll(&d, 0, 1) ? om_relu(ctx, random_norm(ctx, &d, y)) : y;
}

static void dense(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < CASES; seed++) {
        dice d = {.seed = seed};
        int64_t rows = roll(&d, 1, 20);
        check(trace_dense, &d, OM_SHAPE(rows, roll(&d, 1, 200)), 1, 2e-5);
    }
}

/* Values are read many times, late or never: fusion and the arena must respect each use. */
static void trace_tangle(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    enum { NODES = 16 };
    dice d = *(dice *)user;
    int64_t channels = om_value_dims(in[0])[OM_C];
    om_value *values[NODES] = {in[0], in[1]};
    for (int i = 2; i < NODES; i++) {
        om_value *recent = values[roll(&d, i - 2, i - 1)];
        om_value *any = values[roll(&d, 0, i - 1)];
        int32_t choice = roll(&d, 0, 7);
        if (choice < 3) {
            int64_t side = choice ? 1 : 3;
            float range = 1.5F / sqrtf((float)(channels * side * side));
            om_value *w =
                random_constant(ctx, &d, OM_SHAPE(channels, channels, side, side), -range, range);
            values[i] = om_conv2d(ctx, recent, w, NULL, OM_CONV2D(.padding_mode = OM_PAD_SAME));
        } else if (choice < 6) {
            values[i] = om_add(ctx, recent, choice == 3 ? values[i - 1] : any);
        } else {
            values[i] = choice == 6 ? om_relu(ctx, recent) : random_norm(ctx, &d, recent);
        }
    }
    out[0] = values[NODES - 1];
}

static void random_graphs(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < CASES; seed++) {
        dice d = {.seed = seed};
        check(trace_tangle, &d, OM_SHAPE(2, roll(&d, 1, 20), 5, 6), 1, 2e-5);
    }
}

static void trace_resnet(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    out[0] = om_forward(ctx, user, in[0], OM_EVALUATE);
}

static void narrow_resnets(void **state) {
    (void)state;
    for (int variant = 0; variant < 4; variant++) {
        om_resnet_config config = {.input_channels = 3,
                                   .stem_channels = 16,
                                   .depths = {2, 1, 2, 1},
                                   .inner_channels = {16, 24, 32, 32},
                                   .out_channels = {32, 64, 64, 128},
                                   .groups = variant == 3 ? 4 : 1,
                                   .classes = 10,
                                   .bottleneck = variant > 0,
                                   .stride_in_first_conv = variant == 2};
        om_module *net = NULL;
        assert_ok(steady_resnet(&config, &net));
        dice d = {.seed = (uint64_t)variant};
        om_tensor *images = random_tensor(&d, OM_SHAPE(2, 3, 53, 46), OM_NCHW, -2, 2);
        compare_with_reference(&(comparison){trace_resnet, net, {images}, 1, 2e-5, NULL}, &d);
        om_tensor_release(images);
        om_module_destroy(net);
    }
}

int main(void) {
    for (int i = 0; kernels_under_test(i); i++) {
        print_message("instruction set: %s\n", kernels_under_test(i)->isa);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pooling),
        cmocka_unit_test(pooling_derivatives),
        cmocka_unit_test(unpooling_ignores_the_thread_count),
        cmocka_unit_test(elementwise_and_normalizing),
        cmocka_unit_test(dense),
        cmocka_unit_test(random_graphs),
        cmocka_unit_test(narrow_resnets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
