#include "runtime/plan.h"

#include "core/arithmetic.h"
#include "core/clock.h"
#include "core/error.h"
#include "core/memory.h"
#include "passes/passes.h"

/* A run's base pointers: the arena, then the inputs, then the outputs. */
enum { ARENA, FIRST_INPUT, FIRST_OUTPUT = FIRST_INPUT + OM_MAX_GRAPH_PORTS };
enum { BASE_COUNT = FIRST_OUTPUT + OM_MAX_GRAPH_PORTS };

typedef struct om_address {
    int base;
    size_t offset;
} om_address;

static om_status prepare_steps(om_plan *plan, const om_device *device, om_weight_cache *cache) {
    plan->steps = om_alloc((size_t)plan->graph.node_count, sizeof *plan->steps);
    if (!plan->steps) {
        return OM_ERROR_MEMORY;
    }
    for (int i = 0; i < plan->graph.node_count; i++) {
        om_step *step = &plan->steps[i];
        step->node = plan->graph.nodes[i];
        step->threads = device->threads;
        if (om_shape_count(&step->node->out->shape) > 0) {
            OM_TRY(om_blame(device->backend->prepare(device, cache, step), step->node->name));
        }
    }
    return OM_OK;
}

static size_t larger_in_lines(size_t a, size_t b) {
    return om_align(a > b ? a : b, OM_CACHE_LINE);
}

static void size_workspace(om_plan *plan) {
    int64_t threads = 0;
    for (int i = 0; i < plan->graph.node_count; i++) {
        const om_step *step = &plan->steps[i];
        plan->scratch_bytes = larger_in_lines(plan->scratch_bytes, step->scratch_bytes);
        plan->thread_stride = larger_in_lines(plan->thread_stride, step->thread_scratch_bytes);
        threads = om_max(threads, step->thread_scratch_bytes ? step->threads : 0);
    }
    plan->workspace_bytes =
        plan->arena_bytes + plan->scratch_bytes + (size_t)threads * plan->thread_stride;
}

static om_status assign_addresses(om_plan *plan) {
    const om_graph *graph = &plan->graph;
    plan->addresses = om_alloc((size_t)graph->value_count, sizeof *plan->addresses);
    size_t *offsets = om_alloc((size_t)graph->value_count, sizeof *offsets);
    om_status status = plan->addresses && offsets
                           ? om_plan_memory(graph, plan->steps, offsets, &plan->arena_bytes)
                           : OM_ERROR_MEMORY;
    if (status == OM_OK) {
        for (int i = 0; i < graph->value_count; i++) {
            plan->addresses[i] = (om_address){ARENA, offsets[i]};
        }
        for (int i = 0; i < graph->input_count; i++) {
            plan->addresses[graph->inputs[i]->index] = (om_address){FIRST_INPUT + i, 0};
        }
        for (int i = 0; i < graph->output_count; i++) {
            plan->addresses[graph->outputs[i]->index] = (om_address){FIRST_OUTPUT + i, 0};
        }
    }
    om_free(offsets);
    return status;
}

om_status om_plan_compile(om_graph *graph, const om_layout *output_layouts, const om_device *device,
                          om_weight_cache *cache, om_plan *plan) {
    *plan = (om_plan){.graph = *graph};
    *graph = (om_graph){0};
    for (int i = 0; i < plan->graph.value_count; i++) {
        plan->graph.values[i]->graph = &plan->graph; /* No later trace may take it for its own. */
    }
    OM_TRY(om_fold_batch_norm(&plan->graph, device->backend));
    OM_TRY(om_fuse(&plan->graph, device->backend));
    OM_TRY(om_choose_layouts(&plan->graph, device->backend, output_layouts));
    OM_TRY(prepare_steps(plan, device, cache));
    OM_TRY(assign_addresses(plan));
    size_workspace(plan);
    return OM_OK;
}

void om_plan_free(om_plan *plan) {
    for (int i = 0; plan->steps && i < plan->graph.node_count; i++) {
        om_free(plan->steps[i].state);
        om_weights_release(plan->steps[i].weights);
    }
    om_free(plan->steps);
    om_free(plan->addresses);
    om_graph_free(&plan->graph);
    *plan = (om_plan){0};
}

static float *locate(const om_plan *plan, char *const *bases, const om_value *value) {
    if (!value) {
        return NULL;
    }
    const om_address *address = &plan->addresses[value->index];
    return value->tensor ? value->tensor->data : (void *)(bases[address->base] + address->offset);
}

void om_plan_run(const om_plan *plan, om_tensor *const *inputs, om_tensor *const *outputs,
                 void *workspace, double *clock_ms) {
    const om_graph *graph = &plan->graph;
    char *bases[BASE_COUNT] = {[ARENA] = workspace};
    for (int i = 0; i < graph->input_count; i++) {
        bases[FIRST_INPUT + i] = inputs[i]->data;
    }
    for (int i = 0; i < graph->output_count; i++) {
        bases[FIRST_OUTPUT + i] = outputs[i]->data;
    }
    for (int i = 0; i < graph->node_count; i++) {
        const om_step *step = &plan->steps[i];
        om_operands operands = {.out = locate(plan, bases, step->node->out),
                                .scratch = bases[ARENA] + plan->arena_bytes,
                                .thread_scratch =
                                    bases[ARENA] + plan->arena_bytes + plan->scratch_bytes,
                                .thread_stride = plan->thread_stride};
        for (int input = 0; input < OM_MAX_NODE_INPUTS; input++) {
            operands.in[input] = locate(plan, bases, step->node->in[input]);
        }
        if (clock_ms) {
            clock_ms[i] = om_now_ms();
        }
        if (step->run) { /* An empty output has nothing to run. */
            step->run(step, &operands);
        }
    }
    if (clock_ms) {
        clock_ms[graph->node_count] = om_now_ms();
    }
}
