#include "runtime/function.h"

#include "core/memory.h"
#include "graph/context.h"
#include "runtime/device.h"
#include "runtime/shares.h"

enum { MOST_PORTS = 4096 };

static om_status add_outputs(const om_function *function, const om_signature *signature,
                             om_context *ctx, om_value *const *results) {
    for (int i = 0; i < function->output_count; i++) {
        if (om_context_check_value(ctx, results[i]) != OM_OK) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "the function's output %d: %s", i, om_last_error());
        }
        OM_TRY(om_graph_add_output(&ctx->graph,
                                   (om_output){results[i], om_wanted_layout(signature, i), NULL}));
    }
    for (int i = 0; i < ctx->captures.count; i++) {
        const om_capture *capture = &ctx->captures.items[i];
        if (capture->assigned) {
            OM_TRY(om_graph_add_output(
                &ctx->graph,
                (om_output){capture->assigned, capture->tensor->layout, capture->initial}));
        }
    }
    return OM_OK;
}

om_status om_function_trace(const om_function *function, const om_signature *signature,
                            om_context *ctx) {
    for (int i = 0; i < function->input_count; i++) {
        if (!om_graph_add_input(&ctx->graph, signature->inputs[i])) {
            return OM_ERROR_MEMORY;
        }
    }
    om_value **results = om_alloc((size_t)function->output_count, sizeof(om_value *));
    if (!results) {
        return OM_ERROR_MEMORY;
    }
    function->trace(ctx, ctx->graph.inputs, results, function->user);
    om_context_close_tapes(ctx, 0);
    om_status status = ctx->status == OM_OK ? add_outputs(function, signature, ctx, results)
                                            : OM_FAIL(ctx->status, "%s", ctx->message);
    om_free(results);
    return status;
}

static om_status compile(void *user, const om_signature *signature, om_weight_cache *weights,
                         om_plan *plan) {
    const om_function *function = user;
    om_context ctx = {0};
    om_status status = om_function_trace(function, signature, &ctx);
    bool assigns = ctx.graph.output_count > function->output_count;
    if (status == OM_OK && function->rewriter.rewrite) {
        status = function->rewriter.rewrite(function->rewriter.user, signature, &ctx.graph);
    }
    if (status == OM_OK) {
        om_device device = function->device;
        device.threads = signature->is_share ? 1 : device.threads;
        status = om_plan_compile(&ctx.graph, &device, weights, plan);
        plan->is_share = signature->is_share;
        plan->interruptible = !assigns;
        plan->watcher = function->watcher;
        plan->captures = ctx.captures;
        ctx.captures = (om_captures){0};
    }
    om_context_clear(&ctx);
    return status;
}

om_status om_function_create(om_trace_fn *trace, void *user, int input_count, int output_count,
                             const om_device_options *options, om_function **function) {
    if (!trace || !function) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_function_create: trace or function is NULL");
    }
    *function = NULL;
    if (input_count < 0 || input_count > MOST_PORTS || output_count < 0 ||
        output_count > MOST_PORTS) {
        return OM_FAIL(OM_ERROR_LIMIT, "a function has 0 to %d inputs and outputs, not %d and %d",
                       MOST_PORTS, input_count, output_count);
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
    if (!function || (!inputs && function->input_count > 0)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the function or its inputs are NULL");
    }
    for (int i = 0; i < function->input_count; i++) {
        if (!inputs[i]) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "input %d is NULL", i);
        }
    }
    return om_plan_cache_lease(&function->plans, &(om_signature){inputs, outputs, false}, lease);
}

static bool overlaps_any(const om_tensor *tensor, om_tensor *const *others, int count) {
    bool overlaps = false;
    for (int i = 0; i < count; i++) {
        overlaps = overlaps || om_tensors_overlap(tensor, others[i]);
    }
    return overlaps;
}

static om_status check_output(const om_plan *plan, om_tensor *const *inputs,
                              om_tensor *const *outputs, int i) {
    const om_value *value = plan->graph.outputs[i].value;
    const om_tensor *tensor = outputs[i];
    if (!om_shape_equal(&tensor->shape, &value->shape) || tensor->dtype != value->dtype) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "output %d is %s %s, but the tensor given for it is %s %s", i,
                       om_dtype_name(value->dtype), om_shape_format(&value->shape).text,
                       om_dtype_name(tensor->dtype), om_shape_format(&tensor->shape).text);
    }
    if (overlaps_any(tensor, inputs, plan->graph.input_count) || overlaps_any(tensor, outputs, i)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "output %d overlaps an input or another output", i);
    }
    for (int j = 0; j < plan->captures.count; j++) {
        if (om_tensors_overlap(tensor, plan->captures.items[j].tensor)) {
            return OM_FAIL(OM_ERROR_ARGUMENT,
                           "output %d overlaps a constant or a variable; use om_assign", i);
        }
    }
    return om_tensor_make_writable(outputs[i]);
}

/* The plan knows that a variable is read before it is written, but not that an input is one. */
static om_status check_assignments(const om_graph *graph, om_tensor *const *inputs) {
    for (int i = 0; i < graph->output_count; i++) {
        const om_value *replaced = graph->outputs[i].replaces;
        if (replaced && overlaps_any(replaced->variable, inputs, graph->input_count)) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "an input overlaps a tensor that the function "
                                              "assigns to; read it with om_variable");
        }
    }
    return OM_OK;
}

/* Runs with a new tensor for each output that is NULL. The caller gets all of those, or none. */
static om_status run_with_new_outputs(const om_lease *lease, om_tensor *const *inputs,
                                      om_tensor **outputs, int count, om_timeline *timeline) {
    om_tensor **all = om_alloc((size_t)count, sizeof(om_tensor *));
    om_status status = all ? OM_OK : OM_ERROR_MEMORY;
    for (int i = 0; status == OM_OK && i < count; i++) {
        const om_value *value = lease->plan->graph.outputs[i].value;
        all[i] = outputs[i];
        if (!outputs[i]) {
            status = om_tensor_new_typed(&value->shape, value->dtype, OM_NCHW, &all[i]);
        }
    }
    if (status == OM_OK) {
        status = om_plan_run(lease->plan, inputs, all, lease->memory, timeline);
    }
    for (int i = 0; all && i < count; i++) {
        if (status == OM_OK) {
            outputs[i] = all[i];
        } else if (!outputs[i]) {
            om_tensor_release(all[i]);
        }
    }
    om_free(all);
    return status;
}

om_status om_lease_run(const om_lease *lease, om_tensor *const *inputs, om_tensor **outputs,
                       om_timeline *timeline) {
    const om_graph *graph = &lease->plan->graph;
    int count = 0;
    bool missing = false;
    for (; count < graph->output_count && !graph->outputs[count].replaces; count++) {
        missing = missing || !outputs[count];
        OM_TRY(outputs[count] ? check_output(lease->plan, inputs, outputs, count) : OM_OK);
    }
    OM_TRY(check_assignments(graph, inputs));
    return missing ? run_with_new_outputs(lease, inputs, outputs, count, timeline)
                   : om_plan_run(lease->plan, inputs, outputs, lease->memory, timeline);
}

om_status om_function_run(om_function *function, om_tensor *const *inputs, om_tensor **outputs) {
    if (function && function->output_count > 0 && !outputs) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the function's outputs are NULL");
    }
    if (function && function->keeps_images_apart && om_run_in_shares(function, inputs, outputs)) {
        return OM_OK;
    }
    om_lease lease;
    OM_TRY(om_function_lease(function, inputs, outputs, &lease));
    om_status status = om_lease_run(&lease, inputs, outputs, NULL);
    om_plan_cache_return(&function->plans, &lease);
    return status;
}
