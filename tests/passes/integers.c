/* Lowering to integers: what it makes, that it means what the float ops do, and that every
 * instruction set gives the reference back end's bits. */
#include "backends/compare.h"
#include "core/arithmetic.h"
#include "graph/context.h"
#include "ops/integer.h"
#include "ops/numbers.h"
#include "passes/quantized_cases.h"
#include "runtime/function.h"

#if defined(TEST_UNDER_EMULATOR) || defined(__SANITIZE_THREAD__)
enum { SEEDS = 8 };
#else
enum { SEEDS = 60 };
#endif

typedef struct drawn_graph {
    const quantized_case *of;
    dice d;
} drawn_graph;

static void trace_case(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    drawn_graph graph = *(drawn_graph *)user;
    out[0] = graph.of->apply(ctx, &graph.d, in[0]);
}

static om_function *on_reference(om_trace_fn *trace, void *user) {
    om_function *function = NULL;
    assert_ok(om_function_create(trace, user, 1, 1, OM_DEVICE(.device = "reference"), &function));
    return function;
}

static bool computes_on_bytes(const om_node *node) {
    return om_dtype_is_byte(node->out->dtype) || om_dtype_is_byte(node->in[0]->dtype) ||
           strcmp(node->op->name, "relayout") == 0;
}

/* No dequantize but the last node, and no quantize but of the input. */
static void check_lowered(const drawn_graph *drawn, om_function *function, om_tensor *x) {
    om_lease lease;
    assert_ok(om_function_lease(function, &x, NULL, &lease));
    const om_graph *graph = &lease.plan->graph;
    bool found = false;
    for (int i = 0; i < graph->node_count; i++) {
        const om_node *node = graph->nodes[i];
        found = found || strcmp(node->op->name, drawn->of->made) == 0;
        bool leaves_bytes = node->out->dtype == OM_F32 && node->out != graph->outputs[0].value;
        if (!drawn->of->in_float && (leaves_bytes || !computes_on_bytes(node))) {
            fail_msg("seed %d: %s is left in float", (int)drawn->d.seed, node->op->name);
        }
    }
    if (!found) {
        fail_msg("seed %d: the plan has no %s", (int)drawn->d.seed, drawn->of->made);
    }
    om_plan_cache_return(&function->plans, &lease);
}

/* Returns how many bytes differ. */
static int64_t check_against_eager(drawn_graph *drawn, om_tensor *x, const om_tensor *lowered) {
    om_context *ctx = NULL;
    assert_ok(om_context_create(OM_DEVICE(.device = "reference"), &ctx));
    om_value *y = NULL;
    trace_case(ctx, (om_value *[]){om_constant(ctx, x)}, &y, drawn);
    om_tensor *eager = contents_of(ctx, y);
    assert_int_equal(eager->dtype, lowered->dtype);
    assert_true(om_shape_equal(&eager->shape, &lowered->shape));
    int64_t differing = 0;
    for (int64_t i = 0; i < om_shape_count(&eager->shape); i++) {
        double want = om_number_at(eager->data, eager->dtype, i);
        double got = om_number_at(lowered->data, eager->dtype, i);
        double allowed = eager->dtype == OM_F32 ? 1e-5 * (1 + fabs(want)) : 1;
        if (!(fabs(got - want) <= (drawn->of->rounds ? allowed : 0))) {
            fail_msg("seed %d: element %d is %.9g, not %.9g", (int)drawn->d.seed, (int)i, got,
                     want);
        }
        differing += eager->dtype != OM_F32 && got != want;
    }
    om_tensor_release(eager);
    om_context_destroy(ctx);
    return differing;
}

static void check_instruction_sets(drawn_graph *drawn, om_function *reference, om_tensor *x,
                                   const om_tensor *like, dice *d) {
    om_layout layout = like->shape.rank == 4 ? (om_layout)roll(d, 0, 1) : OM_NCHW;
    om_tensor *expected = NULL;
    om_tensor *got = NULL;
    assert_ok(om_tensor_new_typed(&like->shape, like->dtype, layout, &expected));
    assert_ok(om_tensor_new_typed(&like->shape, like->dtype, layout, &got));
    assert_ok(om_function_run(reference, &x, &expected));
    const comparison test = {trace_case, drawn, {x}, 1, 0, NULL};
    for (int i = 0; int8_under_test(i); i++) {
        om_cpu_settings settings = *om_cpu_available(0);
        settings.int8 = int8_under_test(i);
        om_function *function = cpu_function(&test, &settings, roll(d, 1, 3));
        run_poisoned(&test, function, got);
        om_function_destroy(function);
        if (memcmp(expected->data, got->data, om_tensor_bytes(got)) != 0) {
            fail_msg("seed %d: %s differs from the reference on %s", (int)drawn->d.seed,
                     settings.int8->isa, om_shape_format(&x->shape).text);
        }
    }
    /* With seed 6, a hard swish of floats gives zeros, whose sign a driver may lose. */
    bool is_always_run = drawn->d.seed == 0 || (drawn->d.seed == 6 && like->dtype == OM_F32);
    if (gpu_under_test() && (is_always_run || is_gpus_turn())) {
        run_on_gpu(trace_case, drawn, 1, &x, OM_PRECISION_DEFAULT, got);
        if (memcmp(expected->data, got->data, om_tensor_bytes(got)) != 0) {
            fail_msg("seed %d: the GPU differs from the reference on %s", (int)drawn->d.seed,
                     om_shape_format(&x->shape).text);
        }
    }
    om_tensor_release(expected);
    om_tensor_release(got);
}

static void check_case(void **state) {
    const quantized_case *of = *state;
    int64_t elements = 0;
    int64_t differing = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        dice d = {.seed = seed};
        om_tensor *x = draw_extreme_image(&d, of->most_channels);
        drawn_graph drawn = {of, {.seed = seed, .rolls = UINT32_MAX}};
        om_function *reference = on_reference(trace_case, &drawn);
        om_tensor *lowered = NULL;
        assert_ok(om_function_run(reference, &x, &lowered));
        check_lowered(&drawn, reference, x);
        differing += check_against_eager(&drawn, x, lowered);
        elements += om_shape_count(&lowered->shape);
        if (!of->in_float) {
            check_instruction_sets(&drawn, reference, x, lowered, &d);
        }
        om_tensor_release(lowered);
        om_tensor_release(x);
        om_function_destroy(reference);
    }
    /* Only ties may fall the other way: rounding in the wrong direction would move half. */
    assert_in_range(differing, 0, elements / 16);
}

typedef struct layer {
    om_tensor *weights;
    double scale;
} layer;

/* The weights' scale becomes a constant only by simplifying. */
static void trace_layer(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    const layer *head = user;
    om_value *one = om_scalar(ctx, OM_F32, 1);
    om_value *x = om_dequantize(ctx, in[0], one, NULL, 0);
    om_context_name_layer(ctx, "head.fc");
    om_value *scale = om_mul(ctx, one, om_scalar(ctx, OM_F32, head->scale));
    out[0] =
        om_dense(ctx, x, om_dequantize(ctx, om_constant(ctx, head->weights), scale, NULL, 0), NULL);
}

static om_status run_layer(layer *head, om_tensor *x, om_tensor **y) {
    om_function *function = NULL;
    assert_ok(om_function_create(trace_layer, head, 1, 1, NULL, &function));
    om_status status = om_function_run(function, &x, y);
    om_function_destroy(function);
    return status;
}

/* The first channel is all zeros, and the second's sum is the least that is allowed. */
static void sums_reach_their_limit_and_no_further(void **state) {
    (void)state;
    enum { MOST_WEIGHT = INT32_MAX / 255, DEPTH = MOST_WEIGHT / 128 + 1 };
    layer head = {tensor_of(OM_SHAPE(2, DEPTH), OM_I8, NULL), 1};
    om_tensor *x = tensor_of(OM_SHAPE(1, DEPTH), OM_U8, NULL);
    int8_t *second = (int8_t *)head.weights->data + DEPTH;
    memset(x->data, 255, DEPTH);
    memset(second, 0x80, DEPTH);
    second[0] = -(MOST_WEIGHT % 128);
    om_tensor *y = NULL;
    assert_ok(run_layer(&head, x, &y));
    assert_true(floats(y)[0] == 0 && floats(y)[1] == (float)(-255 * MOST_WEIGHT));

    second[0]--;
    assert_fails(run_layer(&head, x, &y), OM_ERROR_LIMIT,
                 "head.fc: the 32-bit accumulator could overflow");
    om_tensor_release(y);
    om_tensor_release(x);
    om_tensor_release(head.weights);
}

static void a_computed_scale_is_checked(void **state) {
    (void)state;
    layer head = {tensor_of(OM_SHAPE(2, 3), OM_I8, NULL), 0};
    om_tensor *x = tensor_of(OM_SHAPE(1, 3), OM_U8, NULL);
    om_tensor *y = NULL;
    assert_fails(run_layer(&head, x, &y), OM_ERROR_ARGUMENT,
                 "head.fc: element 0 of the scale is 0");
    om_tensor_release(x);
    om_tensor_release(head.weights);
}

static void a_layer_keeps_its_name_and_its_weights(void **state) {
    (void)state;
    layer head = {tensor_of(OM_SHAPE(2, 3), OM_I8, NULL), 0.5};
    om_tensor *x = tensor_of(OM_SHAPE(1, 3), OM_U8, NULL);
    om_function *function = on_reference(trace_layer, &head);
    om_lease lease;
    assert_ok(om_function_lease(function, &x, NULL, &lease));
    assert_int_equal(lease.plan->graph.node_count, 1);
    const om_node *node = lease.plan->graph.nodes[0];
    assert_string_equal(node->name, "head.fc");
    assert_ptr_equal(node->in[OM_QCONV_FILTER]->tensor, head.weights);
    om_plan_cache_return(&function->plans, &lease);
    om_function_destroy(function);
    om_tensor_release(x);
    om_tensor_release(head.weights);
}

int main(void) {
    enum { MOST_TESTS = 32 };
    struct CMUnitTest tests[MOST_TESTS] = {
        cmocka_unit_test(sums_reach_their_limit_and_no_further),
        cmocka_unit_test(a_computed_scale_is_checked),
        cmocka_unit_test(a_layer_keeps_its_name_and_its_weights),
    };
    size_t count = 3;
    for (const quantized_case *each = quantized_cases; each->name; each++) {
        tests[count++] = (struct CMUnitTest){each->name, check_case, .initial_state = (void *)each};
    }
    return _cmocka_run_group_tests("integers", tests, count, NULL, NULL);
}
