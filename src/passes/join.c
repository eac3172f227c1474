#include "core/error.h"
#include "ops/loop.h"
#include "passes/passes.h"

static bool writes_variable(const om_graph *graph, const om_node *node) {
    bool writes = false;
    for (int i = 0; i < graph->output_count; i++) {
        writes =
            writes || (graph->outputs[i].replaces && graph->outputs[i].value->producer == node);
    }
    return writes;
}

/* An update in place counts on all earlier steps being over. */
static om_step *free_loop(const om_graph *graph, om_step *steps, int position) {
    om_step *step = position >= 0 && position < graph->node_count ? &steps[position] : NULL;
    bool free = step && step->run && step->node->op == &om_op_loop && !step->joined &&
                !writes_variable(graph, step->node);
    return free ? step : NULL;
}

om_status om_join_steps(const om_graph *graph, const om_device *device, om_step *steps) {
    for (int i = 0; device->backend->join && i < graph->node_count; i++) {
        om_step *step = &steps[i];
        if (step->run && step->node->op->flops && !writes_variable(graph, step->node)) {
            OM_TRY(device->backend->join(step, free_loop(graph, steps, i - 1),
                                         free_loop(graph, steps, i + 1)));
        }
    }
    return OM_OK;
}
