/* Every integer convolution algorithm, at every instruction set, gives the reference's very bytes.
 */
#include "backends/conv_cases.h"
#include "backends/cpu/int8/conv_plan.h"
#include "ops/headroom.h"
#include "runtime/function.h"

#include <inttypes.h>

typedef enum weights {
    ANY,
    EXTREME,
    ALL_LOWEST,
    FULL_HEADROOM,
    NEAR_HEADROOM,
    WEIGHT_KINDS
} weights;
typedef enum ending { BYTES, RELU, RELU6, SWISH, FLOATS, OVERFLOWING, ENDINGS } ending;

typedef struct integer_case {
    om_shape input, filter;
    om_conv2d_options options;
    weights weights;
    ending ending;
    bool residual;
    dice data;
} integer_case;

/* Halves fill a sum of four to the brim; one more than that must not take the short sums. */
static int8_t draw_weight(dice *d, weights kind, int64_t channel, int64_t place) {
    int sign = channel % 2 ? -1 : 1;
    int brim = place % OM_HEADROOM_RUN < 4 ? OM_HEADROOM / 2 : 0;
    brim = channel % 4 < 2 ? brim : OM_HEADROOM / 4;
    return (int8_t)(kind == ANY          ? roll(d, -128, 127)
                    : kind == EXTREME    ? roll(d, 0, 1) * 255 - 128
                    : kind == ALL_LOWEST ? -128
                    : channel % 5 == 4   ? roll(d, -32, 32)
                                         : sign * (brim + (kind == NEAR_HEADROOM && place == 1)));
}

static om_tensor *new_bytes(const om_shape *shape, om_dtype dtype, om_layout layout) {
    om_tensor *tensor = NULL;
    assert_ok(om_tensor_new_typed(shape, dtype, layout, &tensor));
    return tensor;
}

static om_value *keep(om_context *ctx, om_tensor *tensor) {
    om_value *value = om_constant(ctx, tensor);
    om_tensor_release(tensor);
    return value;
}

static om_value *draw_filter(om_context *ctx, dice *d, const integer_case *c) {
    om_tensor *filter = new_bytes(&c->filter, OM_I8, OM_NCHW);
    int64_t inputs = c->filter.dims[1];
    int64_t taps = om_shape_product(&c->filter, 2, c->filter.rank);
    for (int64_t i = 0; i < om_shape_count(&c->filter); i++) {
        int64_t place = i % taps * inputs + i / taps % inputs;
        ((int8_t *)filter->data)[i] = draw_weight(d, c->weights, i / taps / inputs, place);
    }
    return keep(ctx, filter);
}

/* Bright images drive sums to their limits. */
static om_tensor *draw_bytes(dice *d, const om_shape *shape, om_layout layout) {
    om_tensor *tensor = new_bytes(shape, OM_U8, layout);
    int kind = roll(d, 0, 3);
    for (int64_t i = 0; i < om_shape_count(shape); i++) {
        ((uint8_t *)tensor->data)[i] = (uint8_t)(kind == 0   ? 255
                                                 : kind == 1 ? roll(d, 0, 1) * 255
                                                             : roll(d, 0, 255));
    }
    return tensor;
}

static om_value *draw_zero_point(om_context *ctx, dice *d) {
    om_tensor *zero = new_bytes(&(om_shape){0}, OM_U8, OM_NCHW);
    *(uint8_t *)zero->data = (uint8_t)om_max(0, om_min(255, roll(d, -60, 300)));
    return keep(ctx, zero);
}

static om_value *number(om_context *ctx, float value) {
    om_tensor *tensor = zero_tensor((om_shape){0}, OM_NCHW);
    *floats(tensor) = value;
    return keep(ctx, tensor);
}

static void trace(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    const integer_case *c = user;
    dice d = c->data;
    om_shape channels = OM_SHAPE(c->filter.dims[0]);
    float depth = (float)om_max(1, om_shape_product(&c->filter, 1, c->filter.rank));
    float unit = 4e-4F / (c->weights <= EXTREME ? sqrtf(depth) : depth);
    om_value *x = om_dequantize(ctx, in[0], number(ctx, 1), draw_zero_point(ctx, &d), 0);
    om_value *filter = draw_filter(ctx, &d, c);
    om_value *scales = random_constant(ctx, &d, channels, unit / 2, unit);
    om_value *w = om_dequantize(ctx, filter, scales, NULL, 0);
    om_value *bias = random_constant(ctx, &d, channels, -1, 1);
    om_value *y =
        c->input.rank == 2 ? om_dense(ctx, x, w, bias) : om_conv2d(ctx, x, w, bias, &c->options);
    if (y && c->residual) {
        om_value *bytes = keep(ctx, draw_bytes(&d, &y->shape, OM_NCHW));
        y = om_add(ctx, y,
                   om_dequantize(ctx, bytes, number(ctx, 0.01F), draw_zero_point(ctx, &d), 0));
    }
    y = c->ending == RELU    ? om_relu(ctx, y)
        : c->ending == RELU6 ? om_relu6(ctx, y)
        : c->ending == SWISH ? om_hard_swish(ctx, y)
                             : y;
    om_value *scale = number(ctx, c->ending == OVERFLOWING ? 1e-12F : 0.05F);
    *out = c->ending == FLOATS ? y : om_quantize(ctx, y, scale, draw_zero_point(ctx, &d), 0);
}

static void draw_axis(dice *d, const om_qconv_algorithm *algorithm, int axis, integer_case *c) {
    om_conv2d_options *o = &c->options;
    int64_t size = c->filter.dims[2];
    bool winograd = algorithm == &om_qconv_winograd;
    o->stride[axis] = winograd ? 1 : roll(d, 0, 2);
    if (!winograd && algorithm != &om_qconv_quads && roll(d, 0, 3) == 0) {
        size = roll(d, 1, 7);
        o->stride[axis] = roll(d, 1, 3);
        o->dilation[axis] = roll(d, 1, 3);
    }
    bool pads = size > 1 || roll(d, 0, 3) == 0;
    o->padding[axis] = pads ? roll(d, 0, 3) : 0;
    o->padding[axis + 2] = pads ? roll(d, 0, 3) : 0;
    int64_t reach = (size - 1) * om_max(1, o->dilation[axis]) + 1;
    bool long_side = (winograd || c->filter.dims[1] == 1 ||
                      (algorithm == &om_qconv_tiles && c->filter.dims[1] < 60)) &&
                     axis == (int)(d->seed % 3);
    c->filter.dims[2 + axis] = size;
    c->input.dims[2 + axis] =
        om_max(1, reach - o->padding[axis] - o->padding[axis + 2]) + roll(d, 0, long_side ? 40 : 7);
}

static integer_case draw_integer_case(dice *d, const om_qconv_algorithm *algorithm) {
    integer_case c = {.options = *OM_CONV2D(.groups = 1), .data = {.seed = d->seed + 1000}};
    c.weights = (weights)roll(d, 0, WEIGHT_KINDS - 1);
    c.weights = algorithm == &om_qconv_bytes && d->seed % 2 ? FULL_HEADROOM : c.weights;
    c.ending = (ending)roll(d, 0, ENDINGS - 1);
    c.residual = roll(d, 0, 1);
    /* After a residual, a swish is a float step of its own, whose last bit may differ. */
    c.ending = c.residual && c.ending == SWISH && algorithm != &om_qconv_quads ? FLOATS : c.ending;
    int64_t in = roll(d, 0, 1) ? roll(d, 1, 20) : 8 * roll(d, 1, 3);
    int64_t out = roll(d, 1, 80);
    int64_t side = 1 + 2 * roll(d, 0, 1);
    if (algorithm == &om_qconv_depthwise) {
        c.options.groups = roll(d, 1, 100);
        in = out = 1;
        side += 2;
    } else if (algorithm == &om_qconv_quads) {
        c.options.groups = roll(d, 24, 170);
        c.residual = false;
        in = out = 1;
        side += 2;
    } else if (algorithm == &om_qconv_winograd) {
        in = (int64_t)4 * roll(d, 2, 12);
        side = 3;
    } else if (algorithm == &om_qconv_tiles && d->seed % 3 == 0) {
        in = roll(d, 60, 140);
        out = roll(d, 60, 140);
    } else if (roll(d, 0, 3) == 0) {
        c.options.groups = roll(d, 2, 6);
        out = roll(d, 0, 1) ? roll(d, 1, 4) : roll(d, 5, 20);
    } else if (roll(d, 0, 7) == 0) {
        c.input = OM_SHAPE(roll(d, 1, 9), 9 * in);
        c.filter = OM_SHAPE(out, 9 * in);
        return c;
    }
    c.input = OM_SHAPE(roll(d, 1, 2), in * c.options.groups, 0, 0);
    c.filter = OM_SHAPE(out * c.options.groups, in, side, side);
    draw_axis(d, algorithm, 0, &c);
    draw_axis(d, algorithm, 1, &c);
    return c;
}

static bool ran(const om_plan *plan, const char *algorithm) {
    bool found = false;
    for (int i = 0; i < plan->graph.node_count; i++) {
        found = found || (plan->steps[i].node->op == &om_op_qconv &&
                          strstr(plan->steps[i].kernel, algorithm));
    }
    return found;
}

/* Adds one to runs[i] if instruction set i took the algorithm. */
static void compare(integer_case *c, const om_qconv_algorithm *algorithm, dice *d, int *runs) {
    om_tensor *input = draw_bytes(d, &c->input, c->input.rank == 4 ? OM_NHWC : OM_NCHW);
    om_tensor *expected = NULL;
    om_function *function = NULL;
    assert_ok(om_function_create(trace, c, 1, 1, OM_DEVICE(.device = "reference"), &function));
    assert_ok(om_function_run(function, &input, &expected));
    om_function_destroy(function);
    om_tensor *got = new_bytes(&expected->shape, expected->dtype, OM_NCHW);
    for (int i = 0; int8_under_test(i); i++) {
        om_cpu_settings settings = {.kernels = om_cpu_available(0)->kernels,
                                    .algorithm = algorithm->name,
                                    .int8 = int8_under_test(i)};
        function = cpu_function(&(comparison){.trace = trace, .user = c, .input_count = 1},
                                &settings, roll(d, 1, 4));
        om_lease lease;
        assert_ok(om_function_lease(function, &input, &got, &lease));
        memset(lease.memory, 0xff, lease.plan->workspace_bytes);
        assert_ok(om_lease_run(&lease, &input, &got, NULL));
        runs[i] += ran(lease.plan, algorithm->name);
        om_plan_cache_return(&function->plans, &lease);
        om_function_destroy(function);
        if (memcmp(expected->data, got->data, om_tensor_bytes(got)) != 0) {
            fail_msg("seed %" PRIu64 ", %s, %s, filter %s", d->seed, settings.int8->isa,
                     algorithm->name, om_shape_format(&c->filter).text);
        }
    }
    if (is_gpus_turn() && window_suits_gpu(&c->options)) {
        run_on_gpu(trace, c, 1, &input, OM_PRECISION_DEFAULT, got);
        if (memcmp(expected->data, got->data, om_tensor_bytes(got)) != 0) {
            fail_msg("seed %" PRIu64 ", GPU, filter %s", d->seed, om_shape_format(&c->filter).text);
        }
    }
    om_tensor_release(input);
    om_tensor_release(expected);
    om_tensor_release(got);
}

enum { MOST_INSTRUCTION_SETS = 8, SEEDS = 60 };

static void random_shapes(void **state) {
    (void)state;
    for (int a = 0; om_qconv_algorithm_at(a); a++) {
        int runs[MOST_INSTRUCTION_SETS] = {0};
        for (uint64_t seed = 0; seed < SEEDS; seed++) {
            dice d = {.seed = 100 * (uint64_t)a + seed};
            integer_case c = draw_integer_case(&d, om_qconv_algorithm_at(a));
            compare(&c, om_qconv_algorithm_at(a), &d, runs);
        }
        for (int i = 0; int8_under_test(i); i++) {
            const om_qconv_kernels *kernels = &int8_under_test(i)->conv;
            bool exists = (om_qconv_algorithm_at(a) != &om_qconv_pairs || kernels->pair_product) &&
                          (om_qconv_algorithm_at(a) != &om_qconv_quads || kernels->quads_lines) &&
                          (om_qconv_algorithm_at(a) != &om_qconv_tiles || kernels->tile_product);
            assert_in_range(runs[i], exists ? SEEDS / 4 : 0, SEEDS);
        }
    }
}

static void degenerate_shapes(void **state) {
    (void)state;
    for (size_t i = 0; degenerate_case(i); i++) {
        for (int a = 0; om_qconv_algorithm_at(a); a++) {
            const conv_case *shapes = degenerate_case(i);
            integer_case c = {shapes->input, shapes->filter, shapes->options,
                              .weights = FULL_HEADROOM};
            c.options.size = sizeof c.options;
            compare(&c, om_qconv_algorithm_at(a), &(dice){.seed = i},
                    (int[MOST_INSTRUCTION_SETS]){0});
        }
    }
}

/* With every weight at -128, 112 channels are just within Winograd's range, and 116 past it. */
static void winograd_at_its_limit(void **state) {
    (void)state;
    int runs[2][MOST_INSTRUCTION_SETS] = {0};
    for (uint64_t seed = 0; seed < 24; seed++) {
        for (int64_t past = 0; past < 2; past++) {
            integer_case c = {OM_SHAPE(1, 112 + 4 * past, 6, 6),
                              OM_SHAPE(2, 112 + 4 * past, 3, 3),
                              *OM_CONV2D(.groups = 1),
                              .weights = ALL_LOWEST,
                              .ending = FLOATS,
                              .data = {.seed = seed}};
            compare(&c, &om_qconv_winograd, &(dice){.seed = seed}, runs[past]);
        }
    }
    assert_int_equal(runs[0][0], 24);
    assert_in_range(runs[1][0], 1, 23);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_shapes),
        cmocka_unit_test(degenerate_shapes),
        cmocka_unit_test(winograd_at_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
