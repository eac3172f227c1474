#include "runtime/plan.h"

#include "core/arithmetic.h"
#include "core/clock.h"
#include "core/error.h"
#include "core/interrupt.h"
#include "core/memory.h"
#include "ops/custom.h"
#include "ops/movement.h"
#include "ops/quantization.h"
#include "passes/passes.h"
#include "runtime/custom_step.h"
#include "runtime/pass_list.h"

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
            if (device->backend->link) {
                return OM_FAIL(OM_ERROR_UNSUPPORTED,
                               "%s: a custom op's function runs on the host, so not on %s",
                               om_op_name(step->node), device->name);
            }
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
    size_t alignment = plan->backend->alignment ? plan->backend->alignment : OM_CACHE_LINE;
    plan->addresses = om_alloc((size_t)graph->value_count, sizeof *plan->addresses);
    size_t *offsets = om_alloc((size_t)graph->value_count, sizeof *offsets);
    om_status status = plan->addresses && offsets ? om_plan_memory(graph, plan->steps, alignment,
                                                                   offsets, &plan->arena_bytes)
                                                  : OM_ERROR_MEMORY;
    if (status == OM_OK) {
        for (int i = 0; i < graph->value_count; i++) {
            const om_value *value = graph->values[i];
            const om_tensor *tensor = value->tensor ? value->tensor : value->variable;
            plan->addresses[i] =
                (om_address){tensor ? OM_IN_TENSOR : OM_IN_ARENA, offsets[i], tensor};
        }
        for (int i = 0; i < graph->input_count; i++) {
            plan->addresses[graph->inputs[i]->index] = (om_address){OM_IN_INPUT, (size_t)i, NULL};
        }
        for (int i = 0; i < graph->output_count; i++) {
            const om_output *output = &graph->outputs[i];
            plan->addresses[output->value->index] =
                output->replaces ? plan->addresses[output->replaces->index]
                                 : (om_address){OM_IN_OUTPUT, (size_t)i, NULL};
        }
    }
    om_free(offsets);
    return status;
}

void om_plan_start(om_graph *graph, const om_device *device, om_plan *plan) {
    *plan = (om_plan){.graph = *graph, .backend = device->backend};
    *graph = (om_graph){0};
    for (int i = 0; i < plan->graph.value_count; i++) {
        plan->graph.values[i]->graph = &plan->graph; /* No later trace may take it for its own. */
    }
}

om_status om_plan_compile(om_graph *graph, const om_device *device, om_weight_cache *cache,
                          om_plan *plan) {
    om_plan_start(graph, device, plan);
    for (const om_pass *pass = om_passes; pass->name; pass++) {
        OM_TRY(om_pass_run(pass, &plan->graph, device));
    }
    return om_plan_assemble(plan, device, cache);
}

om_status om_plan_assemble(om_plan *plan, const om_device *device, om_weight_cache *cache) {
    OM_TRY(prepare_steps(plan, device, cache));
    OM_TRY(om_join_steps(&plan->graph, device, plan->steps));
    OM_TRY(assign_addresses(plan));
    if (device->backend->link) {
        om_linkage linkage = {plan->steps, plan->graph.node_count, plan->addresses,
                              plan->arena_bytes, cache != NULL};
        return device->backend->link(device, &linkage, &plan->program);
    }
    size_workspace(plan);
    return OM_OK;
}

void om_plan_free(om_plan *plan) {
    if (plan->program) {
        plan->backend->unlink(plan->program);
    }
    for (int i = 0; plan->steps && i < plan->graph.node_count; i++) {
        (plan->steps[i].destroy_state ? plan->steps[i].destroy_state
                                      : om_free)(plan->steps[i].state);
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
    return address->kind == OM_IN_ARENA ? (void *)(now->workspace + address->place)
                                        : om_address_data(address, now->inputs, now->outputs);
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

static om_interval interval_of(const om_step *step, double start_ms, double end_ms) {
    const om_node *node = step->node;
    return (om_interval){node,
                         step->prologue ? step->prologue->node : NULL,
                         step->epilogue ? step->epilogue->node : NULL,
                         step->kernel,
                         node->op == &om_op_relayout ? OM_STEP_LAYOUT
                         : om_is_conversion(node)    ? OM_STEP_QUANTIZATION
                                                     : OM_STEP_COMPUTE,
                         node->op->flops ? node->op->flops(node) : 0,
                         start_ms,
                         end_ms - start_ms};
}

static om_status report_writes(const om_plan *plan, const om_step *step) {
    const om_step *const parts[] = {step->prologue, step, step->epilogue};
    for (size_t part = 0; part < OM_COUNT(parts); part++) {
        for (int i = 0; parts[part] && i < OM_MAX_NODE_OUTPUTS && parts[part]->node->outs[i]; i++) {
            const om_tensor *tensor = plan->addresses[parts[part]->node->outs[i]->index].tensor;
            OM_TRY(tensor ? plan->watcher.watch(plan->watcher.user, tensor) : OM_OK);
        }
    }
    return plan->watcher.watch(plan->watcher.user, NULL);
}

static om_status run_steps(const run *now, om_timeline *timeline) {
    const om_plan *plan = now->plan;
    if (timeline &&
        !(timeline->items = om_alloc((size_t)plan->graph.node_count, sizeof(om_interval)))) {
        return OM_ERROR_MEMORY;
    }
    double began = timeline ? om_now_ms() : 0;
    for (const om_step *step = plan->steps; step < plan->steps + plan->graph.node_count; step++) {
        OM_TRY(plan->interruptible ? om_check_interrupt() : OM_OK);
        double start = timeline ? om_now_ms() : 0;
        OM_TRY(step->run && !step->joined ? run_step(now, step)
                                          : OM_OK); /* An empty output has nothing to run. */
        OM_TRY(plan->watcher.watch && !step->joined ? report_writes(plan, step) : OM_OK);
        if (timeline && !step->joined) {
            timeline->items[timeline->count++] =
                interval_of(step, start - began, om_now_ms() - began);
        }
    }
    return OM_OK;
}

om_status om_plan_run(const om_plan *plan, om_tensor *const *inputs, om_tensor *const *outputs,
                      void *workspace, om_timeline *timeline) {
    const om_graph *graph = &plan->graph;
    om_status status = plan->program
                           ? plan->backend->run(plan->program, inputs, outputs, timeline)
                           : run_steps(&(run){plan, inputs, outputs, workspace}, timeline);
    for (int i = 0; i < graph->output_count; i++) {
        const om_value *replaced = graph->outputs[i].replaces;
        om_tensor_renew(replaced ? replaced->variable : outputs[i]);
    }
    return status;
}
