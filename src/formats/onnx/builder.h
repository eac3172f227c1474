/* Writing a graph into a document. Values are names, which the document owns. The first failure
 * sticks to the document, and later calls give "": check its status once, at the end. */
#ifndef OM_FORMATS_ONNX_BUILDER_H
#define OM_FORMATS_ONNX_BUILDER_H

#include "formats/onnx/document.h"

/* The opset of every model that is built here. */
enum { OM_ONNX_BUILT_OPSET = 17 };

typedef struct om_onnx_builder {
    om_onnx_document *document;
    Onnx__GraphProto *graph;
    const char *layer; /* Names the nodes that follow; NULL for their ops. */
    int *serial;       /* Keeps the names of values apart. */
} om_onnx_builder;

typedef struct om_onnx_attribute {
    const char *name;
    Onnx__AttributeProto__AttributeType type;
    size_t count;
    const int64_t *ints;
    const float *floats;
    const char *const *strings;
    Onnx__GraphProto *graph;
    Onnx__TensorProto *tensor;
} om_onnx_attribute;

#define OM_ONNX_KIND(kind) ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__##kind
/* clang-format off */
#define OM_ONNX_INT(name, value) {name, OM_ONNX_KIND(INT), 1, .ints = &(int64_t){value}}
#define OM_ONNX_FLOAT(name, value) {name, OM_ONNX_KIND(FLOAT), 1, .floats = &(float){value}}
#define OM_ONNX_STRING(name, value) {name, OM_ONNX_KIND(STRING), 1, .strings = &(const char *){value}}
#define OM_ONNX_INTS(name, count, values) {name, OM_ONNX_KIND(INTS), count, .ints = (values)}
#define OM_ONNX_GRAPH(name, body) {name, OM_ONNX_KIND(GRAPH), 1, .graph = (body)}
#define OM_ONNX_ATTRIBUTES(...) ((const om_onnx_attribute[]){__VA_ARGS__, {0}})
/* clang-format on */

/* Makes an empty document a model with an empty graph. */
om_onnx_builder om_onnx_start(om_onnx_document *document, const char *name);
/* A new graph for an attribute of one of outer's nodes. It may read outer's values. */
om_onnx_builder om_onnx_start_body(const om_onnx_builder *outer);

__attribute__((format(printf, 2, 3))) char *om_onnx_text(om_onnx_document *document,
                                                         const char *format, ...);

/* inputs ends with NULL, as OM_WORDS does, and "" leaves one out. attributes may be NULL. */
const char *om_onnx_add(om_onnx_builder *builder, const char *op, const char *const *inputs,
                        const om_onnx_attribute *attributes);
/* The same with count outputs. Each that is NULL receives a new name. */
void om_onnx_add_many(om_onnx_builder *builder, const char *op, const char *const *inputs,
                      const om_onnx_attribute *attributes, int count, const char **outputs);

/* An initializer with a copy of these elements. A NULL name means a new one. */
const char *om_onnx_add_tensor(om_onnx_builder *builder, const char *name, int32_t type,
                               const om_shape *shape, const void *elements);
/* The same as a Constant node, which training leaves alone. */
const char *om_onnx_add_constant(om_onnx_builder *builder, const char *name, int32_t type,
                                 const om_shape *shape, const void *elements);
const char *om_onnx_add_ints(om_onnx_builder *builder, int count, const int64_t *values);
const char *om_onnx_add_float(om_onnx_builder *builder, float value);

/* A negative dimension is open. A NULL shape leaves the rank open too. */
const char *om_onnx_add_input(om_onnx_builder *builder, const char *name, int32_t type,
                              const om_shape *shape);
/* Unless name is NULL, the output has that name in place of the value's. */
void om_onnx_add_output(om_onnx_builder *builder, const char *value, const char *name, int32_t type,
                        const om_shape *shape);

/* Adds to the metadata of any document, or replaces what is there. */
void om_onnx_set_metadata(om_onnx_document *document, const char *key, const char *value);

#endif
