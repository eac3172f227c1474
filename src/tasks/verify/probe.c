#include "tasks/verify/probe.h"

#include "core/memory.h"
#include "ops/identity.h"
#include "ops/movement.h"
#include "ops/quantization.h"
#include "runtime/pass_list.h"

const char *om_probe_stage_name(int stage) {
    for (const om_pass *pass = om_passes; pass->name; pass++) {
        if (pass->role != OM_PASS_REQUIRED && stage-- == 0) {
            return pass->name;
        }
    }
    return stage == 0 ? "join" : NULL;
}

int om_probe_stage_count(void) {
    int count = 0;
    while (om_probe_stage_name(count)) {
        count++;
    }
    return count;
}

static bool is_quantized(const om_graph *graph) {
    bool found = false;
    for (int i = 0; i < graph->node_count; i++) {
        found = found || om_is_conversion(graph->nodes[i]);
    }
    return found;
}

static bool requantizes(const om_graph *graph) {
    bool found = false;
    for (int i = 0; i < graph->node_count; i++) {
        const om_node *node = graph->nodes[i];
        found = found || (node->op == &om_op_quantize && node->in[0]->producer);
    }
    return found;
}

static void read_stand_ins(om_node *node) {
    for (int input = 0; input < OM_MAX_NODE_INPUTS; input++) {
        if (node->in[input] && node->in[input]->stand_in) {
            node->in[input] = node->in[input]->stand_in;
        }
    }
}

/* No back end has a step for them, and simplifying may be left out. */
static void drop_identities(om_graph *graph) {
    for (int i = 0; i < graph->node_count; i++) {
        om_node *node = graph->nodes[i];
        read_stand_ins(node);
        node->out->stand_in = node->op == &om_op_identity ? node->in[0] : NULL;
    }
    for (int i = 0; i < graph->output_count; i++) {
        om_value **value = &graph->outputs[i].value;
        *value = (*value)->stand_in ? (*value)->stand_in : *value;
    }
    om_graph_forget_stand_ins(graph);
    om_graph_prune(graph);
}

static om_status expose(om_graph *graph, om_value *value) {
    return om_graph_add_output(graph, (om_output){value, OM_NCHW, NULL});
}

/* Which value each output that was added stands for, since passes may put another in its place. */
typedef struct sightings {
    int first_output;
    int *values;
    int count;
} sightings;

static om_status add_sighting(sightings *list, int value) {
    int *values = om_with_room(list->values, list->count, sizeof *values);
    if (!values) {
        return OM_ERROR_MEMORY;
    }
    list->values = values;
    values[list->count++] = value;
    return OM_OK;
}

static om_status follow(om_graph *graph, const om_probe *leader, sightings *list) {
    for (int i = 0; i < graph->node_count; i++) {
        om_node *node = graph->nodes[i];
        read_stand_ins(node);
        for (int out = 0; out < OM_MAX_NODE_OUTPUTS && node->outs[out]; out++) {
            om_value *value = node->outs[out];
            om_tensor *given = leader->seen[value->index];
            if (given) {
                value->stand_in = om_graph_add_constant(graph, given);
                OM_TRY(value->stand_in ? expose(graph, value) : OM_ERROR_MEMORY);
                OM_TRY(add_sighting(list, value->index));
            }
        }
    }
    om_graph_forget_stand_ins(graph);
    return OM_OK;
}

/* The copies come last, so that no step loses the neighbour that it would be joined with. */
static om_status copy_out_steps(om_graph *graph, sightings *list) {
    int step_count = graph->node_count;
    for (int i = 0; i < step_count; i++) {
        for (int out = 0; out < OM_MAX_NODE_OUTPUTS && graph->nodes[i]->outs[out]; out++) {
            om_value *value = graph->nodes[i]->outs[out];
            om_node copy = {.op = &om_op_relayout, .in = {value}, .name = "probe"};
            om_value *copied = om_graph_insert(graph, graph->node_count, &copy, value);
            OM_TRY(copied ? om_graph_add_output(graph, (om_output){copied, value->layout, NULL})
                          : OM_ERROR_MEMORY);
            OM_TRY(add_sighting(list, value->index));
        }
    }
    om_graph_prune(graph);
    return OM_OK;
}

static om_status run_passes(om_probe *probe, const om_probe_options *options, sightings *list) {
    om_graph *graph = &probe->plan.graph;
    drop_identities(graph);
    const om_pass *pass = om_passes;
    int stage = 0;
    bool in_integers = is_quantized(graph) && !options->in_floats;
    for (; in_integers && pass->role == OM_PASS_PORTABLE; pass++, stage++) {
        OM_TRY(om_pass_run(pass, graph, options->device));
    }
    probe->shared_values = graph->value_count;
    probe->requantizes = requantizes(graph);
    list->first_output = graph->output_count;
    OM_TRY(options->follows ? follow(graph, options->follows, list) : OM_OK);
    if (options->watched) {
        OM_TRY(expose(graph, graph->values[options->watched->index]));
        OM_TRY(add_sighting(list, options->watched->index));
    }
    om_graph_prune(graph);
    for (; pass->name; pass++) {
        if (pass->role == OM_PASS_REQUIRED || stage++ < options->stages) {
            OM_TRY(om_pass_run(pass, graph, options->device));
        }
    }
    return options->sees_steps ? copy_out_steps(graph, list) : OM_OK;
}

static om_status compile(const om_function *function, om_tensor *const *inputs,
                         const om_probe_options *options, om_probe *probe, sightings *list) {
    om_context ctx = {0};
    om_status status = om_function_trace(function, &(om_signature){inputs, NULL, false}, &ctx);
    om_plan_start(&ctx.graph, options->device, &probe->plan);
    om_context_clear(&ctx);
    OM_TRY(status);
    OM_TRY(run_passes(probe, options, list));
    om_backend backend = *options->device->backend;
    om_device device = *options->device;
    if (backend.join && options->stages < om_probe_stage_count()) {
        backend.join = NULL;
        device.backend = &backend;
    }
    return om_plan_assemble(&probe->plan, &device, &probe->weights);
}

static om_status run(om_probe *probe, om_tensor *const *inputs, const sightings *list) {
    const om_graph *graph = &probe->plan.graph;
    probe->outputs = om_alloc((size_t)graph->output_count, sizeof(om_tensor *));
    probe->seen = om_alloc((size_t)graph->value_count, sizeof(om_tensor *));
    if (!probe->outputs || !probe->seen) {
        return OM_ERROR_MEMORY;
    }
    for (int i = 0; i < graph->output_count; i++) {
        const om_output *output = &graph->outputs[i];
        if (!output->replaces) {
            OM_TRY(om_tensor_new_typed(&output->value->shape, output->value->dtype, output->layout,
                                       &probe->outputs[i]));
        }
    }
    for (int i = 0; i < graph->input_count; i++) {
        probe->seen[graph->inputs[i]->index] = inputs[i];
    }
    for (int i = 0; i < list->count; i++) {
        probe->seen[list->values[i]] = probe->outputs[list->first_output + i];
    }
    size_t bytes = probe->plan.workspace_bytes;
    void *workspace = om_buffer_alloc(bytes);
    if (!workspace) {
        return OM_ERROR_MEMORY;
    }
    om_status status = om_plan_run(&probe->plan, inputs, probe->outputs, workspace, NULL);
    om_buffer_free(workspace, bytes);
    return status;
}

om_status om_probe_run(const om_function *function, om_tensor *const *inputs,
                       const om_probe_options *options, om_probe *probe) {
    *probe = (om_probe){0};
    sightings list = {0};
    om_status status = compile(function, inputs, options, probe, &list);
    status = status == OM_OK ? run(probe, inputs, &list) : status;
    om_free(list.values);
    return status;
}

void om_probe_free(om_probe *probe) {
    for (int i = 0; probe->outputs && i < probe->plan.graph.output_count; i++) {
        om_tensor_release(probe->outputs[i]);
    }
    om_free(probe->outputs);
    om_free(probe->seen);
    om_plan_free(&probe->plan);
    *probe = (om_probe){0};
}

const om_tensor *om_probe_contents(const om_probe *probe, const om_value *value) {
    bool is_known = value->graph == &probe->plan.graph || value->index < probe->shared_values;
    return is_known ? probe->seen[value->index] : NULL;
}
