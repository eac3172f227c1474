/* The IR: values, the nodes that make them, and what a node knows of its op. */
#ifndef OM_GRAPH_GRAPH_H
#define OM_GRAPH_GRAPH_H

#include "core/tensor.h"

#include <ommat/context.h>

enum { OM_MAX_NODE_INPUTS = 8, OM_MAX_GRAPH_PORTS = 16, OM_NAME_BYTES = 48 };

typedef struct om_node om_node;
typedef struct om_graph om_graph;

struct om_value {
    om_shape shape;
    om_layout layout;
    om_tensor *tensor; /* Set for constants. */
    om_node *producer; /* NULL for constants and the graph's inputs. */
    const om_graph *graph;
    int index; /* In graph->values. */
    int uses;  /* By nodes and as an output, as of the latest om_graph_prune. */
    int scope;
};

static inline float *om_constant_floats(const om_value *constant) {
    return constant->tensor->data;
}

typedef struct om_op {
    const char *name;
    int required_inputs; /* Later ones may be NULL. */
    /* Bit i of any_layout: input i may be in either layout, which the result then shares. Of
     * own_layout: it is read in whichever it has. Other inputs must be row-major. */
    unsigned any_layout, own_layout;
    size_t attrs_size;
    om_status (*infer)(const om_node *node, om_shape *shape);
    double (*flops)(const om_node *node); /* NULL where they are too few to count. */
} om_op;

typedef enum om_activation { OM_ACTIVATION_NONE, OM_ACTIVATION_RELU } om_activation;

struct om_node {
    const om_op *op;
    om_value *in[OM_MAX_NODE_INPUTS];
    om_value *out;
    const void *attrs;
    om_activation activation; /* Set by fusion, and applied last. */
    char name[OM_NAME_BYTES];
};

/* Owns its values and nodes. Nodes are in an order in which they can run. */
struct om_graph {
    om_value **values;
    om_node **nodes;
    int value_count, node_count;
    om_value *inputs[OM_MAX_GRAPH_PORTS], *outputs[OM_MAX_GRAPH_PORTS];
    int input_count, output_count;
};

/* These return NULL when memory runs out. */
om_value *om_graph_add_value(om_graph *graph, const om_shape *shape, om_layout layout);
om_value *om_graph_add_constant(om_graph *graph, om_tensor *tensor);

/* A new row-major constant of zeros, for a pass to fill in. */
om_status om_graph_add_zeros(om_graph *graph, const om_shape *shape, om_value **value);

/* Puts a copy of node, its attributes included, at a position. Returns its new output. */
om_value *om_graph_insert(om_graph *graph, int position, const om_node *node,
                          const om_shape *shape);

/* Removes the nodes that no output depends on, and counts the uses of each value. */
void om_graph_prune(om_graph *graph);

/* Frees the values whose scope is this deep or deeper. The graph has no nodes. */
void om_graph_drop_scope(om_graph *graph, int scope);

void om_graph_free(om_graph *graph);

/* Makes node do what replacement does, under replacement's name; its output stays the same. */
om_status om_node_replace(om_node *node, const om_node *replacement);

#endif
