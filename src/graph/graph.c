#include "graph/graph.h"

#include "core/error.h"
#include "core/memory.h"

#include <string.h>

/* Lists double when their length reaches a power of two, so they need no capacity field. */
static void *with_room(void *list, int count) {
    bool full = (count & (count - 1)) == 0;
    return full ? om_resize(list, count ? 2 * (size_t)count : 1, sizeof(void *)) : list;
}

om_value *om_graph_add_value(om_graph *graph, const om_shape *shape, om_layout layout) {
    om_value **values = with_room(graph->values, graph->value_count);
    if (!values) {
        return NULL;
    }
    graph->values = values;
    om_value *value = om_alloc(1, sizeof *value);
    if (value) {
        *value = (om_value){
            .shape = *shape, .layout = layout, .graph = graph, .index = graph->value_count};
        values[graph->value_count++] = value;
    }
    return value;
}

om_value *om_graph_add_constant(om_graph *graph, om_tensor *tensor) {
    om_value *value = om_graph_add_value(graph, &tensor->shape, tensor->layout);
    if (value) {
        value->tensor = om_tensor_retain(tensor);
    }
    return value;
}

om_status om_graph_add_zeros(om_graph *graph, const om_shape *shape, om_value **value) {
    om_tensor *tensor = NULL;
    OM_TRY(om_tensor_new(shape, OM_NCHW, &tensor));
    *value = om_graph_add_constant(graph, tensor);
    om_tensor_release(tensor);
    return *value ? OM_OK : OM_ERROR_MEMORY;
}

om_status om_node_replace(om_node *node, const om_node *replacement) {
    void *attrs = om_alloc(1, replacement->op->attrs_size);
    if (!attrs) {
        return OM_ERROR_MEMORY;
    }
    if (replacement->op->attrs_size) {
        memcpy(attrs, replacement->attrs, replacement->op->attrs_size);
    }
    om_value *out = node->out;
    om_free((void *)node->attrs);
    *node = *replacement;
    node->attrs = attrs;
    node->out = out;
    return OM_OK;
}

static void free_node(om_node *node) {
    om_free((void *)node->attrs);
    om_free(node);
}

om_value *om_graph_insert(om_graph *graph, int position, const om_node *node,
                          const om_shape *shape) {
    om_node **nodes = with_room(graph->nodes, graph->node_count);
    if (!nodes) {
        return NULL;
    }
    graph->nodes = nodes;
    om_value *out = om_graph_add_value(graph, shape, OM_NCHW);
    om_node *copy = out ? om_alloc(1, sizeof *copy) : NULL;
    if (!copy || om_node_replace(copy, node) != OM_OK) {
        om_free(copy);
        return NULL;
    }
    copy->out = out;
    out->producer = copy;
    for (int i = graph->node_count++; i > position; i--) {
        nodes[i] = nodes[i - 1];
    }
    nodes[position] = copy;
    return out;
}

void om_graph_prune(om_graph *graph) {
    for (int i = 0; i < graph->value_count; i++) {
        graph->values[i]->uses = 0;
    }
    for (int i = 0; i < graph->output_count; i++) {
        graph->outputs[i]->uses++;
    }
    for (int i = graph->node_count - 1; i >= 0; i--) {
        om_node *node = graph->nodes[i];
        for (int input = 0; node->out->uses && input < OM_MAX_NODE_INPUTS; input++) {
            if (node->in[input]) {
                node->in[input]->uses++;
            }
        }
    }
    int kept = 0;
    for (int i = 0; i < graph->node_count; i++) {
        om_node *node = graph->nodes[i];
        if (node->out->uses) {
            graph->nodes[kept++] = node;
        } else {
            node->out->producer = NULL;
            free_node(node);
        }
    }
    graph->node_count = kept;
}

void om_graph_drop_scope(om_graph *graph, int scope) {
    int kept = 0;
    for (int i = 0; i < graph->value_count; i++) {
        om_value *value = graph->values[i];
        if (value->scope < scope) {
            value->index = kept;
            graph->values[kept++] = value;
        } else {
            om_tensor_release(value->tensor);
            om_free(value);
        }
    }
    graph->value_count = kept;
}

void om_graph_free(om_graph *graph) {
    for (int i = 0; i < graph->node_count; i++) {
        free_node(graph->nodes[i]);
    }
    om_graph_drop_scope(graph, 0);
    om_free(graph->nodes);
    om_free(graph->values);
    *graph = (om_graph){0};
}
