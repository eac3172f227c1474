#include "core/error.h"
#include "ops/loop.h"
#include "ops/movement.h"
#include "passes/passes.h"

/* Whether the node that makes an output's value can write it over the variable that it replaces. */
static bool can_write_in_place(const om_graph *graph, const om_output *output) {
    const om_node *writer = output->value->producer;
    for (int i = graph->node_count - 1;; i--) {
        const om_node *node = graph->nodes[i];
        for (int input = 0; input < OM_MAX_NODE_INPUTS; input++) {
            if (node->in[input] == output->replaces &&
                !(node == writer && om_loop_may_overwrite(node, output->value, input))) {
                return false;
            }
        }
        if (node == writer) {
            return true;
        }
    }
}

om_status om_place_updates(om_graph *graph) {
    for (int i = 0; i < graph->output_count; i++) {
        om_output *output = &graph->outputs[i];
        if (output->replaces && !can_write_in_place(graph, output)) {
            om_node copy = {.op = &om_op_relayout, .in = {output->value}, .name = "assign"};
            output->value = om_graph_insert(graph, graph->node_count, &copy, output->value);
            if (!output->value) {
                return OM_ERROR_MEMORY;
            }
        }
    }
    return OM_OK;
}
