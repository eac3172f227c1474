/* Running ops at once: what a context has recorded is compiled and run as a small graph. */
#include "runtime/eager.h"

#include "core/memory.h"
#include "runtime/device.h"

static om_status grow_workspace(om_eager *eager, size_t bytes) {
    if (!eager->workspace || bytes > eager->workspace_bytes) {
        om_buffer_free(eager->workspace, eager->workspace_bytes);
        eager->workspace = om_buffer_alloc(bytes);
        eager->workspace_bytes = bytes;
    }
    return eager->workspace ? OM_OK : OM_ERROR_MEMORY;
}

/* An output that is NULL receives a tensor, which is the caller's even if this fails. */
static om_status run(om_eager *eager, const om_plan *plan, om_tensor *const *inputs,
                     om_tensor **outputs) {
    OM_TRY(grow_workspace(eager, plan->workspace_bytes));
    for (int i = 0; i < plan->graph.output_count; i++) {
        const om_value *value = plan->graph.outputs[i].value;
        if (!outputs[i]) {
            OM_TRY(om_tensor_recycled(eager->recycler, &value->shape, value->dtype, value->layout,
                                      &outputs[i]));
        }
    }
    return om_plan_run(plan, inputs, outputs, eager->workspace, NULL);
}

/* Takes over graph. */
static om_status evaluate(om_eager *eager, om_graph *graph, om_tensor *const *inputs,
                          om_tensor **outputs) {
    om_plan plan;
    om_status status = om_plan_compile(graph, &eager->device, NULL, &plan);
    status = status == OM_OK ? run(eager, &plan, inputs, outputs) : status;
    om_plan_free(&plan);
    return status;
}

om_status om_eager_copy(om_eager *eager, om_tensor *from, om_tensor *to) {
    om_graph graph = {0};
    om_value *value = om_graph_add_input(&graph, from);
    om_status status =
        value ? om_graph_add_output(&graph, (om_output){value, to->layout, NULL}) : OM_ERROR_MEMORY;
    if (status == OM_OK) {
        status = evaluate(eager, &graph, &from, &to);
    }
    om_graph_free(&graph);
    return status;
}

/* Each value's stand_in is its twin in graph. */
static om_status copy_node(const om_node *node, om_graph *graph, om_tensor **inputs) {
    om_node twin = *node;
    for (int i = 0; i < OM_MAX_OP_INPUTS; i++) {
        om_value *value = node->in[i];
        if (value && !value->stand_in) {
            inputs[graph->input_count] = value->tensor;
            if (!(value->stand_in = om_graph_add_input(graph, value->tensor))) {
                return OM_ERROR_MEMORY;
            }
        }
        twin.in[i] = value ? value->stand_in : NULL;
    }
    om_value *out = om_graph_insert(graph, graph->node_count, &twin, node->out);
    node->out->stand_in = out;
    if (!out) {
        return OM_ERROR_MEMORY;
    }
    return node->out->holds ? om_graph_add_output(graph, (om_output){out, OM_ANY_LAYOUT, NULL})
                            : OM_OK;
}

/* Keeps the plan, unless key is NULL. */
static om_status compile_and_run(om_eager *eager, const om_eager_key *key, om_tensor **inputs,
                                 om_tensor **outputs) {
    const om_graph *pending = &eager->context.graph;
    om_graph graph = {0};
    om_status status = OM_OK;
    for (int i = 0; status == OM_OK && i < pending->node_count; i++) {
        status = copy_node(pending->nodes[i], &graph, inputs);
    }
    if (status == OM_OK && graph.output_count && key) {
        const om_plan *plan = NULL;
        status = om_eager_plans_add(&eager->plans, key, &graph, &eager->device, &plan);
        status = status == OM_OK ? run(eager, plan, inputs, outputs) : status;
    } else if (status == OM_OK && graph.output_count) {
        status = evaluate(eager, &graph, inputs, outputs);
    }
    om_graph_free(&graph);
    return status;
}

static om_status compute(om_eager *eager, om_tensor **inputs, om_tensor **outputs) {
    const om_graph *pending = &eager->context.graph;
    om_eager_key key;
    /* A linked plan would hold its device's memory. */
    bool keyed = !eager->device.backend->link && om_eager_key_make(pending, &key, inputs);
    const om_plan *plan = keyed ? om_eager_plans_find(&eager->plans, &key) : NULL;
    om_status status = plan ? run(eager, plan, inputs, outputs)
                            : compile_and_run(eager, keyed ? &key : NULL, inputs, outputs);
    for (int i = 0; i < pending->node_count; i++) {
        om_value *value = pending->nodes[i]->out;
        if (value->holds && (value->tensor = *outputs++)) {
            value->layout = value->tensor->layout;
        }
    }
    return status;
}

/* Backwards, so that an input still has its producer if it had one when it was recorded. */
static void remove_nodes(om_graph *pending) {
    while (pending->node_count) {
        om_node *node = pending->nodes[--pending->node_count];
        for (int i = 0; i < OM_MAX_OP_INPUTS; i++) {
            if (node->in[i] && !node->in[i]->producer) {
                node->in[i]->stand_in = NULL;
                om_value_release(node->in[i], true);
            }
        }
        node->out->stand_in = NULL;
        node->out->producer = NULL;
        om_value_release(node->out, false);
        om_node_free(node);
    }
}

/* The value that stands for tensor goes on with a copy of its present contents. */
static om_status detach(om_eager *eager, om_tensor *tensor) {
    om_capture *capture = om_captures_find(&eager->context.captures, tensor);
    if (capture && capture->initial->holds) {
        om_tensor *copy = NULL;
        OM_TRY(om_tensor_recycled(eager->recycler, &tensor->shape, tensor->dtype, tensor->layout,
                                  &copy));
        memcpy(copy->data, tensor->data, om_tensor_bytes(tensor));
        om_tensor_release(capture->initial->tensor);
        capture->initial->tensor = copy;
    }
    if (capture) {
        om_captures_remove(&eager->context.captures, capture);
    }
    return OM_OK;
}

static om_status assign_now(om_eager *eager, om_tensor *tensor, const om_value *value) {
    OM_TRY(om_tensor_make_writable(tensor));
    OM_TRY(detach(eager, tensor));
    return om_eager_copy(eager, value->tensor, tensor);
}

/* After a failure, it only removes them. */
static om_status make_assignments(om_eager *eager, om_status status) {
    om_captures *assignments = &eager->context.assignments;
    while (assignments->count) {
        om_capture *next = assignments->items;
        status = status == OM_OK ? assign_now(eager, next->tensor, next->initial) : status;
        om_value_release(next->initial, true);
        om_captures_remove(assignments, next);
    }
    return status;
}

static om_status flush(om_context *ctx) {
    om_status status = ctx->status;
    if (status == OM_OK) {
        size_t count = (size_t)ctx->graph.node_count;
        om_tensor *of_one[1 + OM_MAX_OP_INPUTS] = {0};
        om_tensor **tensors = count == 1 ? of_one : om_alloc(count, sizeof of_one);
        status = tensors ? compute(om_eager_of(ctx), tensors + count, tensors) : OM_ERROR_MEMORY;
        om_free(count == 1 ? NULL : tensors);
    }
    remove_nodes(&ctx->graph);
    return make_assignments(om_eager_of(ctx), status);
}

om_status om_context_create(const om_device_options *options, om_context **ctx) {
    if (!ctx) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_context_create: ctx is NULL");
    }
    *ctx = NULL;
    om_device device;
    OM_TRY(om_device_open(options, &device));
    om_eager *eager = om_alloc(1, sizeof *eager);
    if (!eager || !(eager->recycler = om_recycler_create())) {
        om_free(eager);
        return OM_ERROR_MEMORY;
    }
    eager->context.flush = flush;
    eager->device = device;
    *ctx = &eager->context;
    return OM_OK;
}

void om_context_destroy(om_context *ctx) {
    if (ctx && !om_context_is_tracing(ctx)) {
        om_eager *eager = om_eager_of(ctx);
        ctx->status = OM_ERROR_CANCELLED; /* So that what is pending is dropped. */
        flush(ctx);
        om_context_clear(ctx);
        om_eager_plans_free(&eager->plans);
        om_recycler_close(eager->recycler);
        om_buffer_free(eager->workspace, eager->workspace_bytes);
        om_free(eager);
    }
}
