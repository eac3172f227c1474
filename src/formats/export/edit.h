/* Searching and changing the main graph of a document, which may not have been checked yet. */
#ifndef OM_FORMATS_EXPORT_EDIT_H
#define OM_FORMATS_EXPORT_EDIT_H

#include "core/text.h"
#include "formats/onnx/builder.h"
#include "formats/onnx/fields.h"

/* The caller frees the copy, even on failure. */
om_status om_onnx_copy(const om_onnx_document *document, om_onnx_document *copy);

/* A builder that adds to the end of the graph, under names that are not taken. */
om_onnx_builder om_onnx_edit(om_onnx_document *document);

/* "" unless it is a standard op, with an output. */
const char *om_onnx_node_op(const Onnx__NodeProto *node);

/* node may be NULL, and ops ends with it. */
static inline bool om_onnx_node_is(const Onnx__NodeProto *node, const char *const *ops) {
    return node && om_is_one_of(om_onnx_node_op(node), ops);
}

/* "" if the node has no such input. */
const char *om_onnx_node_input(const Onnx__NodeProto *node, size_t index);

int64_t om_onnx_node_int(const Onnx__NodeProto *node, const char *name, int64_t usual);

/* NULL for an input or an initializer. */
Onnx__NodeProto *om_onnx_producer(const Onnx__GraphProto *graph, const char *value);

/* The initializer or the Constant that a value is, through any Identity; or NULL. */
Onnx__TensorProto *om_onnx_stored_value(const Onnx__GraphProto *graph, const char *value);

/* The elements of such a value, if it is a list of at most OM_MAX_RANK integers. */
bool om_onnx_stored_dims(const Onnx__GraphProto *graph, const char *value, om_shape *dims);

/* The graph's one input that has no initializer; NULL if there are more, or none. */
Onnx__ValueInfoProto *om_onnx_only_input(const Onnx__GraphProto *graph);

/* Does nothing if the port has no such axis. A negative size is the batch's, and open. */
void om_onnx_declare_size(Onnx__ValueInfoProto *port, int axis, int64_t size);

/* Appends a node that the document already owns. */
void om_onnx_put_node(om_onnx_builder *builder, Onnx__NodeProto *node);

/* Makes a value one more f32 output, under its own name. */
void om_onnx_expose(om_onnx_builder *builder, const char *value);

/* Removes the nodes and the initializers that no output needs, and the shapes of inner values,
 * which an edit may have made wrong. */
void om_onnx_prune(om_onnx_document *document);

#endif
