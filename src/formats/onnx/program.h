/* A document's graph with its names resolved. All but the tensors is the document's memory. */
#ifndef OM_FORMATS_ONNX_PROGRAM_H
#define OM_FORMATS_ONNX_PROGRAM_H

#include "formats/onnx/network.h"
#include "formats/onnx/ops/table.h"

enum { OM_ONNX_MOST_VALUES = 1 << 20, OM_ONNX_MOST_NESTING = 8, OM_ONNX_NEWEST_OPSET = 29 };

/* When a value's contents come to be known. */
typedef enum om_onnx_stage {
    OM_WHILE_TRACING,
    OM_FROM_SMALL_INPUTS, /* Those of rank 0 or 1, which can be read while tracing if need be. */
    OM_WHILE_RUNNING,
    OM_AFTERWARDS, /* Its node needs the contents of another value, so it runs on the host. */
} om_onnx_stage;

/* A value of the graph or of any subgraph. */
typedef struct om_onnx_slot {
    const char *name;
    om_tensor *tensor;         /* Of an initializer or a Constant node. */
    Onnx__TensorProto *stored; /* Of an initializer. */
    int32_t type;              /* Of that tensor. */
    int readers;
    om_onnx_stage stage;
    bool is_setting; /* Its contents decide a shape or an attribute. */
    bool is_parameter;
} om_onnx_slot;

/* Slots' numbers, with -1 for one that is left out. */
typedef struct om_onnx_slots {
    int *at, count;
} om_onnx_slots;

typedef struct om_onnx_graph {
    om_onnx_slots inputs, outputs;
    struct om_onnx_node *nodes; /* Those that an output needs, in an order in which they can run. */
    int node_count;
} om_onnx_graph;

typedef struct om_onnx_node {
    const Onnx__NodeProto *proto;
    const om_onnx_op *op; /* NULL if it is not supported. */
    const char *name;
    om_onnx_slots inputs, outputs; /* At least one output is not left out. */
    om_onnx_slots reads;           /* Its inputs, and what its subgraphs read from outside. */
    om_onnx_graph *bodies[2];      /* An If's then and else, or a loop's body. */
    om_onnx_stage stage;
} om_onnx_node;

typedef struct om_onnx_program {
    om_onnx_graph graph;
    om_onnx_slot *slots;
    int slot_count;
    int64_t opset;
    om_onnx_slots results; /* What the compiled part gives: to the caller, or to later nodes. */
    bool has_setting_inputs;
} om_onnx_program;

/* The steps of opening a network, in order. */
om_status om_onnx_check_support(const Onnx__ModelProto *model, int64_t *opset);
om_status om_onnx_resolve(om_onnx_document *document, om_onnx_program *program);
om_status om_onnx_find_stages(om_onnx_network *network);

static inline bool om_onnx_is_setting(const om_onnx_node *node, int input) {
    return input < 32 && node->op->settings >> input & 1;
}

#endif
