/* What the passes make of ResNet-50's training step. Nothing is run. */
#include "ops/conv.h"
#include "ops/loop.h"
#include "runtime/function.h"
#include "support/tensors.h"

enum { BATCH = 32 };

/* The results of ResNet-50's convolutions, and of its blocks, for one image. */
static const double convolved = 11113984;
static const double blocks = 5519360;

typedef struct learner {
    om_module *net;
    om_optimizer *optimizer;
    int steps;
    bool recompute;
} learner;

static void trace(om_context *ctx, om_value *const *batch, om_value **loss, void *user) {
    const learner *self = user;
    for (int i = 0; i < self->steps; i++) {
        om_tape *tape =
            om_optimizer_tape(ctx, self->optimizer, OM_TAPE(.recompute = self->recompute));
        *loss =
            om_cross_entropy(ctx, om_forward(ctx, self->net, batch[0], OM_TRAIN), batch[1], NULL);
        om_optimizer_step(ctx, self->optimizer, tape, *loss);
    }
}

typedef struct tally {
    double arena_floats; /* For one image. */
    int convolutions, activation_loops, joined, late_copies;
} tally;

static tally compile(learner self) {
    om_tensor *batch[2] = {zero_tensor(OM_SHAPE(BATCH, 3, 224, 224), OM_NHWC)};
    assert_ok(om_tensor_new_typed(&OM_SHAPE(BATCH), OM_I64, OM_NCHW, &batch[1]));
    om_function *function = NULL;
    assert_ok(om_function_create(trace, &self, 2, 1, OM_DEVICE(.threads = 2), &function));
    om_lease lease;
    assert_ok(om_function_lease(function, batch, NULL, &lease));
    tally counted = {.arena_floats = (double)lease.plan->arena_bytes / sizeof(float) / BATCH};
    for (int i = 0; i < lease.plan->graph.node_count; i++) {
        const om_node *node = lease.plan->graph.nodes[i];
        const om_loop *loop = node->op == &om_op_loop ? node->attrs : NULL;
        counted.convolutions += node->op == &om_op_conv2d;
        counted.activation_loops +=
            loop && loop->shape.rank == 4 && loop->shape.dims[OM_N] == BATCH;
        counted.joined += lease.plan->steps[i].joined;
        counted.late_copies += strcmp(node->name, "assign") == 0;
    }
    om_plan_cache_return(&function->plans, &lease);
    om_function_destroy(function);
    om_tensor_release(batch[0]);
    om_tensor_release(batch[1]);
    return counted;
}

static void each_norm_takes_four_loops_and_updates_are_in_place(void **state) {
    tally step = compile(*(learner *)*state);
    assert_int_equal(step.convolutions, 53);
    assert_in_range(step.activation_loops, 3 * 53, 4 * 53);
    assert_in_range(step.joined, 125, 4 * 53);
    assert_int_equal(step.late_copies, 0);
    assert_true(step.arena_floats < convolved + 0.55 * blocks);
}

static void every_forward_pass_is_recomputed(void **state) {
    learner self = *(learner *)*state;
    self.recompute = true;
    for (self.steps = 1; self.steps <= 2; self.steps++) {
        tally step = compile(self);
        assert_in_range(step.convolutions, self.steps * 80, self.steps * 2 * 53);
        assert_true(step.arena_floats < 0.45 * (convolved + blocks));
    }
}

int main(void) {
    learner self = {.steps = 1};
    if (om_module_create(NULL, &self.net) != OM_OK ||
        !om_nn_resnet(self.net, "", "resnet50", NULL) ||
        om_sgd_create(self.net, 0.1, OM_SGD(.momentum = 0.9, .weight_decay = 1e-4),
                      &self.optimizer) != OM_OK) {
        return 1;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(each_norm_takes_four_loops_and_updates_are_in_place, &self),
        cmocka_unit_test_prestate(every_forward_pass_is_recomputed, &self),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    om_optimizer_destroy(self.optimizer);
    om_module_destroy(self.net);
    return failures;
}
