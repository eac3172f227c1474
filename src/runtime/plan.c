#include "runtime/plan.h"

#include "core/arithmetic.h"
#include "core/clock.h"
#include "core/error.h"
#include "core/memory.h"
#include "ops/custom.h"
#include "passes/passes.h"
#include "runtime/custom_step.h"

typedef struct om_address {
    enum { IN_ARENA, IN_INPUT, IN_OUTPUT, IN_TENSOR } kind;
    size_t place; /* An offset in the arena, or the number of an input or an output. */
    const om_tensor *tensor;
} om_address;

static bool has_work(const om_node *node) {
    bool work = false;
    for (int i = 0; i < OM_MAX_NODE_OUTPUTS && node->outs[i]; i++) {
        work = work || om_shape_count(&node->outs[i]->shape) > 0;
    }
    return work;
}

static om_status prepare_steps(om_plan *plan, const om_device *device, om_weight_cache *cache) {
    plan->steps = om_alloc((size_t)plan->graph.node_count, sizeof *plan->steps);
    if (!plan->steps) {
        return OM_ERROR_MEMORY;
    }
    for (int i = 0; i < plan->graph.node_count; i++) {
        om_step *step = &plan->steps[i];
        *step = (om_step){.node = plan->graph.nodes[i], .cache = cache, .threads = device->threads};
        if (has_work(step->node) && om_is_custom(step->node->op)) {
            om_prepare_custom(step);
        } else if (has_work(step->node)) {
            OM_TRY(om_blame(device->backend->prepare(device, step), step->node->name));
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
            const om_value *value = graph->values[i];
            const om_tensor *tensor = value->tensor ? value->tensor : value->variable;
            plan->addresses[i] = (om_address){tensor ? IN_TENSOR : IN_ARENA, offsets[i], tensor};
        }
        for (int i = 0; i < graph->input_count; i++) {
            plan->addresses[graph->inputs[i]->index] = (om_address){IN_INPUT, (size_t)i, NULL};
        }
        for (int i = 0; i < graph->output_count; i++) {
            const om_output *output = &graph->outputs[i];
            plan->addresses[output->value->index] = output->replaces
                                                        ? plan->addresses[output->replaces->index]
                                                        : (om_address){IN_OUTPUT, (size_t)i, NULL};
        }
    }
    om_free(offsets);
    return status;
}

om_status om_plan_compile(om_graph *graph, const om_device *device, om_weight_cache *cache,
                          om_plan *plan) {
    *plan = (om_plan){.graph = *graph};
    *graph = (om_graph){0};
    for (int i = 0; i < plan->graph.value_count; i++) {
        plan->graph.values[i]->graph = &plan->graph; /* No later trace may take it for its own. */
    }
    OM_TRY(om_simplify(&plan->graph));
    OM_TRY(om_lower_to_integers(&plan->graph));
    OM_TRY(om_fold_batch_norm(&plan->graph, device->backend));
    OM_TRY(om_fuse(&plan->graph, device->backend));
    OM_TRY(om_choose_layouts(&plan->graph, device->backend));
    OM_TRY(om_fuse_separable(&plan->graph, device->backend));
    OM_TRY(om_recompute(&plan->graph));
    OM_TRY(device->backend->runs_loops ? om_schedule(&plan->graph) : OM_OK);
    OM_TRY(om_place_updates(&plan->graph));
    OM_TRY(prepare_steps(plan, device, cache));
    OM_TRY(om_join_steps(&plan->graph, device, plan->steps));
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
    om_captures_free(&plan->captures);
    om_graph_free(&plan->graph);
    *plan = (om_plan){0};
}

bool om_plan_is_stale(const om_plan *plan) {
    bool stale = false;
    for (int i = 0; i < plan->captures.count; i++) {
        const om_capture *capture = &plan->captures.items[i];
        stale = stale || (!capture->initial->variable && capture->id != capture->tensor->id);
    }
    return stale;
}

typedef struct run {
    const om_plan *plan;
    om_tensor *const *inputs, *const *outputs;
    char *workspace;
} run;

static float *locate(const run *now, const om_value *value) {
    if (!value) {
        return NULL;
    }
    const om_address *address = &now->plan->addresses[value->index];
    return address->kind == IN_ARENA    ? (void *)(now->workspace + address->place)
           : address->kind == IN_INPUT  ? now->inputs[address->place]->data
           : address->kind == IN_OUTPUT ? now->outputs[address->place]->data
                                        : address->tensor->data;
}

static void locate_operands(const run *now, const om_step *step, om_operands *operands) {
    const om_plan *plan = now->plan;
    *operands = (om_operands){
        .scratch = now->workspace + plan->arena_bytes,
        .thread_scratch = now->workspace + plan->arena_bytes + plan->scratch_bytes,
        .thread_stride = plan->thread_stride,
    };
    for (int i = 0; i < OM_MAX_NODE_INPUTS; i++) {
        operands->in[i] = locate(now, step->node->in[i]);
    }
    for (int i = 0; i < OM_MAX_NODE_OUTPUTS; i++) {
        operands->outs[i] = locate(now, step->node->outs[i]);
    }
}

static om_status run_step(const run *now, const om_step *step) {
    om_status status = OM_OK;
    om_operands own;
    om_operands prologue;
    om_operands epilogue;
    locate_operands(now, step, &own);
    if (step->prologue) {
        locate_operands(now, step->prologue, &prologue);
        own.prologue = &prologue;
    }
    if (step->epilogue) {
        locate_operands(now, step->epilogue, &epilogue);
        own.epilogue = &epilogue;
    }
    own.status = &status;
    step->run(step, &own);
    return status;
}

om_status om_plan_run(const om_plan *plan, om_tensor *const *inputs, om_tensor *const *outputs,
                      void *workspace, double *clock_ms) {
    const om_graph *graph = &plan->graph;
    run now = {plan, inputs, outputs, workspace};
    om_status status = OM_OK;
    for (int i = 0; status == OM_OK && i < graph->node_count; i++) {
        const om_step *step = &plan->steps[i];
        if (clock_ms) {
            clock_ms[i] = om_now_ms();
        }
        if (step->run && !step->joined) { /* An empty output has nothing to run. */
            status = run_step(&now, step);
        }
    }
    if (clock_ms) {
        clock_ms[graph->node_count] = om_now_ms();
    }
    for (int i = 0; i < graph->output_count; i++) {
        const om_value *replaced = graph->outputs[i].replaces;
        om_tensor_renew(replaced ? replaced->variable : outputs[i]);
    }
    return status;
}
