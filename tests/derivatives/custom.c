/* Custom ops with each set of rules, and with bad ones. */
#include "core/dtype.h"
#include "derivatives/programs.h"
#include "support/test.h"

/* The sum of the cubes of two numbers: its rules differ in shape, so they cannot stand in for each
 * other. */
static om_status run_cubes(om_tensor *const *inputs, om_tensor *output, void *user) {
    (void)user;
    double sum = 0;
    for (int i = 0; i < 2; i++) {
        double x = om_number_at(om_tensor_data(inputs[0]), om_tensor_dtype(output), i);
        sum += x * x * x;
    }
    om_set_number(om_tensor_data(output), om_tensor_dtype(output), 0, sum);
    return OM_OK;
}

static om_value *cubes_vjp(om_context *ctx, om_value *const *inputs, om_value *output, int input,
                           om_value *seed, void *user) {
    (void)user;
    om_value *three = om_scalar(ctx, om_value_dtype(output), 3);
    return om_mul(ctx, om_mul(ctx, om_mul(ctx, inputs[input], inputs[input]), three), seed);
}

static om_value *cubes_jvp(om_context *ctx, om_value *const *inputs, om_value *output, int input,
                           om_value *seed, void *user) {
    return om_sum(ctx, cubes_vjp(ctx, inputs, output, input, seed, user), NULL);
}

typedef enum fault { IS_ZERO, HAS_ANOTHER_SHAPE, HAS_ANOTHER_TYPE, RAISES, FAILS } fault;

static om_value *odd_rule(om_context *ctx, om_value *const *inputs, om_value *output, int input,
                          om_value *seed, void *user) {
    (void)output;
    om_value *five = om_broadcast(ctx, om_sum(ctx, seed, NULL), 1, (int64_t[]){5});
    switch (*(const fault *)user) {
    case IS_ZERO:
        return NULL;
    case HAS_ANOTHER_SHAPE:
        return five;
    case HAS_ANOTHER_TYPE:
        return om_cast(ctx, om_value_rank(seed) ? output : inputs[input], OM_I64);
    case RAISES:
        return om_context_raise(ctx, OM_ERROR_CANCELLED, "100%s stopped");
    default:
        return om_add(ctx, five, inputs[input]);
    }
}

typedef struct trial {
    om_custom_op op;
    bool reverse[2];
} trial;

static trial trial_of(om_custom_rule_fn *jvp, om_custom_rule_fn *vjp, fault *user, int modes) {
    return (trial){
        *OM_CUSTOM_OP(.name = "cubes", .run = run_cubes, .jvp = jvp, .vjp = vjp, .user = user),
        {modes & 1, modes & 2}};
}

static om_value *twice_the_cube(om_context *ctx, const om_custom_op *op, om_value *x) {
    om_scope_open(ctx);
    om_value *pair = om_broadcast(ctx, x, 1, (int64_t[]){2});
    om_value *y = om_keep(ctx, om_custom(ctx, op, 1, &pair, 0, NULL));
    om_scope_close(ctx);
    return y;
}

static void two_derivatives(om_context *ctx, om_value *const *x, om_value **outputs, void *user) {
    const trial *t = user;
    om_tape *tapes[2];
    tapes[1] = om_tape_open(ctx, 1, x, NULL);
    tapes[0] = om_tape_open(ctx, 1, x, NULL);
    om_value *one = om_scalar(ctx, om_value_dtype(*x), 1);
    outputs[0] = twice_the_cube(ctx, &t->op, *x);
    for (int i = 0; i < 2; i++) {
        (t->reverse[i] ? om_vjp : om_jvp)(ctx, tapes[i], 1, 1, &outputs[i], &one, &outputs[i + 1]);
    }
}

static void either_rule_serves_both_modes(void **state) {
    (void)state;
    for (int rules = 1; rules <= 3; rules++) {
        for (int modes = 0; modes < 4; modes++) {
            trial t =
                trial_of(rules & 1 ? cubes_jvp : NULL, rules & 2 ? cubes_vjp : NULL, NULL, modes);
            ASSERT_GIVES(two_derivatives, &t, 5, 250, 150, 60);
        }
    }
}

static void a_rule_may_be_zero(void **state) {
    (void)state;
    fault zero = IS_ZERO;
    for (int i = 0; i < 8; i++) {
        trial t = trial_of(i & 4 ? odd_rule : NULL, i & 4 ? NULL : odd_rule, &zero, i);
        ASSERT_GIVES(two_derivatives, &t, 5, 250, 0, 0);
    }
}

/* The op is on the tape, but no derivative has to pass through it. */
static void around_the_op(om_context *ctx, om_value *const *x, om_value **outputs, void *user) {
    const trial *t = user;
    om_tape *tape = om_tape_open(ctx, 1, x, NULL);
    om_value *y = om_mul(ctx, om_stop_gradient(ctx, twice_the_cube(ctx, &t->op, *x)), *x);
    om_value *one = om_scalar(ctx, om_value_dtype(*x), 1);
    (t->reverse[0] ? om_vjp : om_jvp)(ctx, tape, 1, 1, &y, &one, outputs);
}

static void an_op_without_rules_fails_only_where_one_is_needed(void **state) {
    (void)state;
    for (int modes = 0; modes < 2; modes++) {
        trial t = trial_of(NULL, NULL, NULL, modes);
        ASSERT_GIVES(around_the_op, &t, 5, 250);
        assert_refused(two_derivatives, &t, OM_ERROR_UNSUPPORTED,
                       "cubes: the op has no derivative");
    }
}

static void bad_rules_are_explained(void **state) {
    (void)state;
    for (int i = 0; i < 4; i++) { /* Either rule, as it is and transposed. */
        fault kind = HAS_ANOTHER_SHAPE;
        trial t = trial_of(i & 2 ? odd_rule : NULL, i & 2 ? NULL : odd_rule, &kind, i);
        assert_refused(two_derivatives, &t, OM_ERROR_ARGUMENT, "cubes: ");
        assert_refused(two_derivatives, &t, OM_ERROR_ARGUMENT, "[5]");
        kind = HAS_ANOTHER_TYPE;
        assert_refused(two_derivatives, &t, OM_ERROR_ARGUMENT, "cubes: ");
        kind = RAISES;
        assert_refused(two_derivatives, &t, OM_ERROR_CANCELLED, "100%s stopped");
        kind = FAILS;
        assert_refused(two_derivatives, &t, OM_ERROR_ARGUMENT, "add: ");
    }
}

static om_status refuse_to_run(om_tensor *const *inputs, om_tensor *output, void *user) {
    (void)inputs, (void)output, (void)user;
    return OM_ERROR_IO;
}

static void a_run_may_fail(void **state) {
    (void)state;
    trial t = trial_of(cubes_jvp, cubes_vjp, NULL, 0);
    t.op.run = refuse_to_run;
    for (const way *how = ways; how < ways + WAYS; how++) {
        program p = {two_derivatives, &t, .input_count = 1, .output_count = 3};
        om_tensor *x = NULL;
        om_tensor *outputs[3] = {0};
        assert_ok(om_tensor_create(0, NULL, OM_TENSOR(.dtype = how->dtype), &x));
        assert_ok(program_open(&p, how));
        assert_fails(program_run(&p, &x, outputs), OM_ERROR_IO, "cubes: its run function failed");
        assert_null(outputs[0]);
        program_close(&p);
        om_tensor_release(x);
    }
}

static om_value *own_jvp(om_context *ctx, om_value *const *inputs, om_value *output, int input,
                         om_value *seed, void *user) {
    (void)inputs, (void)output, (void)input;
    return om_custom(ctx, user, 1, &seed, 0, NULL);
}

static void a_rule_that_applies_its_op_cannot_be_transposed(void **state) {
    (void)state;
    trial t = trial_of(own_jvp, NULL, NULL, 1);
    t.op.user = &t.op;
    assert_refused(two_derivatives, &t, OM_ERROR_LIMIT, "cubes: transposing its rule");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(either_rule_serves_both_modes),
        cmocka_unit_test(a_rule_may_be_zero),
        cmocka_unit_test(an_op_without_rules_fails_only_where_one_is_needed),
        cmocka_unit_test(bad_rules_are_explained),
        cmocka_unit_test(a_run_may_fail),
        cmocka_unit_test(a_rule_that_applies_its_op_cannot_be_transposed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
