/* Quantizing a graph where it stands: QuantizeLinear and DequantizeLinear go around its
 * convolutions and matrix products, and all else stays as it is. The document has been checked,
 * and its nodes are in order. */
#ifndef OM_FORMATS_EXPORT_PRODUCTS_H
#define OM_FORMATS_EXPORT_PRODUCTS_H

#include "formats/export/edit.h"
#include "formats/int8/qnet.h"

/* Restates an older graph in the first opset that has a scale for each channel. */
om_status om_onnx_allow_qdq(om_onnx_document *document);

/* Whether a node is a 2D Conv, a Gemm or a MatMul with stored f32 weights. */
bool om_onnx_is_product(const Onnx__GraphProto *graph, const Onnx__NodeProto *node);

/* Such a node as a float layer, without inputs. Its bias is zero unless *has_bias is set. */
om_status om_onnx_read_product(const Onnx__GraphProto *graph, const Onnx__NodeProto *node,
                               om_qlayer *layer, bool *has_bias);

/* layers has an entry for each node: NULL, or its int8 form, whose grid is that of its input. */
om_status om_onnx_insert_qdq(om_onnx_document *document, const om_qlayer *const *layers);

#endif
