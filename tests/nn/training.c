/* Whole training steps of a narrow ResNet. */
#include "fixtures.h"
#include "graph/context.h"

enum { BATCH = 4, STEPS = 3 };

typedef struct trainer {
    om_module *net;
    om_optimizer *optimizer;
    om_tensor *batch[2];
    double losses[STEPS];
} trainer;

static trainer start(uint64_t seed, const char *trainable) {
    trainer s = {.net = new_root(seed, OM_F32)};
    om_nn_resnet(s.net, "", "resnet18", OM_RESNET(.width = 4, .headless = 1));
    om_nn_dropout(s.net, "dropout", 0.1);
    om_nn_dense(s.net, "fc", 32, BATCH, true);
    assert_ok(om_module_freeze(s.net, "*", true));
    assert_ok(om_module_freeze(s.net, trainable, false));
    assert_ok(om_sgd_create(s.net, 0.01, OM_SGD(.momentum = 0.9), &s.optimizer));
    static int64_t labels[BATCH] = {2, 0, 3, 1};
    s.batch[0] = random_tensor(&(dice){1, 0}, OM_SHAPE(BATCH, 3, 40, 40), OM_NCHW, -1, 1);
    assert_ok(om_tensor_create(1, (int64_t[]){BATCH}, OM_TENSOR(.dtype = OM_I64, .data = labels),
                               &s.batch[1]));
    return s;
}

static void finish(trainer *s) {
    om_tensor_release(s->batch[0]);
    om_tensor_release(s->batch[1]);
    om_optimizer_destroy(s->optimizer);
    om_module_destroy(s->net);
}

static void step(om_context *ctx, om_value *const *batch, om_value **loss, void *user) {
    trainer *s = user;
    om_tape *tape = om_optimizer_tape(ctx, s->optimizer, NULL);
    *loss = om_cross_entropy(ctx, om_forward(ctx, s->net, batch[0], OM_TRAIN), batch[1], NULL);
    om_optimizer_step(ctx, s->optimizer, tape, *loss);
}

static om_value *step_in(om_context *ctx, trainer *s) {
    om_value *loss = NULL;
    step(ctx, (om_value *[]){om_constant(ctx, s->batch[0]), om_constant(ctx, s->batch[1])}, &loss,
         s);
    assert_null(om_context_error(ctx));
    return loss;
}

static trainer trained(uint64_t seed, const char *trainable, bool eager) {
    trainer s = start(seed, trainable);
    om_context *ctx = NULL;
    om_function *function = NULL;
    assert_ok(om_context_create(OM_DEVICE(.threads = 3), &ctx));
    assert_ok(om_function_create(step, &s, 2, 1, OM_DEVICE(.threads = 3), &function));
    for (int i = 0; i < STEPS; i++) {
        om_tensor *loss = NULL;
        if (eager) {
            om_scope_open(ctx);
            loss = contents(ctx, step_in(ctx, &s));
            om_scope_close(ctx);
            assert_int_equal(ctx->graph.value_count + ctx->captures.count, 0);
        } else {
            assert_ok(om_function_run(function, s.batch, &loss));
        }
        s.losses[i] = element(loss, 0);
        om_tensor_release(loss);
    }
    om_function_destroy(function);
    om_context_destroy(ctx);
    return s;
}

static bool same_parameter(const trainer *a, const trainer *b, int index) {
    return same_bits(om_module_parameter(a->net, index)->tensor,
                     om_module_parameter(b->net, index)->tensor);
}

static void the_same_seed_gives_the_same_bits(void **state) {
    (void)state;
    double losses[2];
    for (int eager = 0; eager < 2; eager++) {
        trainer first = trained(1, "*", eager);
        trainer again = trained(1, "*", eager);
        for (int i = 0; om_module_parameter(first.net, i); i++) {
            assert_true(same_parameter(&first, &again, i));
        }
        assert_true(first.losses[STEPS - 1] < 0.8 * first.losses[0]);
        losses[eager] = first.losses[1];
        finish(&first);
        finish(&again);
    }
    assert_near(losses[0], losses[1], 1e-3);
}

static void frozen_parameters_stay(void **state) {
    (void)state;
    for (int eager = 0; eager < 2; eager++) {
        trainer before = start(1, "layer3.*");
        trainer after = trained(1, "layer3.*", eager);
        for (int i = 0; om_module_parameter(after.net, i); i++) {
            const om_parameter *parameter = om_module_parameter(after.net, i);
            assert_int_equal(same_parameter(&before, &after, i),
                             !parameter->trainable && parameter->kind != OM_BUFFER);
        }
        finish(&before);
        finish(&after);
    }
}

static int count_nodes(const om_graph *graph, const char *op) {
    int count = 0;
    for (int i = 0; i < graph->node_count; i++) {
        count += strcmp(graph->nodes[i]->op->name, op) == 0;
    }
    return count;
}

/* Counted as traced, before any pass could prune them. */
static void frozen_layers_get_no_gradient_nodes(void **state) {
    (void)state;
    static const struct {
        const char *trainable;
        int filter_gradients, input_gradients;
    } cases[] = {{"layer*", 19, 18}, {"layer4.1.*", 2, 1}, {"conv1.*", 1, 19}};
    int in_head = 0;
    for (int i = -1; i < 3; i++) {
        trainer s = start(1, i < 0 ? "layer4.1.bn2.*" : cases[i].trainable);
        om_context ctx = {0};
        step_in(&ctx, &s);
        int filters = count_nodes(&ctx.graph, "conv2d_filter_grad");
        int inputs = count_nodes(&ctx.graph, "conv2d_input_grad");
        if (i < 0) { /* Whatever the way back through the head takes. */
            assert_int_equal(filters, 0);
            in_head = inputs;
        } else {
            assert_int_equal(filters, cases[i].filter_gradients);
            assert_int_equal(inputs - in_head, cases[i].input_gradients);
        }
        const om_value *frozen = om_constant(&ctx, om_module_tensor(s.net, "fc.weight"));
        assert_true(frozen->tensor && !frozen->variable);
        om_context_clear(&ctx);
        finish(&s);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_same_seed_gives_the_same_bits),
        cmocka_unit_test(frozen_parameters_stay),
        cmocka_unit_test(frozen_layers_get_no_gradient_nodes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
