/* Which values are known while tracing, which are compiled, and which must wait for contents. */
#include "core/error.h"
#include "formats/onnx/program.h"

#include <string.h>

typedef struct sweep {
    om_onnx_slot *slots;
    bool finds_late_nodes;
    bool is_unsettled; /* A loop's state has moved to a later stage since its body was seen. */
} sweep;

static om_onnx_stage later(om_onnx_stage a, om_onnx_stage b) {
    return a > b ? a : b;
}

static om_onnx_stage stage_at(const sweep *own, om_onnx_slots list, int index) {
    return index >= 0 && index < list.count && list.at[index] >= 0
               ? own->slots[list.at[index]].stage
               : OM_WHILE_TRACING;
}

static om_onnx_stage stage_graph(sweep *own, om_onnx_graph *graph);

/* A Loop's body takes the iteration's number first, and gives the condition first. */
static bool carry_state(const sweep *own, const om_onnx_node *node, const om_onnx_graph *body) {
    bool is_scan = strcmp(node->op->name, "Scan") == 0;
    bool moved = false;
    for (int i = !is_scan; i < body->inputs.count; i++) {
        om_onnx_stage *stage = &own->slots[body->inputs.at[i]].stage;
        om_onnx_stage next =
            later(stage_at(own, node->inputs, i),
                  is_scan ? OM_WHILE_RUNNING : stage_at(own, body->outputs, i - 1));
        moved = moved || next > *stage;
        *stage = later(*stage, next);
    }
    return moved;
}

// NOLINTNEXTLINE(misc-no-recursion): the check of support has bounded the nesting.
static om_onnx_stage stage_node(sweep *own, const om_onnx_node *node) {
    om_onnx_stage stage = OM_WHILE_TRACING;
    for (int i = 0; i < node->reads.count; i++) {
        stage = later(stage, stage_at(own, node->reads, i));
    }
    bool waits = stage == OM_AFTERWARDS;
    for (int i = 0; i < node->inputs.count; i++) {
        waits = waits || (om_onnx_is_setting(node, i) && stage_at(own, node->inputs, i));
    }
    for (int i = 0; i < 2 && node->bodies[i]; i++) {
        carry_state(own, node, node->bodies[i]);
        waits |= stage_graph(own, node->bodies[i]) == OM_AFTERWARDS;
        waits |= strcmp(node->op->name, "Loop") == 0 && stage_at(own, node->bodies[i]->outputs, 0);
        own->is_unsettled |= carry_state(own, node, node->bodies[i]);
    }
    return waits && own->finds_late_nodes      ? OM_AFTERWARDS
           : node->op->flags & OM_READS_SHAPES ? OM_WHILE_TRACING
                                               : stage;
}

// NOLINTNEXTLINE(misc-no-recursion): as above.
static om_onnx_stage stage_graph(sweep *own, om_onnx_graph *graph) {
    om_onnx_stage latest = OM_WHILE_TRACING;
    for (om_onnx_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        node->stage = stage_node(own, node);
        latest = later(latest, node->stage);
        for (int i = 0; i < node->outputs.count; i++) {
            if (node->outputs.at[i] >= 0) {
                own->slots[node->outputs.at[i]].stage = node->stage;
            }
        }
    }
    return latest;
}

static om_status settle(om_onnx_program *program, bool finds_late_nodes) {
    enum { MOST_SWEEPS = 64 };
    for (int i = 0; i < MOST_SWEEPS; i++) {
        sweep own = {program->slots, finds_late_nodes, false};
        stage_graph(&own, &program->graph);
        if (!own.is_unsettled) {
            return OM_OK;
        }
    }
    return OM_FAIL(OM_ERROR_LIMIT, "a loop passes a value along over %d states", MOST_SWEEPS);
}

// NOLINTNEXTLINE(misc-no-recursion): as above.
static void mark_settings(om_onnx_slot *slots, const om_onnx_graph *graph) {
    for (int position = graph->node_count - 1; position >= 0; position--) {
        const om_onnx_node *node = &graph->nodes[position];
        bool gives_one = false;
        for (int i = 0; i < node->outputs.count; i++) {
            gives_one |= node->outputs.at[i] >= 0 && slots[node->outputs.at[i]].is_setting;
        }
        gives_one = gives_one && !(node->op->flags & OM_READS_SHAPES);
        for (int i = 0; i < node->inputs.count; i++) {
            om_onnx_slot *slot = node->inputs.at[i] >= 0 ? &slots[node->inputs.at[i]] : NULL;
            if (slot && slot->stage <= OM_FROM_SMALL_INPUTS) {
                slot->is_setting |= gives_one || om_onnx_is_setting(node, i);
            }
        }
        for (int i = 0; i < 2 && node->bodies[i]; i++) {
            mark_settings(slots, node->bodies[i]);
        }
    }
}

static void list_results(om_onnx_program *program, om_onnx_slots wanted, bool *listed) {
    for (int i = 0; i < wanted.count; i++) {
        const om_onnx_slot *slot = &program->slots[wanted.at[i]];
        if (slot->stage != OM_AFTERWARDS && !slot->tensor && !listed[wanted.at[i]]) {
            listed[wanted.at[i]] = true;
            program->results.at[program->results.count++] = wanted.at[i];
        }
    }
}

static om_status find_results(om_onnx_network *network) {
    om_onnx_program *program = network->program;
    const om_onnx_graph *graph = &program->graph;
    size_t count = (size_t)program->slot_count;
    bool *listed = om_onnx_alloc(&network->document, count, sizeof *listed);
    program->results.at = om_onnx_alloc(&network->document, count, sizeof(int));
    if (!listed || !program->results.at) {
        return OM_ERROR_MEMORY;
    }
    const char *first_late = NULL;
    for (int i = graph->node_count - 1; i >= 0; i--) {
        if (graph->nodes[i].stage == OM_AFTERWARDS) {
            first_late = graph->nodes[i].name;
            list_results(program, graph->nodes[i].reads, listed);
        }
    }
    list_results(program, graph->outputs, listed);
    program->results = first_late ? program->results : graph->outputs;
    network->needs_contents = first_late ? first_late : network->needs_contents;
    return OM_OK;
}

om_status om_onnx_find_stages(om_onnx_network *network) {
    om_onnx_program *program = network->program;
    const int *inputs = program->graph.inputs.at;
    for (int i = 0; i < network->input_count; i++) {
        int rank = network->inputs[i].shape.rank;
        program->slots[inputs[i]].stage =
            rank == 0 || rank == 1 ? OM_FROM_SMALL_INPUTS : OM_WHILE_RUNNING;
    }
    OM_TRY(settle(program, false));
    mark_settings(program->slots, &program->graph);
    for (int i = 0; i < program->slot_count; i++) {
        program->slots[i].stage = OM_WHILE_TRACING;
    }
    for (int i = 0; i < network->input_count; i++) {
        om_onnx_slot *input = &program->slots[inputs[i]];
        input->stage = input->is_setting ? OM_WHILE_TRACING : OM_WHILE_RUNNING;
        program->has_setting_inputs |= input->is_setting;
        network->needs_contents = input->is_setting ? input->name : network->needs_contents;
    }
    OM_TRY(settle(program, true));
    return find_results(network);
}
