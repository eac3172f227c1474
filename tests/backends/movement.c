/* The ops that move elements, and matrix products: each step at every instruction set, exact
 * integers, and bad input. */
#include "backends/compare.h"
#include "backends/derive.h"
#include "core/arithmetic.h"
#include "runtime/function.h"

enum { CASES = 150, MOST_PARTS = 70 };

/* Applies an op to x, with arguments drawn from d. */
typedef om_value *drawn_op(om_context *ctx, dice *d, om_value *x);

typedef struct drawn_case {
    drawn_op *op;
    derivative which;
    dice d;
} drawn_case;

static void trace_case(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    drawn_case c = *(drawn_case *)user;
    om_tape *tape = c.which == VALUE ? NULL : om_tape_open(ctx, 1, in, NULL);
    om_value *y = c.op(ctx, &c.d, in[0]);
    out[0] = derive(ctx, &c.d, c.which, tape, in[0], y);
}

static om_layout draw_layout(dice *d, const om_shape *shape) {
    return shape->rank == 4 ? (om_layout)roll(d, 0, 1) : OM_NCHW;
}

static void check(drawn_op *op, dice *d, om_shape shape, double tolerance) {
    om_tensor *x = random_tensor(d, shape, draw_layout(d, &shape), -1, 1);
    for (derivative which = VALUE; which < DERIVATIVES; which++) {
        drawn_case c = {op, which, {.seed = om_random_bits(d->seed, 1000)}};
        compare_with_reference(&(comparison){trace_case, &c, {x}, 1, tolerance, NULL}, d);
    }
    om_tensor_release(x);
}

/* Half are images. Some are empty, and some have two long axes, for several tasks. */
static om_shape draw_shape(dice *d, int least_rank) {
    om_shape shape = {.rank = roll(d, 0, 1) ? 4 : roll(d, least_rank, OM_MAX_RANK)};
    bool large = roll(d, 0, 14) == 0;
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = roll(d, 1, large || shape.rank > 4 ? 2 : 5);
    }
    for (int i = 0; shape.rank > 0 && i <= large; i++) {
        int axis = roll(d, 0, shape.rank - 1);
        shape.dims[axis] = roll(d, 0, 11) == 0 ? 0 : large ? roll(d, 60, 90) : roll(d, 1, 40);
    }
    return shape;
}

static void check_shapes(drawn_op *op, int least_rank, double tolerance) {
    for (uint64_t seed = 0; seed < CASES; seed++) {
        dice d = {.seed = seed};
        check(op, &d, draw_shape(&d, least_rank), tolerance);
    }
}

static int draw_axis(dice *d, const om_value *x) {
    return roll(d, -x->shape.rank, x->shape.rank - 1);
}

static om_value *flatten(om_context *ctx, dice *d, om_value *x) {
    (void)d;
    return om_reshape(ctx, x, 1, (int64_t[]){-1});
}

static om_value *permute(om_context *ctx, dice *d, om_value *x) {
    int axes[OM_MAX_RANK] = {0};
    for (int i = 0; i < x->shape.rank; i++) {
        int other = roll(d, 0, i);
        axes[i] = axes[other];
        axes[other] = roll(d, 0, 1) ? i : i - x->shape.rank;
    }
    return om_transpose(ctx, x, x->shape.rank, axes);
}

static om_value *slice_along(om_context *ctx, dice *d, om_value *x, int axis) {
    int64_t length = x->shape.dims[axis < 0 ? axis + x->shape.rank : axis];
    int64_t low = roll(d, 0, 2) ? roll(d, 0, length / 2) : INT64_MIN;
    int64_t high = roll(d, 0, 2) ? roll(d, -length / 2 - 1, length + 1) : INT64_MAX;
    int64_t step = roll(d, 0, 1) ? 1 : roll(d, 1, 4);
    return roll(d, 0, 2) ? om_slice(ctx, x, axis, low, high, step)
                         : om_slice(ctx, x, axis, high, low, -step);
}

static om_value *slice(om_context *ctx, dice *d, om_value *x) {
    return slice_along(ctx, d, x, draw_axis(d, x));
}

static om_value *concat(om_context *ctx, dice *d, om_value *x) {
    int axis = draw_axis(d, x);
    int count = roll(d, 1, om_shape_count(&x->shape) < 100 ? MOST_PARTS : 4);
    om_value *parts[MOST_PARTS];
    for (int i = 0; i < count; i++) {
        parts[i] = roll(d, 0, 2) ? slice_along(ctx, d, x, axis) : x;
    }
    return om_concat(ctx, count, parts, axis);
}

static om_value *pad(om_context *ctx, dice *d, om_value *x) {
    om_pad_options options = *OM_PAD(.border = (om_border)roll(d, 0, 2));
    options.value = options.border == OM_BORDER_CONSTANT ? roll(d, -2, 2) : 0;
    for (int i = 0; i < 3 && x->shape.rank > 0; i++) {
        int axis = roll(d, 0, x->shape.rank - 1);
        int64_t length = x->shape.dims[axis];
        int64_t most = options.border == OM_BORDER_CONSTANT  ? 3
                       : options.border == OM_BORDER_REFLECT ? om_max(0, om_min(length - 1, 3))
                                                             : om_min(3 * length, 3);
        options.before[axis] = roll(d, -om_min(length + most, 2), most);
        options.after[axis] = roll(d, om_max(-2, -length - options.before[axis]), most);
    }
    return om_pad(ctx, x, &options);
}

static om_value *resize(om_context *ctx, dice *d, om_value *x) {
    int method = roll(d, 0, 2);
    int64_t height = roll(d, 0, 3) ? roll(d, 0, 14) : x->shape.dims[OM_H];
    int64_t width = roll(d, 0, 3) ? roll(d, 1, 14) : x->shape.dims[OM_W];
    return om_resize2d(ctx, x, height, width,
                       OM_RESIZE2D(.interpolation = method ? OM_BILINEAR : OM_NEAREST,
                                   .align_corners = method == 2));
}

static void reshaping_and_transposing(void **state) {
    (void)state;
    check_shapes(flatten, 0, 0);
    check_shapes(permute, 0, 0);
}

static void slicing_and_joining(void **state) {
    (void)state;
    check_shapes(slice, 1, 0);
    check_shapes(concat, 1, 1e-6); /* A part that is used again gets a sum. */
}

static void padding_and_resizing(void **state) {
    (void)state;
    check_shapes(pad, 0, 1e-6);
    for (uint64_t seed = 0; seed < CASES; seed++) {
        dice d = {.seed = seed};
        om_shape shape = {.rank = 4};
        for (int axis = 0; axis < 4; axis++) {
            shape.dims[axis] = roll(&d, 1, axis == OM_N ? 2 : axis == OM_C && seed % 3 ? 40 : 9);
        }
        shape.dims[OM_N] *= seed % 20 != 0;
        check(resize, &d, shape, 1e-6);
    }
}

/* The other factor has x's batch, or part of it, or more. */
static om_value *multiply(om_context *ctx, dice *d, om_value *x) {
    const om_shape *own = &x->shape;
    bool on_left = roll(d, 0, 1);
    bool large = om_shape_count(own) > 20000;
    om_shape other = {.rank = large ? 2 : roll(d, 2, 5)};
    for (int back = 3; back <= other.rank; back++) {
        int64_t length = back <= own->rank ? own->dims[own->rank - back] : 1;
        length = length == 1 ? (roll(d, 0, 19) + 9) / 10 + roll(d, 0, 1) : length;
        other.dims[other.rank - back] = roll(d, 0, 2) ? length : 1;
    }
    other.dims[other.rank - 1 - on_left] = own->dims[own->rank - 2 + on_left];
    other.dims[other.rank - 2 + on_left] = large ? 7 : roll(d, 0, 3) ? roll(d, 0, 9) : 70;
    om_value *y = random_constant(ctx, d, other, -1, 1);
    return on_left ? om_matmul(ctx, x, y) : om_matmul(ctx, y, x);
}

static void matrix_products(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < CASES; seed++) {
        dice d = {.seed = seed};
        om_shape shape = {.rank = roll(&d, 2, 4)};
        for (int axis = 0; axis < shape.rank; axis++) {
            int64_t most = axis < shape.rank - 2 ? 3 : 20;
            shape.dims[axis] = roll(&d, 0, 24) ? roll(&d, 1, most) : 0;
        }
        check(multiply, &d, shape, 2e-6);
    }
    for (uint64_t seed = 0; seed < 8; seed++) { /* Several blocks of every kind. */
        check(multiply, &(dice){.seed = seed}, seed % 2 ? OM_SHAPE(270, 201) : OM_SHAPE(21, 1100),
              2e-6);
    }
}

static om_context *open_device(const char *device) {
    om_context *ctx = NULL;
    assert_ok(om_context_create(OM_DEVICE(.device = device, .threads = 3), &ctx));
    return ctx;
}

static om_tensor *moved(const char *device, drawn_op *op, dice d, om_tensor *x) {
    om_context *ctx = open_device(device);
    om_value *y = op(ctx, &d, om_variable(ctx, x));
    assert_non_null(y);
    om_tensor *result = NULL;
    assert_ok(om_read(ctx, y, draw_layout(&d, &y->shape), &result));
    om_context_destroy(ctx);
    return result;
}

/* Odd integers past 2^53, whose upper halves are signalling NaNs as floats. */
static int64_t wide_integer(float place) {
    return INT64_C(0x7f80000100000001) + 2 * (int64_t)place;
}

static void integers_follow_floats_exactly(void **state) {
    (void)state;
    drawn_op *const ops[] = {flatten, permute, slice, concat};
    for (uint64_t seed = 0; seed < CASES; seed++) {
        dice d = {.seed = seed};
        om_shape shape = draw_shape(&d, 1);
        om_tensor *places = zero_tensor(shape, draw_layout(&d, &shape));
        om_tensor *integers = NULL;
        assert_ok(om_tensor_new_typed(&shape, OM_I64, places->layout, &integers));
        for (size_t i = 0; i < om_tensor_count(places); i++) {
            floats(places)[i] = (float)i;
            ((int64_t *)integers->data)[i] = wide_integer((float)i);
        }
        drawn_op *op = ops[seed % OM_COUNT(ops)];
        om_tensor *expected = moved("reference", op, d, places);
        for (int device = 0; device < 2; device++) {
            om_tensor *got = moved(device ? "cpu" : "reference", op, d, integers);
            assert_true(got->dtype == OM_I64 && om_shape_equal(&got->shape, &expected->shape));
            for (size_t i = 0; i < om_tensor_count(got); i++) {
                assert_int_equal(((int64_t *)got->data)[i], wide_integer(floats(expected)[i]));
            }
            om_tensor_release(got);
        }
        om_tensor_release(expected);
        om_tensor_release(integers);
        om_tensor_release(places);
    }
}

static void trace_image_ops(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    (void)user;
    om_tape *tape = om_tape_open(ctx, 1, in, NULL);
    om_value *y = om_concat(ctx, 2, (om_value *[]){in[0], om_slice(ctx, in[0], 1, 1, 4, 1)}, 1);
    y = om_pad(ctx, y, OM_PAD(.before = {0, 1, 1, 1}));
    y = om_pad(ctx, y, OM_PAD(.after = {0, 0, 2, 2}, .border = OM_BORDER_REFLECT));
    y = om_resize2d(ctx, y, 11, 4, OM_RESIZE2D(.interpolation = OM_BILINEAR));
    om_vjp(ctx, tape, 1, 1, &y, &y, out);
}

static void images_stay_channels_last(void **state) {
    (void)state;
    om_tensor *x = zero_tensor(OM_SHAPE(2, 5, 6, 7), OM_NHWC);
    om_tensor *y = zero_tensor(x->shape, OM_NHWC);
    om_function *function = NULL;
    assert_ok(om_function_create(trace_image_ops, NULL, 1, 1, NULL, &function));
    om_lease lease;
    assert_ok(om_function_lease(function, &x, &y, &lease));
    assert_true(lease.plan->graph.node_count >= 10);
    for (int i = 0; i < lease.plan->graph.node_count; i++) {
        assert_int_equal(lease.plan->graph.nodes[i]->out->layout, OM_NHWC);
        assert_string_not_equal(lease.plan->graph.nodes[i]->op->name, "relayout");
    }
    om_plan_cache_return(&function->plans, &lease);
    om_function_destroy(function);
    om_tensor_release(x);
    om_tensor_release(y);
}

static void trace_enlarging(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    const int *way = user;
    out[0] = *way < 3 ? om_resize2d(ctx, in[0], 13, 20,
                                    OM_RESIZE2D(.interpolation = *way ? OM_BILINEAR : OM_NEAREST,
                                                .align_corners = *way == 2))
                      : om_pad(ctx, in[0],
                               OM_PAD(.before = {1, 2, 4, -1}, .after = {0, 1, 3, 2},
                                      .border = OM_BORDER_REPLICATE));
}

static void enlarged_results_are_converted_while_small(void **state) {
    (void)state;
    for (int way = 0; way < 4; way++) {
        dice d = {.seed = (uint64_t)way};
        om_tensor *x = random_tensor(&d, OM_SHAPE(2, 5, 3, 7), OM_NHWC, -1, 1);
        for (int draw = 0; draw < 8; draw++) { /* The result's layout is drawn. */
            compare_on_devices(&(comparison){trace_enlarging, &way, {x}, 1, 1e-6, NULL}, &d, true);
        }
        om_function *function = NULL;
        assert_ok(om_function_create(trace_enlarging, &way, 1, 1, NULL, &function));
        om_lease lease;
        assert_ok(om_function_lease(function, &x, NULL, &lease));
        const om_graph *graph = &lease.plan->graph;
        assert_int_equal(graph->node_count, 3);
        assert_string_equal(graph->nodes[1]->op->name, "relayout");
        assert_int_equal(graph->nodes[1]->out->shape.dims[OM_H], 3);
        om_plan_cache_return(&function->plans, &lease);
        om_function_destroy(function);
        om_tensor_release(x);
    }
}

static om_context *refuser;

static om_value *typed_zeros(om_dtype dtype, om_shape shape) {
    om_tensor *tensor = NULL;
    assert_ok(om_tensor_new_typed(&shape, dtype, OM_NCHW, &tensor));
    om_value *value = om_constant(refuser, tensor);
    om_tensor_release(tensor);
    return value;
}

#define ZEROS(...) typed_zeros(OM_F32, OM_SHAPE(__VA_ARGS__))
#define LABELS(...) typed_zeros(OM_I64, OM_SHAPE(__VA_ARGS__))

static void refuses(const om_value *result, const char *words) {
    const char *message = om_context_error(refuser);
    if (result || !message || !strstr(message, words)) {
        fail_msg("\"%s\" lacks \"%s\"", message ? message : "", words);
    }
    om_context_destroy(refuser);
    refuser = open_device("cpu");
}

static void bad_input(void **state) {
    (void)state;
    refuser = open_device("cpu");
    refuses(om_transpose(refuser, ZEROS(2, 3), 1, (int[]){0}),
            "transpose: the input [2, 3] needs a list of 2 axes");
    refuses(om_transpose(refuser, ZEROS(2, 3), 2, NULL), "a list of 2 axes");
    refuses(om_transpose(refuser, ZEROS(2, 3), 2, (int[]){1, -1}), "axis 1 of the input [2, 3] is");
    refuses(om_transpose(refuser, ZEROS(2, 3), 2, (int[]){0, 2}), "has no axis 2");
    refuses(om_slice(refuser, ZEROS(2, 3), -3, 0, 1, 1), "slice: the input [2, 3] has no axis -3");
    refuses(om_slice(refuser, ZEROS(2, 3), 0, 0, 1, 0), "the step is 0");
    refuses(om_slice(refuser, NULL, 0, 0, 1, 1), "NULL");

    refuses(om_concat(refuser, 0, (om_value *[]){NULL}, 0), "concat: at least one");
    refuses(om_concat(refuser, 2, (om_value *[]){ZEROS(2), NULL}, 0), "NULL");
    refuses(om_concat(refuser, 2, (om_value *[]){ZEROS(2, 3), ZEROS(4, 2)}, 0),
            "concat: value 0, f32 [2, 3], and value 1, f32 [4, 2], may differ on axis 0 alone");
    refuses(om_concat(refuser, 2, (om_value *[]){ZEROS(2, 3), ZEROS(2)}, 1), "f32 [2],");
    refuses(om_concat(refuser, 2, (om_value *[]){ZEROS(2), LABELS(2)}, 0), "i64 [2]");
    refuses(om_concat(refuser, 2, (om_value *[]){ZEROS(0, OM_MAX_DIM), ZEROS(0, 1)}, 1), "limit");

    refuses(om_pad(refuser, ZEROS(2, 3), OM_PAD(.after = {0, 0, 1})),
            "pad: the input [2, 3] has no");
    refuses(om_pad(refuser, ZEROS(2, 3), OM_PAD(.before = {2}, .border = OM_BORDER_REFLECT)),
            "axis 0 of the input [2, 3] is too short to reflect by 2 and 0");
    refuses(om_pad(refuser, ZEROS(2), OM_PAD(.before = {INT32_MIN})), "too short to pad");
    refuses(om_pad(refuser, ZEROS(0), OM_PAD(.before = {1}, .border = OM_BORDER_REPLICATE)),
            "pad: the input [0] has nothing to fill axis 0 of [1]");
    refuses(om_pad(refuser, ZEROS(2), OM_PAD(.after = {INT32_MAX})), "limit");
    refuses(om_pad(refuser, ZEROS(2), OM_PAD(.border = OM_BORDER_REFLECT, .value = 1)), "a value");
    refuses(om_pad(refuser, ZEROS(2), OM_PAD(.border = 3)), "unknown border 3");
    refuses(om_pad(refuser, ZEROS(2), OM_PAD(.reserved = 1)), "an option is set");
    refuses(om_pad(refuser, LABELS(2), NULL), "pad: the input i64 [2] is not floating-point");

    refuses(om_resize2d(refuser, ZEROS(2, 3), 1, 1, NULL),
            "resize2d: the input [2, 3] must have 4");
    refuses(om_resize2d(refuser, ZEROS(1, 1, 2, 2), -1, 1, NULL), "negative");
    refuses(om_resize2d(refuser, ZEROS(1, 1, 2, 2), INT64_MAX, 1, NULL), "limit");
    refuses(om_resize2d(refuser, ZEROS(1, 1, 2, 0), 1, 1, NULL), "nothing to fill axis 3");
    refuses(om_resize2d(refuser, LABELS(1, 1, 2, 2), 1, 1, NULL), "resize2d: the input i64");
    refuses(om_resize2d(refuser, ZEROS(1, 1, 2, 2), 1, 1, OM_RESIZE2D(.align_corners = 1)),
            "needs OM_BILINEAR");
    refuses(om_resize2d(refuser, ZEROS(1, 1, 2, 2), 1, 1, OM_RESIZE2D(.interpolation = 2)),
            "unknown interpolation 2");

    refuses(om_matmul(refuser, ZEROS(2, 3), ZEROS(4, 5)), "matmul: [2, 3] and [4, 5] do not");
    refuses(om_matmul(refuser, ZEROS(2, 3), ZEROS(3)), "[2, 3] and [3] must each have 2");
    refuses(om_matmul(refuser, ZEROS(2, 1, 1), ZEROS(3, 1, 1)), "do not broadcast");
    refuses(om_matmul(refuser, ZEROS(2, 3), LABELS(3, 2)), "f32 [2, 3] and i64 [3, 2] differ");
    refuses(om_matmul(refuser, ZEROS(1 << 20, 0), ZEROS(0, 1 << 20)), "limit");
    om_context_destroy(refuser);

    assert_null(om_transpose(NULL, NULL, 0, NULL));
    assert_null(om_slice(NULL, NULL, 0, 0, 1, 1));
    assert_null(om_concat(NULL, 1, NULL, 0));
    assert_null(om_pad(NULL, NULL, NULL));
    assert_null(om_resize2d(NULL, NULL, 1, 1, NULL));
    assert_null(om_matmul(NULL, NULL, NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reshaping_and_transposing),
        cmocka_unit_test(slicing_and_joining),
        cmocka_unit_test(padding_and_resizing),
        cmocka_unit_test(matrix_products),
        cmocka_unit_test(integers_follow_floats_exactly),
        cmocka_unit_test(images_stay_channels_last),
        cmocka_unit_test(enlarged_results_are_converted_while_small),
        cmocka_unit_test(bad_input),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
