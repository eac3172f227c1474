#include "core/error.h"
#include "ops/movement.h"
#include "passes/passes.h"

/* With one channel or one pixel, both layouts are the same bytes. */
static bool has_layout(const om_value *value, om_layout layout) {
    const int64_t *dims = value->shape.dims;
    return value->layout == layout || dims[OM_C] <= 1 || dims[OM_H] * dims[OM_W] <= 1;
}

static om_value *insert_relayout(om_graph *graph, int position, om_value *value, om_layout layout) {
    om_node node = {.op = &om_op_relayout, .in = {value}, .name = "relayout"};
    om_value *converted = om_graph_insert(graph, position, &node, &value->shape);
    if (converted) {
        converted->layout = layout;
    }
    return converted;
}

static om_value *earlier_relayout(const om_graph *graph, int position, const om_value *value) {
    for (int i = 0; i < position; i++) {
        if (graph->nodes[i]->op == &om_op_relayout && graph->nodes[i]->in[0] == value) {
            return graph->nodes[i]->out;
        }
    }
    return NULL;
}

/* Moves *position past the conversions that it inserts. */
static om_status lay_out_node(om_graph *graph, int *position, const om_backend *backend) {
    om_node *node = graph->nodes[*position];
    om_layout shared = om_result_layout(backend, node->op, &node->out->shape);
    node->out->layout = shared;
    for (int input = 0; input < OM_MAX_NODE_INPUTS; input++) {
        om_value *value = node->in[input];
        om_layout wanted = node->op->any_layout >> input & 1 ? shared : OM_NCHW;
        if (value && !(node->op->own_layout >> input & 1) && !has_layout(value, wanted)) {
            om_value *converted = earlier_relayout(graph, *position, value);
            if (!converted) {
                converted = insert_relayout(graph, (*position)++, value, wanted);
            }
            if (!converted) {
                return OM_ERROR_MEMORY;
            }
            node->in[input] = converted;
        }
    }
    return OM_OK;
}

static bool needs_copy(const om_graph *graph, int output, om_layout layout) {
    const om_value *value = graph->outputs[output];
    bool repeated = false;
    for (int i = 0; i < output; i++) {
        repeated = repeated || graph->outputs[i] == value;
    }
    return repeated || !value->producer || !has_layout(value, layout);
}

om_status om_choose_layouts(om_graph *graph, const om_backend *backend,
                            const om_layout *output_layouts) {
    for (int i = 0; i < graph->node_count; i++) {
        OM_TRY(lay_out_node(graph, &i, backend));
    }
    for (int i = 0; i < graph->output_count; i++) {
        OM_TRY(om_layout_check(&graph->outputs[i]->shape, output_layouts[i]));
        if (needs_copy(graph, i, output_layouts[i])) {
            graph->outputs[i] =
                insert_relayout(graph, graph->node_count, graph->outputs[i], output_layouts[i]);
            if (!graph->outputs[i]) {
                return OM_ERROR_MEMORY;
            }
        }
    }
    om_graph_prune(graph);
    return OM_OK;
}
