/* What the passes leave of a ResNet-50. Its values are tested in tests/backends. */
#include "nn/resnet.h"
#include "backends/cpu/cpu.h"
#include "core/memory.h"
#include "graph/context.h"
#include "ops/conv.h"
#include "passes/passes.h"
#include "support/test.h"

static om_status supply_zeros(const char *name, const om_shape *shape, om_tensor **tensor,
                              void *user) {
    (void)name;
    (void)user;
    return om_tensor_new(shape, OM_NCHW, tensor);
}

static void run_passes(om_context *ctx, om_layout input_layout) {
    om_resnet_config config;
    om_module *net = NULL;
    assert_ok(om_resnet_config_named("resnet50", &(om_resnet_options){0}, &config));
    assert_ok(om_resnet_create(&config, &(om_parameter_source){.supply = supply_zeros}, &net));
    assert_int_equal(om_module_weight_count(net), 25557032); /* As torchvision documents it. */
    *ctx = (om_context){0};
    om_graph *graph = &ctx->graph;
    om_value *images = om_graph_add_input(
        graph, &(om_tensor){.shape = OM_SHAPE(1, 3, 224, 224), .layout = input_layout});
    assert_ok(om_graph_add_output(graph,
                                  (om_output){.value = om_forward(ctx, net, images, OM_EVALUATE)}));
    om_module_destroy(net);
    assert_ok(om_simplify(graph));
    assert_ok(om_fold_batch_norm(graph, &om_cpu_backend));
    assert_ok(om_fuse(graph, &om_cpu_backend));
    assert_ok(om_choose_layouts(graph, &om_cpu_backend));
}

static int count_nodes(const om_graph *graph, const char *op, int with_input) {
    int count = 0;
    for (int i = 0; i < graph->node_count; i++) {
        count += strcmp(graph->nodes[i]->op->name, op) == 0 && graph->nodes[i]->in[with_input];
    }
    return count;
}

static void everything_fuses_into_the_convolutions(void **state) {
    (void)state;
    for (om_layout layout = OM_NCHW; layout <= OM_NHWC; layout++) {
        om_context ctx;
        run_passes(&ctx, layout);
        const om_graph *graph = &ctx.graph;
        assert_int_equal(count_nodes(graph, "conv2d", OM_CONV_SCALE), 49);
        assert_int_equal(count_nodes(graph, "conv2d", OM_CONV_SIDE_INPUT), 4);
        assert_int_equal(count_nodes(graph, "conv2d", OM_CONV_RESIDUAL), 12);
        assert_int_equal(count_nodes(graph, "relayout", 0), layout == OM_NCHW);
        /* And two poolings, the reshape and the dense layer. */
        assert_int_equal(graph->node_count, 49 + 4 + (layout == OM_NCHW));
        om_context_clear(&ctx);
    }
}

static void the_arena_is_near_its_lower_bound(void **state) {
    (void)state;
    om_context ctx;
    run_passes(&ctx, OM_NHWC);
    om_step steps[64] = {0};
    for (int i = 0; i < ctx.graph.node_count; i++) {
        steps[i].node = ctx.graph.nodes[i];
        steps[i].in_place = om_is_conv(steps[i].node) ? 1U << OM_CONV_RESIDUAL : 0;
    }
    size_t *offsets = om_alloc((size_t)ctx.graph.value_count, sizeof *offsets);
    size_t bytes = 0;
    assert_ok(om_plan_memory(&ctx.graph, steps, OM_CACHE_LINE, offsets, &bytes));
    /* The second stage's first 3x3 has the block's input, its own input and its output alive. */
    size_t bound = sizeof(float) * (256 * 56 * 56 + 128 * 56 * 56 + 128 * 28 * 28);
    assert_in_range(bytes, bound, bound + bound / 10);
    om_free(offsets);
    om_context_clear(&ctx);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(everything_fuses_into_the_convolutions),
        cmocka_unit_test(the_arena_is_near_its_lower_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
