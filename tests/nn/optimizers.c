/* The update rules, on the loss (weight * bias - 1)^2. */
#include "fixtures.h"

typedef struct problem {
    om_module *net;
    om_tensor *weight, *bias;
    om_optimizer *optimizer;
    int traces, steps_a_call;
} problem;

static problem new_problem(om_dtype dtype) {
    problem p = {.net = new_root(0, dtype), .steps_a_call = 1};
    p.weight = om_nn_parameter(p.net, "weight", 0, NULL, OM_PARAMETER(.mean = 1.5));
    p.bias = om_nn_parameter(p.net, "bias", 0, NULL, OM_PARAMETER(.mean = -0.5, .kind = OM_BIAS));
    assert_null(om_module_error(p.net));
    return p;
}

static void free_problem(problem *p) {
    om_optimizer_destroy(p->optimizer);
    om_module_destroy(p->net);
}

static om_value *loss_of(om_context *ctx, const problem *p) {
    om_value *product = om_mul(ctx, om_constant(ctx, p->weight), om_constant(ctx, p->bias));
    om_value *error = om_sub(ctx, product, om_scalar(ctx, p->weight->dtype, 1));
    return om_mul(ctx, error, error);
}

static void step(om_context *ctx, om_value *const *inputs, om_value **loss, void *user) {
    (void)inputs;
    problem *p = user;
    p->traces++;
    for (int i = 0; i < p->steps_a_call; i++) {
        om_tape *tape = om_optimizer_tape(ctx, p->optimizer, NULL);
        *loss = loss_of(ctx, p);
        om_optimizer_step(ctx, p->optimizer, tape, *loss);
    }
}

/* Call i has the rate 0.1 / (i + 1). */
static void descend(problem *p, const char *device, bool eager, int calls) {
    om_context *ctx = new_context(device);
    om_function *function = NULL;
    om_tensor *loss = NULL;
    assert_ok(om_function_create(step, p, 0, 1, OM_DEVICE(.device = device), &function));
    for (int i = 0; i < calls; i++) {
        assert_ok(om_optimizer_set_rate(p->optimizer, 0.1 / (i + 1)));
        if (eager) {
            step(ctx, NULL, &(om_value *){NULL}, p);
        } else {
            assert_ok(om_function_run(function, NULL, &loss));
        }
    }
    assert_null(om_context_error(ctx));
    assert_int_equal(p->traces, eager ? calls : 1);
    om_tensor_release(loss);
    om_function_destroy(function);
    om_context_destroy(ctx);
}

static void rules_are_pytorchs(void **state) {
    (void)state;
    /* What torch.optim 2.16 leaves after six steps in float64, with no decay for the bias. */
    const struct {
        const om_sgd_options *sgd;
        const om_adamw_options *adamw;
        double weight, bias;
    } cases[] = {
        {OM_SGD(.spare_biases = 1), NULL, 1.3562570810594314, 0.3311590164824282},
        {OM_SGD(.momentum = 0.9, .weight_decay = 0.05, .spare_biases = 1), NULL, 1.1439725816864237,
         1.0738994007361968},
        {OM_SGD(.momentum = 0.8, .weight_decay = 0.05, .nesterov = 1, .spare_biases = 1), NULL,
         1.0994064840787285, 1.0013786224393293},
        {NULL, NULL, 1.262167509903204, -0.25772987132892117},
        {NULL,
         OM_ADAMW(.betas = (double[]){0, 0.9}, .epsilon = 0.01, .weight_decay = 0.05,
                  .spare_biases = 1),
         1.2717687113901888, -0.2718314724805369},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        for (int way = 0; way < 4; way++) {
            bool exact = way & 1;
            problem p = new_problem(exact ? OM_F64 : OM_F32);
            assert_ok(cases[i].sgd ? om_sgd_create(p.net, 1, cases[i].sgd, &p.optimizer)
                                   : om_adamw_create(p.net, 1, cases[i].adamw, &p.optimizer));
            descend(&p, exact ? "reference" : "cpu", way & 2, 6);
            assert_near(element(p.weight, 0), cases[i].weight, exact ? 1e-13 : 1e-6);
            assert_near(element(p.bias, 0), cases[i].bias, exact ? 1e-13 : 1e-6);
            free_problem(&p);
        }
    }
}

static void biases_decay_unless_spared(void **state) {
    (void)state;
    problem p = new_problem(OM_F64);
    assert_ok(om_sgd_create(p.net, 0.5, OM_SGD(.weight_decay = 0.5), &p.optimizer));
    om_context *ctx = new_context("reference");
    om_value *zero = om_scalar(ctx, OM_F64, 0);
    om_optimizer_update(ctx, p.optimizer, 2, (om_value *[]){zero, zero});
    assert_near(element(p.bias, 0), -0.5 * 0.75, 0);
    om_context_destroy(ctx);
    free_problem(&p);
}

static void one_graph_can_hold_several_steps(void **state) {
    (void)state;
    problem both[2];
    for (int eager = 0; eager < 2; eager++) {
        both[eager] = new_problem(OM_F64);
        both[eager].steps_a_call = 3;
        assert_ok(om_adamw_create(both[eager].net, 1, NULL, &both[eager].optimizer));
        descend(&both[eager], "reference", eager, 2);
    }
    assert_near(element(both[0].weight, 0), element(both[1].weight, 0), 1e-14);
    assert_near(element(om_module_tensor(om_optimizer_state(both[0].optimizer), "step"), 0), 6, 0);
    free_problem(&both[0]);
    free_problem(&both[1]);
}

static void state_has_names_and_leaves_out_the_frozen(void **state) {
    (void)state;
    problem p = new_problem(OM_F64);
    assert_ok(om_module_freeze(p.net, "weight", true));
    assert_ok(om_adamw_create(p.net, 1, OM_ADAMW(.weight_decay = 0.5), &p.optimizer));
    descend(&p, "reference", false, 1);
    assert_near(element(p.weight, 0), 1.5, 0);
    const double gradient = 2 * (1.5 * -0.5 - 1) * 1.5;
    const char *names[] = {"rate", "step", "bias.exp_avg", "bias.exp_avg_sq"};
    const double values[] = {0.1, 1, 0.1 * gradient, 0.001 * gradient * gradient};
    const om_module *remembered = om_optimizer_state(p.optimizer);
    for (int i = 0; i < 4; i++) {
        assert_string_equal(om_module_parameter(remembered, i)->name, names[i]);
        assert_near(element(om_module_tensor(remembered, names[i]), 0), values[i], 1e-14);
    }
    assert_null(om_module_parameter(remembered, 4));
    om_optimizer_destroy(p.optimizer);

    assert_ok(om_sgd_create(p.net, 1, OM_SGD(.momentum = 0.5), &p.optimizer));
    assert_non_null(om_module_tensor(om_optimizer_state(p.optimizer), "bias.momentum_buffer"));
    free_problem(&p);
}

static void bad_settings_are_refused(void **state) {
    (void)state;
    const om_status bad = OM_ERROR_ARGUMENT;
    problem p = new_problem(OM_F32);
    om_optimizer **made = &p.optimizer;
    assert_fails(om_sgd_create(p.net, -1, NULL, made), bad, "learning rate");
    assert_fails(om_sgd_create(p.net, 1, OM_SGD(.momentum = NAN), made), bad, "momentum");
    assert_fails(om_sgd_create(p.net, 1, OM_SGD(.nesterov = 1), made), bad, "needs momentum");
    assert_fails(om_sgd_create(p.net, 1, OM_SGD(.weight_decay = -1), made), bad, "weight decay");
    assert_fails(om_sgd_create(NULL, 1, NULL, made), bad, "the module is NULL");
    assert_fails(om_sgd_create(p.net, 1, NULL, NULL), bad, "NULL");
    assert_fails(om_adamw_create(p.net, INFINITY, NULL, made), bad, "learning rate");
    assert_fails(om_adamw_create(p.net, 1, OM_ADAMW(.betas = (double[]){0, 1}), made), bad, "beta");
    assert_fails(om_adamw_create(p.net, 1, OM_ADAMW(.epsilon = -1), made), bad, "epsilon");
    assert_fails(om_adamw_create(p.net, 1, OM_ADAMW(.reserved = 1), made), OM_ERROR_UNSUPPORTED,
                 "");
    assert_fails(om_optimizer_set_rate(NULL, 1), bad, "NULL");
    assert_ok(om_module_freeze(p.net, "*", true));
    assert_fails(om_sgd_create(p.net, 1, NULL, made), bad, "no trainable");
    assert_null(p.optimizer);
    free_problem(&p);
}

static void a_bad_step_changes_nothing(void **state) {
    (void)state;
    problem p = new_problem(OM_F32);
    assert_ok(om_sgd_create(p.net, 1, NULL, &p.optimizer));

    om_context *ctx = new_context("reference");
    om_value *gradients[] = {random_constant(ctx, &(dice){0}, OM_SHAPE(1), 1, 2),
                             om_scalar(ctx, OM_F32, 1)};
    om_optimizer_update(ctx, p.optimizer, 2, gradients);
    assert_context_failed(ctx, "sgd: weight: f32 [] and f32 [1] differ in shape");

    ctx = new_context("reference");
    om_optimizer_update(ctx, p.optimizer, 1, (om_value *[]){om_scalar(ctx, OM_F32, 1)});
    assert_context_failed(ctx, "1 gradients are given for 2 parameters");

    ctx = new_context("reference");
    om_value *swapped[] = {om_variable(ctx, p.bias), om_variable(ctx, p.weight)};
    om_tape *tape = om_tape_open(ctx, 2, swapped, NULL);
    om_optimizer_step(ctx, p.optimizer, tape, loss_of(ctx, &p));
    assert_context_failed(ctx, "not open on this optimizer's parameters");

    ctx = new_context("reference");
    assert_null(om_optimizer_tape(ctx, NULL, NULL));
    assert_context_failed(ctx, "the optimizer is NULL");

    assert_true(element(p.weight, 0) == 1.5 && element(p.bias, 0) == -0.5);
    free_problem(&p);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_are_pytorchs),
        cmocka_unit_test(biases_decay_unless_spared),
        cmocka_unit_test(one_graph_can_hold_several_steps),
        cmocka_unit_test(state_has_names_and_leaves_out_the_frozen),
        cmocka_unit_test(bad_settings_are_refused),
        cmocka_unit_test(a_bad_step_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
