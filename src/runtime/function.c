#include "runtime/function.h"

#include "core/memory.h"
#include "graph/context.h"
#include "runtime/device.h"

static om_status trace_graph(const om_function *function, const om_signature *signature,
                             om_context *ctx) {
    om_graph *graph = &ctx->graph;
    graph->input_count = function->input_count;
    graph->output_count = function->output_count;
    for (int i = 0; i < graph->input_count; i++) {
        graph->inputs[i] =
            om_graph_add_value(graph, &signature->input_shapes[i], signature->input_layouts[i]);
        if (!graph->inputs[i]) {
            return OM_ERROR_MEMORY;
        }
    }
    function->trace(ctx, graph->inputs, graph->outputs, function->user);
    if (ctx->status != OM_OK) {
        return OM_FAIL(ctx->status, "%s", ctx->message);
    }
    for (int i = 0; i < graph->output_count; i++) {
        OM_TRY(om_blame(om_context_check_value(ctx, graph->outputs[i]), "the function's outputs"));
    }
    return OM_OK;
}

static om_status compile(void *user, const om_signature *signature, om_weight_cache *weights,
                         om_plan *plan) {
    const om_function *function = user;
    om_context ctx;
    om_context_start_trace(&ctx);
    om_status status = trace_graph(function, signature, &ctx);
    if (status == OM_OK) {
        status = om_plan_compile(&ctx.graph, signature->output_layouts, &function->device, weights,
                                 plan);
    }
    om_graph_free(&ctx.graph);
    return status;
}

om_status om_function_create(om_trace_fn *trace, void *user, int input_count, int output_count,
                             const om_device_options *options, om_function **function) {
    if (!trace || !function) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_function_create: trace or function is NULL");
    }
    *function = NULL;
    if (input_count < 0 || input_count > OM_MAX_GRAPH_PORTS || output_count < 1 ||
        output_count > OM_MAX_GRAPH_PORTS) {
        return OM_FAIL(OM_ERROR_LIMIT,
                       "a function has 0 to %d inputs and 1 to %d outputs, not %d and %d",
                       OM_MAX_GRAPH_PORTS, OM_MAX_GRAPH_PORTS, input_count, output_count);
    }
    om_device device;
    OM_TRY(om_device_open(options, &device));
    om_function *made = om_alloc(1, sizeof *made);
    if (!made) {
        return OM_ERROR_MEMORY;
    }
    *made = (om_function){.trace = trace,
                          .user = user,
                          .input_count = input_count,
                          .output_count = output_count,
                          .device = device};
    om_plan_cache_init(&made->plans, compile, made);
    *function = made;
    return OM_OK;
}

void om_function_destroy(om_function *function) {
    if (function) {
        om_plan_cache_free(&function->plans);
        om_free(function);
    }
}

om_status om_function_lease(om_function *function, om_tensor *const *inputs,
                            om_tensor *const *outputs, om_lease *lease) {
    if (!function || !outputs || (!inputs && function->input_count > 0)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the function, its inputs or its outputs are NULL");
    }
    om_signature signature = {0};
    for (int i = 0; i < function->input_count; i++) {
        if (!inputs[i]) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "input %d is NULL", i);
        }
        signature.input_shapes[i] = inputs[i]->shape;
        signature.input_layouts[i] = inputs[i]->layout;
    }
    for (int i = 0; i < function->output_count; i++) {
        signature.output_layouts[i] = outputs[i] ? outputs[i]->layout : OM_NCHW;
    }
    return om_plan_cache_lease(&function->plans, &signature, lease);
}

static bool overlaps_any(const om_tensor *tensor, om_tensor *const *others, int count) {
    uintptr_t start = (uintptr_t)tensor->data;
    bool overlaps = false;
    for (int i = 0; i < count; i++) {
        uintptr_t other = (uintptr_t)others[i]->data;
        overlaps = overlaps || (start < other + om_tensor_bytes(others[i]) &&
                                other < start + om_tensor_bytes(tensor));
    }
    return overlaps;
}

static om_status ready_output(const om_graph *graph, om_tensor *const *inputs, om_tensor **outputs,
                              int i) {
    const om_shape *shape = &graph->outputs[i]->shape;
    if (!outputs[i]) {
        return om_tensor_new(shape, OM_NCHW, &outputs[i]);
    }
    if (!om_shape_equal(&outputs[i]->shape, shape)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "output %d is %s, but the tensor given for it is %s", i,
                       om_shape_format(shape).text, om_shape_format(&outputs[i]->shape).text);
    }
    if (overlaps_any(outputs[i], inputs, graph->input_count) ||
        overlaps_any(outputs[i], outputs, i)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "output %d overlaps an input or another output", i);
    }
    return OM_OK;
}

om_status om_lease_run(const om_lease *lease, om_tensor *const *inputs, om_tensor **outputs,
                       double *clock_ms) {
    const om_graph *graph = &lease->plan->graph;
    om_tensor *ready[OM_MAX_GRAPH_PORTS] = {0};
    om_status status = OM_OK;
    for (int i = 0; i < graph->output_count; i++) {
        ready[i] = outputs[i];
        status = status == OM_OK ? ready_output(graph, inputs, ready, i) : status;
    }
    if (status == OM_OK) {
        om_plan_run(lease->plan, inputs, ready, lease->memory, clock_ms);
    }
    for (int i = 0; i < graph->output_count; i++) {
        if (status == OM_OK) {
            outputs[i] = ready[i];
        } else if (!outputs[i]) {
            om_tensor_release(ready[i]);
        }
    }
    return status;
}

om_status om_function_run(om_function *function, om_tensor *const *inputs, om_tensor **outputs) {
    om_lease lease;
    OM_TRY(om_function_lease(function, inputs, outputs, &lease));
    om_status status = om_lease_run(&lease, inputs, outputs, NULL);
    om_plan_cache_return(&function->plans, &lease);
    return status;
}
