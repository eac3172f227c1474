/* A list of layers, in float or in int8, as an ONNX graph. */
#ifndef OM_FORMATS_EXPORT_LAYERS_H
#define OM_FORMATS_EXPORT_LAYERS_H

#include "formats/int8/qnet.h"
#include "formats/onnx/builder.h"

/* How the graph looks from outside. Sizes of -1 are open. */
typedef struct om_onnx_ends {
    const char *name, *input, *output;
    om_shape input_shape, output_shape;
    bool channels_last;
    const char *softmax; /* The op that follows the logits, or NULL. */
} om_onnx_ends;

/* Fills an empty document, which the caller frees, even on failure. */
om_status om_onnx_from_layers(const om_qnet *net, const om_onnx_ends *ends,
                              om_onnx_document *document);

/* The value on a grid of unsigned bytes, between QuantizeLinear and DequantizeLinear. */
const char *om_onnx_add_rounding(om_onnx_builder *builder, const char *value, om_grid grid);

/* An int8 layer's weight, behind DequantizeLinear. input_scale is that of the layer's input.
 * A dense layer's is [inputs, outputs] if transposed is set. */
const char *om_onnx_add_int8_weight(om_onnx_builder *builder, const char *name,
                                    const om_qlayer *layer, float input_scale, bool transposed);

#endif
