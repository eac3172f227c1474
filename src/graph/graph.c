#include "graph/graph.h"

#include "core/error.h"
#include "core/memory.h"

#include <string.h>

om_value *om_value_retain(om_value *value, bool with_contents) {
    value->references++;
    value->holds += with_contents;
    return value;
}

void om_value_release(om_value *value, bool with_contents) {
    if (!value) {
        return;
    }
    if (with_contents && --value->holds == 0) {
        om_tensor_release(value->tensor);
        om_tensor_release(value->variable);
        value->tensor = value->variable = NULL;
    }
    if (--value->references == 0) {
        om_free(value);
    }
}

om_status om_graph_adopt(om_graph *graph, om_value *value) {
    om_value **values = om_with_room(graph->values, graph->value_count, sizeof(om_value *));
    if (!values) {
        return OM_ERROR_MEMORY;
    }
    graph->values = values;
    value->graph = graph;
    value->scope = value->made_in = graph->scope;
    value->index = graph->value_count;
    values[graph->value_count++] = om_value_retain(value, true);
    return OM_OK;
}

om_value *om_graph_add_value(om_graph *graph, const om_value *like) {
    om_value *value = om_alloc(1, sizeof *value);
    if (!value || om_graph_adopt(graph, value) != OM_OK) {
        om_free(value);
        return NULL;
    }
    value->shape = like->shape;
    value->dtype = like->dtype;
    value->layout = like->layout;
    return value;
}

static om_value *add_like_tensor(om_graph *graph, const om_tensor *like) {
    return om_graph_add_value(
        graph, &(om_value){.shape = like->shape, .dtype = like->dtype, .layout = like->layout});
}

om_value *om_graph_add_input(om_graph *graph, const om_tensor *like) {
    om_value **inputs = om_with_room(graph->inputs, graph->input_count, sizeof(om_value *));
    if (!inputs) {
        return NULL;
    }
    graph->inputs = inputs;
    om_value *value = add_like_tensor(graph, like);
    if (value) {
        inputs[graph->input_count++] = value;
    }
    return value;
}

om_value *om_graph_add_constant(om_graph *graph, om_tensor *tensor) {
    om_value *value = add_like_tensor(graph, tensor);
    if (value) {
        value->tensor = om_tensor_retain(tensor);
    }
    return value;
}

om_status om_graph_add_output(om_graph *graph, om_output output) {
    om_output *outputs = om_with_room(graph->outputs, graph->output_count, sizeof output);
    if (!outputs) {
        return OM_ERROR_MEMORY;
    }
    graph->outputs = outputs;
    outputs[graph->output_count++] = output;
    return OM_OK;
}

om_status om_graph_add_zeros(om_graph *graph, const om_shape *shape, om_dtype dtype,
                             om_value **value) {
    om_tensor *tensor = NULL;
    OM_TRY(om_tensor_new_typed(shape, dtype, OM_NCHW, &tensor));
    *value = om_graph_add_constant(graph, tensor);
    om_tensor_release(tensor);
    return *value ? OM_OK : OM_ERROR_MEMORY;
}

static void *copy_attrs(const om_node *node) {
    void *attrs = om_alloc(1, node->op->attrs_size);
    if (attrs && node->op->attrs_size) {
        memcpy(attrs, node->attrs, node->op->attrs_size);
    }
    return attrs;
}

om_node *om_node_copy(const om_node *node) {
    om_node *copy = om_alloc(1, sizeof *copy);
    void *attrs = copy ? copy_attrs(node) : NULL;
    if (!attrs) {
        om_free(copy);
        return NULL;
    }
    *copy = *node;
    copy->attrs = attrs;
    return copy;
}

void om_node_free(om_node *node) {
    if (node) {
        om_free((void *)node->attrs);
        om_free(node);
    }
}

om_status om_node_replace(om_node *node, const om_node *replacement) {
    om_node changed = *replacement;
    changed.attrs = copy_attrs(replacement);
    if (!changed.attrs) {
        return OM_ERROR_MEMORY;
    }
    memcpy(changed.outs, node->outs, sizeof node->outs);
    om_free((void *)node->attrs);
    *node = changed;
    return OM_OK;
}

om_node *om_graph_insert_node(om_graph *graph, int position, const om_node *node) {
    om_node **nodes = om_with_room(graph->nodes, graph->node_count, sizeof(om_node *));
    if (!nodes) {
        return NULL;
    }
    graph->nodes = nodes;
    om_node *copy = om_node_copy(node);
    if (!copy) {
        return NULL;
    }
    for (int i = 0; i < OM_MAX_NODE_OUTPUTS && copy->outs[i]; i++) {
        copy->outs[i]->producer = copy;
    }
    for (int i = graph->node_count++; i > position; i--) {
        nodes[i] = nodes[i - 1];
    }
    nodes[position] = copy;
    return copy;
}

om_value *om_graph_insert(om_graph *graph, int position, const om_node *node,
                          const om_value *like) {
    om_node producer = *node;
    producer.out = om_graph_add_value(graph, like);
    return producer.out && om_graph_insert_node(graph, position, &producer) ? producer.out : NULL;
}

static bool is_used(const om_node *node) {
    bool used = false;
    for (int i = 0; i < OM_MAX_NODE_OUTPUTS && node->outs[i]; i++) {
        used = used || node->outs[i]->uses;
    }
    return used;
}

void om_graph_prune(om_graph *graph) {
    for (int i = 0; i < graph->value_count; i++) {
        graph->values[i]->uses = 0;
    }
    for (int i = 0; i < graph->output_count; i++) {
        graph->outputs[i].value->uses++;
    }
    for (int i = graph->node_count - 1; i >= 0; i--) {
        om_node *node = graph->nodes[i];
        bool used = is_used(node);
        for (int input = 0; used && input < OM_MAX_NODE_INPUTS; input++) {
            if (node->in[input]) {
                node->in[input]->uses++;
            }
        }
    }
    int kept = 0;
    for (int i = 0; i < graph->node_count; i++) {
        om_node *node = graph->nodes[i];
        if (is_used(node)) {
            graph->nodes[kept++] = node;
            continue;
        }
        for (int out = 0; out < OM_MAX_NODE_OUTPUTS && node->outs[out]; out++) {
            node->outs[out]->producer = NULL;
        }
        om_node_free(node);
    }
    graph->node_count = kept;
}

void om_graph_forget_stand_ins(om_graph *graph) {
    for (int i = 0; i < graph->value_count; i++) {
        graph->values[i]->stand_in = NULL;
    }
}

void om_graph_drop_scope(om_graph *graph, int scope) {
    int kept = graph->value_count;
    while (kept > 0 && graph->values[kept - 1]->made_in >= scope) {
        kept--;
    }
    for (int i = kept; i < graph->value_count; i++) {
        om_value *value = graph->values[i];
        if (value->scope < scope) {
            value->made_in = scope - 1;
            value->index = kept;
            graph->values[kept++] = value;
        } else {
            value->index = -1;
            om_value_release(value, true);
        }
    }
    graph->value_count = kept;
}

void om_graph_free(om_graph *graph) {
    for (int i = 0; i < graph->node_count; i++) {
        om_node_free(graph->nodes[i]);
    }
    om_graph_drop_scope(graph, 0);
    om_free(graph->nodes);
    om_free(graph->values);
    om_free(graph->inputs);
    om_free(graph->outputs);
    *graph = (om_graph){0};
}
