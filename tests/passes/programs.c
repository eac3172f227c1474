/* Random programs, with derivatives and assignments: whatever the passes make of them, every
 * instruction set must give what the reference back end, which fuses nothing, does. */
#include "backends/compare.h"
#include "core/arithmetic.h"
#include "graph/context.h"
#include "runtime/function.h"

#include <inttypes.h>

enum { INPUTS = 4, OUTPUTS = 4, VARIABLES = 2, MOST_OPS = 400 };

typedef struct program {
    uint64_t seed;
    om_shape shape;
    int op_count;
    bool recompute;
    om_tensor *inputs[INPUTS], *variables[VARIABLES], *filter;
} program;

typedef struct author {
    om_context *ctx;
    const program *p;
    dice d;
    om_value *values[MOST_OPS + INPUTS + VARIABLES];
    int count;
} author;

static om_value *pick(author *a) {
    int reach = roll(&a->d, 0, 3) ? (int)om_min(3, a->count) : a->count;
    return a->values[a->count - roll(&a->d, 1, reach)];
}

static om_value *at_full_size(author *a, om_value *x) {
    return om_broadcast(a->ctx, x, a->p->shape.rank, a->p->shape.dims);
}

static om_value *random_reduction(author *a, om_value *x) {
    x = om_value_rank(x) ? x : at_full_size(a, x);
    uint32_t axes = (uint32_t)roll(&a->d, 1, (1 << om_value_rank(x)) - 1);
    if (om_value_rank(x) == 4 && roll(&a->d, 0, 1)) {
        axes = OM_AXIS(0) | OM_AXIS(2) | OM_AXIS(3);
    }
    const om_reduce_options *options = OM_REDUCE(.axes = axes, .keep_dims = 1);
    return roll(&a->d, 0, 2) ? om_mean(a->ctx, x, options) : om_variance(a->ctx, x, options);
}

/* Smooth, and no more than mildly expanding, so that rounding stays small in a long program. */
static om_value *random_op(author *a) {
    om_context *ctx = a->ctx;
    om_value *x = pick(a);
    om_value *y = pick(a);
    om_value *half = om_scalar(ctx, OM_F32, 0.5);
    switch (roll(&a->d, 0, 9)) {
    case 0:
        return om_mul(ctx, om_sub(ctx, x, y), half);
    case 1:
        return om_mul(ctx, om_erf(ctx, x), om_erf(ctx, y));
    case 2:
        return om_mul(ctx, om_add(ctx, om_mul(ctx, x, om_erf(ctx, y)), pick(a)), half);
    case 3:
        return random_reduction(a, x);
    case 4:
        return om_sub(ctx, om_erf(ctx, x), random_reduction(a, x));
    case 5:
        return at_full_size(a, x);
    case 6:
        return om_reshape(ctx, om_neg(ctx, om_reshape(ctx, x, 1, (int64_t[]){-1})),
                          om_value_rank(x), om_value_dims(x));
    case 7:
    case 8:
        if (a->p->filter) {
            int32_t pad = (int32_t)a->p->filter->shape.dims[2] / 2;
            return om_conv2d(ctx, at_full_size(a, x), om_constant(ctx, a->p->filter), NULL,
                             OM_CONV2D(.padding = {pad, pad, pad, pad}));
        }
        return om_stop_gradient(ctx, x);
    default:
        return om_mul(ctx, om_add(ctx, x, y), half);
    }
}

static void trace(om_context *ctx, om_value *const *inputs, om_value **outputs, void *user) {
    author a = {.ctx = ctx, .p = user, .d = {((const program *)user)->seed, 1000}};
    for (int i = 0; i < VARIABLES; i++) {
        a.values[a.count++] = om_variable(ctx, a.p->variables[i]);
    }
    om_tape *tape = om_tape_open(ctx, VARIABLES, a.values, OM_TAPE(.recompute = a.p->recompute));
    for (int i = 0; i < INPUTS; i++) {
        a.values[a.count++] = inputs[i];
    }
    om_value *everything = a.values[0];
    for (int i = 0; i < a.p->op_count; i++) {
        om_value *value = random_op(&a);
        a.values[a.count++] = value;
        everything = roll(&a.d, 0, 3) ? everything : om_add(ctx, everything, value);
    }
    om_value *gradients[VARIABLES] = {0};
    om_grad(ctx, tape, om_sum(ctx, om_mul(ctx, everything, pick(&a)), NULL), VARIABLES, gradients);
    outputs[0] = everything;
    outputs[1] = pick(&a);
    outputs[2] = gradients[1];
    outputs[3] = om_add(ctx, a.values[0], pick(&a)); /* The variable's old contents. */
    om_assign(ctx, a.p->variables[0], om_sub(ctx, a.values[0], gradients[0]));
    om_assign(ctx, a.p->variables[1], om_add(ctx, gradients[1], a.values[1]));
}

static om_tensor *random_operand(dice *d, om_shape shape, bool broadcasts) {
    for (int axis = 0; broadcasts && axis < shape.rank; axis++) {
        shape.dims[axis] = roll(d, 0, 1) ? shape.dims[axis] : 1;
    }
    return random_tensor(d, shape, shape.rank == 4 && roll(d, 0, 1) ? OM_NHWC : OM_NCHW, -1, 1);
}

static program random_program(uint64_t seed, int most_ops, int64_t most_elements) {
    dice d = {seed, 0};
    program p = {.seed = seed};
    p.shape.rank = roll(&d, 0, 1) ? 4 : roll(&d, 1, 5);
    p.op_count = roll(&d, 1, most_ops);
    p.recompute = roll(&d, 0, 1);
    static const int64_t lengths[] = {1, 2, 3, 5, 8, 16, 19, 32, 64, 300, 1100};
    do {
        for (int axis = 0; axis < p.shape.rank; axis++) {
            p.shape.dims[axis] = lengths[roll(&d, 0, OM_COUNT(lengths) - 1)];
        }
    } while (om_shape_count(&p.shape) > most_elements);
    for (int i = 0; i < INPUTS; i++) {
        p.inputs[i] = random_operand(&d, p.shape, i >= 2);
    }
    for (int i = 0; i < VARIABLES; i++) {
        p.variables[i] = random_operand(&d, p.shape, i >= 1);
    }
    int64_t channels = p.shape.dims[OM_C];
    if (p.shape.rank == 4 && channels * om_shape_count(&p.shape) <= 32 * most_elements) {
        int64_t size = roll(&d, 0, 3) ? 1 : 3;
        float bound = 1 / (float)size / sqrtf((float)channels);
        p.filter =
            random_tensor(&d, OM_SHAPE(channels, channels, size, size), OM_NCHW, -bound, bound);
    }
    return p;
}

static void release_all(om_tensor **tensors, int count) {
    for (int i = 0; i < count; i++) {
        om_tensor_release(tensors[i]);
    }
}

static void run_compiled(program *p, const om_cpu_settings *settings, int threads,
                         om_tensor **results) {
    om_function *function = NULL;
    assert_ok(om_function_create(
        trace, p, INPUTS, OUTPUTS,
        OM_DEVICE(.device = settings ? "cpu" : "reference", .threads = threads), &function));
    function->device.settings = settings;
    om_lease lease;
    assert_ok(om_function_lease(function, p->inputs, results, &lease));
    memset(lease.memory, 0xff, lease.plan->workspace_bytes); /* NaNs. */
    assert_ok(om_lease_run(&lease, p->inputs, results, NULL));
    om_plan_cache_return(&function->plans, &lease);
    om_function_destroy(function);
}

static void run_eagerly(program *p, om_tensor **results) {
    om_context *ctx = NULL;
    assert_ok(om_context_create(NULL, &ctx));
    om_value *inputs[INPUTS];
    om_value *outputs[OUTPUTS];
    for (int i = 0; i < INPUTS; i++) {
        inputs[i] = om_constant(ctx, p->inputs[i]);
    }
    trace(ctx, inputs, outputs, p);
    for (int i = 0; i < OUTPUTS; i++) {
        assert_ok(om_read(ctx, outputs[i], OM_NCHW, &results[i]));
    }
    om_context_destroy(ctx);
}

/* way is -3 for the GPU, -2 for the reference, -1 for eager, or an instruction set's number. The
 * results are the outputs, then the variables. */
static void run_program(program p, int way, om_tensor **results) {
    if (way == -1) {
        run_eagerly(&p, results);
    } else if (way == -3) {
        om_function *function = NULL;
        assert_ok(om_function_create(trace, &p, INPUTS, OUTPUTS,
                                     OM_DEVICE(.device = gpu_under_test()), &function));
        assert_ok(om_function_run(function, p.inputs, results));
        om_function_destroy(function);
    } else {
        om_cpu_settings settings = {.kernels = way < 0 ? NULL : kernels_under_test(way)};
        run_compiled(&p, way < 0 ? NULL : &settings, 1 + (int)((p.seed + (uint64_t)way) % 4),
                     results);
    }
    memcpy(results + OUTPUTS, p.variables, sizeof p.variables);
    release_all(p.inputs, INPUTS);
    om_tensor_release(p.filter);
}

static void check_programs(uint64_t first_seed, int count, int most_ops, int64_t most_elements) {
#ifdef TEST_UNDER_EMULATOR
    count = count / 8 + 1;
#endif
    for (uint64_t seed = first_seed; seed < first_seed + (uint64_t)count; seed++) {
        om_tensor *expected[OUTPUTS + VARIABLES] = {0};
        run_program(random_program(seed, most_ops, most_elements), -2, expected);
        for (int way = is_gpus_turn() ? -3 : -1; way < 0 || kernels_under_test(way);
             way += way == -3 ? 2 : 1) {
            om_tensor *got[OUTPUTS + VARIABLES] = {0};
            run_program(random_program(seed, most_ops, most_elements), way, got);
            for (int i = 0; i < OUTPUTS + VARIABLES; i++) {
                double error = relative_error(expected[i], got[i]);
                if (error > 1e-4) {
                    fail_msg("seed %" PRIu64 ", %s, result %d: error %g", seed,
                             way == -3 ? "GPU"
                             : way < 0 ? "eager"
                                       : kernels_under_test(way)->isa,
                             i, error);
                }
            }
            release_all(got, OUTPUTS + VARIABLES);
        }
        release_all(expected, OUTPUTS + VARIABLES);
    }
}

static void short_programs(void **state) {
    (void)state;
    check_programs(0, 200, 20, 1500);
}

static void programs_too_long_for_one_loop(void **state) {
    (void)state;
    check_programs(10000, 20, MOST_OPS, 100);
}

static void programs_large_enough_for_threads(void **state) {
    (void)state;
    check_programs(20000, 20, 6, 150000);
}

/* A residual block in training, with enough pixels for loops to join its convolutions. */
static void block_gradient(om_context *ctx, om_value *const *inputs, om_value **outputs,
                           void *user) {
    (void)user;
    om_tape *tape = om_tape_open(ctx, 1, inputs, NULL);
    om_value *x = inputs[0];
    for (int block = 0; block < 2; block++) {
        om_value *y = x;
        for (int layer = 1; layer <= 2; layer++) {
            y = om_conv2d(ctx, y, inputs[layer], NULL, NULL);
            y = om_batch_norm_train(ctx, y, NULL, NULL, NULL, NULL, NULL);
            y = om_erf(ctx, layer == 2 ? om_add(ctx, y, x) : y);
        }
        x = y;
    }
    om_vjp(ctx, tape, 1, 1, &x, inputs + 3, outputs);
}

static void count_joined(const om_step_profile *step, void *counts) {
    const char *conv = strstr(step->op, "conv2d");
    ((int *)counts)[0] += conv && conv != step->op;
    ((int *)counts)[1] += conv && (strstr(conv, "+variance") || strstr(conv, "+sum"));
}

static void loops_joined_to_convolutions(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 6; seed++) {
        dice d = {seed, 0};
        int64_t wide = seed % 2 ? 32 : roll(&d, 9, 40);
        int64_t narrow = roll(&d, 2, 16);
        om_shape shape = OM_SHAPE(3, wide, 27, 20 + (int64_t)seed);
        comparison test = {.trace = block_gradient,
                           .input_count = 4,
                           .tolerance = 1e-5,
                           .algorithm = seed % 2 ? "strassen" : "direct"};
        test.inputs[0] = random_tensor(&d, shape, OM_NHWC, -1, 1);
        test.inputs[1] = random_tensor(&d, OM_SHAPE(narrow, wide, 1, 1), OM_NCHW, -1, 1);
        test.inputs[2] = random_tensor(&d, OM_SHAPE(wide, narrow, 1, 1), OM_NCHW, -1, 1);
        test.inputs[3] = random_tensor(&d, shape, OM_NHWC, -1, 1);
        compare_with_reference(&test, &d);

        int counts[2] = {0};
        om_function *function = cpu_function(
            &test, &(om_cpu_settings){.kernels = kernels_under_test(0), .algorithm = "direct"}, 2);
        assert_ok(om_function_profile(function, test.inputs, count_joined, counts));
        assert_int_equal(counts[0], 7); /* All but the first convolution have a prologue, */
        assert_int_equal(counts[1], 7); /* and all but the last gradient a reduction after. */
        om_function_destroy(function);
        release_all(test.inputs, 4);
    }
}

static void long_chain(om_context *ctx, om_value *const *inputs, om_value **outputs, void *user) {
    om_tape *tape = om_tape_open(ctx, 1, inputs, OM_TAPE(.recompute = 1));
    om_value *x = inputs[0];
    for (int i = 0; i < *(const int *)user; i++) {
        x = om_sub(ctx, x, inputs[0]);
    }
    om_grad(ctx, tape, om_add(ctx, x, om_erf(ctx, om_mul(ctx, x, x))), 1, outputs);
}

static void a_very_long_chain_needs_no_deep_stack(void **state) {
    (void)state;
    int length = 20000;
    om_function *function = NULL;
    om_tensor *x = zero_tensor(OM_SHAPE(1), OM_NCHW);
    om_tensor *gradient = NULL;
    assert_ok(om_function_create(long_chain, &length, 1, 1, NULL, &function));
    assert_ok(om_function_run(function, &x, &gradient));
    assert_true(floats(gradient)[0] == (float)(1 - length));
    om_tensor_release(x);
    om_tensor_release(gradient);
    om_function_destroy(function);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_programs),
        cmocka_unit_test(programs_too_long_for_one_loop),
        cmocka_unit_test(programs_large_enough_for_threads),
        cmocka_unit_test(loops_joined_to_convolutions),
        cmocka_unit_test(a_very_long_chain_needs_no_deep_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
