/* The IR: values, and the nodes that make them. */
#ifndef OM_GRAPH_GRAPH_H
#define OM_GRAPH_GRAPH_H

#include "core/tensor.h"
#include "graph/op.h"

enum { OM_NAME_BYTES = 48, OM_MAX_TAPES = 8 };

typedef struct om_graph om_graph;

struct om_value {
    om_shape shape;
    om_dtype dtype;
    om_layout layout;
    om_tensor *tensor;   /* Set for constants, and for what an eager context has computed. */
    om_tensor *variable; /* Set while tracing for what this tensor holds as each run starts. */
    om_node *producer;   /* NULL for constants, variables and the graph's inputs. */
    const om_graph *graph;
    int index;          /* In graph->values; -1 once its scope has closed. */
    int uses;           /* By nodes and as an output, as of the latest om_graph_prune. */
    int scope, made_in; /* Depths. om_keep lowers the first at once, and closing the second. */
    om_value *stand_in; /* For a pass that maps values to others. NULL in between. */

    /* A tape needs some values' contents and others' shapes alone. holds counts the references
     * of the first kind. */
    int references, holds;
    int tape_entry[OM_MAX_TAPES]; /* From 1; 0 unless it depends on that tape's inputs. */
};

static inline float *om_constant_floats(const om_value *constant) {
    return constant->tensor->data;
}

static inline size_t om_value_bytes(const om_value *value) {
    return (size_t)om_shape_count(&value->shape) * om_dtype_bytes(value->dtype);
}

om_value *om_value_retain(om_value *value, bool with_contents);
void om_value_release(om_value *value, bool with_contents); /* NULL is allowed. */

typedef enum om_activation {
    OM_ACTIVATION_NONE,
    OM_ACTIVATION_RELU,
    OM_ACTIVATION_RELU6,
    OM_ACTIVATION_HARD_SIGMOID,
    OM_ACTIVATION_HARD_SWISH,
    OM_ACTIVATION_SILU, /* From here on they are smooth, and no op of their own is traced. */
    OM_ACTIVATION_GELU,
    OM_ACTIVATIONS,
} om_activation;

struct om_node {
    const om_op *op;
    om_value *in[OM_MAX_NODE_INPUTS];
    union {
        om_value *out;
        om_value *outs[OM_MAX_NODE_OUTPUTS]; /* NULL past the last. */
    };
    const void *attrs;
    om_activation activation; /* Set by fusion, and applied last. */
    int sweep;                /* The passes over a tape that had begun when it was recorded. */
    bool recomputable;        /* It is of the forward pass of a tape that recomputes. */
    char name[OM_NAME_BYTES];
};

/* An output's layout, where the back end's own choice will do. */
#define OM_ANY_LAYOUT ((om_layout)2)

typedef struct om_output {
    om_value *value;
    om_layout layout;
    om_value *replaces; /* The variable that it is assigned to; NULL if the caller gets it. */
} om_output;

/* Owns its values and nodes. Nodes are in an order in which they can run. */
struct om_graph {
    om_value **values, **inputs;
    om_node **nodes;
    om_output *outputs; /* The caller's come first. */
    int value_count, node_count, input_count, output_count;
    int scope; /* The depth that new values get. */
};

/* These return NULL when memory runs out. like gives a shape, a type and a layout. */
om_value *om_graph_add_value(om_graph *graph, const om_value *like);
om_value *om_graph_add_input(om_graph *graph, const om_tensor *like);
om_value *om_graph_add_constant(om_graph *graph, om_tensor *tensor);

om_status om_graph_add_output(om_graph *graph, om_output output);

/* A new row-major constant of zeros, for a pass to fill in. */
om_status om_graph_add_zeros(om_graph *graph, const om_shape *shape, om_dtype dtype,
                             om_value **value);

/* Makes a value that is on none of the graph's lists one of its values, with a reference. */
om_status om_graph_adopt(om_graph *graph, om_value *value);

/* Puts a copy of node, its attributes included, at a position, as the producer of node->outs. */
om_node *om_graph_insert_node(om_graph *graph, int position, const om_node *node);

/* The same with a new output, which it returns. */
om_value *om_graph_insert(om_graph *graph, int position, const om_node *node, const om_value *like);

/* Removes the nodes that no output depends on, and counts the uses of each value. */
void om_graph_prune(om_graph *graph);

void om_graph_forget_stand_ins(om_graph *graph);

/* Releases the values whose scope is this deep or deeper. */
void om_graph_drop_scope(om_graph *graph, int scope);

void om_graph_free(om_graph *graph);

/* A node of no graph, with its own attributes; NULL when memory runs out. */
om_node *om_node_copy(const om_node *node);
void om_node_free(om_node *node);

/* Makes node do what replacement does, under replacement's name; its outputs stay the same. */
om_status om_node_replace(om_node *node, const om_node *replacement);

#endif
