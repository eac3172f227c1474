/* Walking back from a classifier's output. */
#ifndef OM_FORMATS_EXPORT_TAIL_H
#define OM_FORMATS_EXPORT_TAIL_H

#include "core/text.h"
#include "formats/export/edit.h"

/* The steps back from the output are bounded, since an unchecked graph may have a cycle. */
enum { OM_ONNX_LONGEST_TAIL = 16 };

#define OM_ONNX_MOVES                                                                              \
    "Identity", "Dropout", "Flatten", "Reshape", "Squeeze", "Unsqueeze", "Transpose", "Cast"

static inline Onnx__NodeProto *om_onnx_last_node(const Onnx__GraphProto *graph) {
    bool named = graph->n_output > 0 && graph->output[0]->name;
    return named ? om_onnx_producer(graph, graph->output[0]->name) : NULL;
}

static inline Onnx__NodeProto *om_onnx_node_before(const Onnx__GraphProto *graph,
                                                   const Onnx__NodeProto *node) {
    return om_onnx_producer(graph, om_onnx_node_input(node, 0));
}

static inline bool om_onnx_reshapes_to(const Onnx__GraphProto *graph, const Onnx__NodeProto *node,
                                       om_shape *to) {
    return om_onnx_node_is(node, OM_WORDS("Reshape")) &&
           om_onnx_stored_dims(graph, om_onnx_node_input(node, 1), to);
}

#endif
