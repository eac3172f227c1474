/* Reading a document's fields, of which any may be absent. */
#ifndef OM_FORMATS_ONNX_FIELDS_H
#define OM_FORMATS_ONNX_FIELDS_H

#include "formats/onnx/document.h"

/* "" for ONNX's own, under any of its names. */
const char *om_onnx_domain(const char *given);

/* The version of ONNX's own ops, or NULL if the model states none. */
int64_t *om_onnx_opset(const Onnx__ModelProto *model);

/* NULL if the node has none of that name. */
Onnx__AttributeProto *om_onnx_attribute_of(const Onnx__NodeProto *node, const char *name);

/* 0 unless the port is a tensor. */
int32_t om_onnx_declared_type(const Onnx__ValueInfoProto *port);

/* NULL if it has none. */
Onnx__TensorShapeProto *om_onnx_declared_dims(const Onnx__ValueInfoProto *port);

/* -1 for a dimension that is open, and for a rank that is open or too high. */
om_shape om_onnx_declared_shape(const Onnx__ValueInfoProto *port);

#endif
