/* Running ops at once: each is compiled and run as a graph of one node. */
#include "core/memory.h"
#include "graph/context.h"
#include "runtime/device.h"
#include "runtime/plan.h"

/* Computes the one output of a graph of constants, which it takes over. */
static om_status evaluate(om_graph *graph, const om_device *device, om_layout layout,
                          om_tensor **tensor) {
    om_weight_cache cache = {.for_one_run = true};
    om_plan plan;
    void *workspace = NULL;
    om_status status = om_plan_compile(graph, &layout, device, &cache, &plan);
    if (status == OM_OK) {
        workspace = om_buffer_alloc(plan.workspace_bytes);
        status = workspace ? om_tensor_new(&plan.graph.outputs[0]->shape, layout, tensor)
                           : OM_ERROR_MEMORY;
    }
    if (status == OM_OK) {
        om_plan_run(&plan, NULL, tensor, workspace, NULL);
    }
    om_buffer_free(workspace, plan.workspace_bytes);
    om_plan_free(&plan);
    return status;
}

static om_status graph_of_node(const om_node *node, const om_shape *shape, om_graph *graph) {
    om_node copy = *node;
    for (int input = 0; input < OM_MAX_NODE_INPUTS; input++) {
        if (node->in[input]) {
            copy.in[input] = om_graph_add_constant(graph, node->in[input]->tensor);
            if (!copy.in[input]) {
                return OM_ERROR_MEMORY;
            }
        }
    }
    graph->outputs[graph->output_count++] = om_graph_insert(graph, 0, &copy, shape);
    return graph->outputs[0] ? OM_OK : OM_ERROR_MEMORY;
}

static om_status run_now(om_context *ctx, const om_node *node, const om_shape *shape,
                         om_value **result) {
    om_layout layout = om_result_layout(ctx->device.backend, node->op, shape);
    om_graph graph = {0};
    om_tensor *tensor = NULL;
    om_status status = graph_of_node(node, shape, &graph);
    if (status == OM_OK) {
        status = evaluate(&graph, &ctx->device, layout, &tensor);
    }
    if (status == OM_OK) {
        *result = om_graph_add_constant(&ctx->graph, tensor);
        status = *result ? OM_OK : OM_ERROR_MEMORY;
    }
    om_tensor_release(tensor);
    om_graph_free(&graph);
    return status;
}

om_status om_context_create(const om_device_options *options, om_context **ctx) {
    if (!ctx) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_context_create: ctx is NULL");
    }
    *ctx = NULL;
    om_device device;
    OM_TRY(om_device_open(options, &device));
    *ctx = om_alloc(1, sizeof **ctx);
    if (!*ctx) {
        return OM_ERROR_MEMORY;
    }
    (*ctx)->bind = run_now;
    (*ctx)->device = device;
    return OM_OK;
}

void om_context_destroy(om_context *ctx) {
    if (ctx && !om_context_is_tracing(ctx)) {
        om_graph_free(&ctx->graph);
        om_free(ctx);
    }
}

om_status om_read(om_context *ctx, om_value *value, om_layout layout, om_tensor **tensor) {
    if (!tensor) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_read: tensor is NULL");
    }
    *tensor = NULL;
    if (!om_context_usable(ctx)) {
        return OM_FAIL(om_context_status(ctx), "%s", om_context_error(ctx));
    }
    if (om_context_is_tracing(ctx)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_read: values have no contents while tracing");
    }
    OM_TRY(om_blame(om_context_check_value(ctx, value), "om_read"));
    om_graph graph = {.output_count = 1};
    graph.outputs[0] = om_graph_add_constant(&graph, value->tensor);
    om_status status =
        graph.outputs[0] ? evaluate(&graph, &ctx->device, layout, tensor) : OM_ERROR_MEMORY;
    om_graph_free(&graph);
    return status;
}
