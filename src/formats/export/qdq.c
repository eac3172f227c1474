/* Quantized values, as ONNX's QDQ form has them. */
#include "core/text.h"
#include "formats/export/layers.h"

#include <math.h>

const char *om_onnx_add_rounding(om_onnx_builder *builder, const char *value, om_grid grid) {
    const char *scale = om_onnx_add_float(builder, grid.scale);
    const char *zero = om_onnx_add_tensor(builder, NULL, OM_ONNX(UINT8), &(om_shape){0},
                                          &(uint8_t){(uint8_t)grid.zero});
    const char *bytes = om_onnx_add(builder, "QuantizeLinear", OM_WORDS(value, scale, zero), NULL);
    return om_onnx_add(builder, "DequantizeLinear", OM_WORDS(bytes, scale, zero), NULL);
}

/* Other runtimes hold the bias in 32 bits, in steps of the product of both scales. So a faint
 * channel needs a coarser scale than its own, and one of zeros may take a finer one. */
static float portable_scale(const om_qlayer *layer, int64_t k, int64_t depth, float input_scale) {
    const int8_t *bytes = (const int8_t *)layer->weight->data + k * depth;
    float finest = fabsf(om_filter_at(layer->bias->data, k)) / input_scale * 0x1p-30F;
    bool all_zero = true;
    for (int64_t i = 0; i < depth && all_zero; i++) {
        all_zero = bytes[i] == 0;
    }
    float own = om_filter_at(layer->weight_scale->data, k);
    return !om_scale_fits(finest, OM_LEAST_WEIGHT_SCALE) ? own
           : all_zero                                    ? finest
                                                         : fmaxf(own, finest);
}

const char *om_onnx_add_int8_weight(om_onnx_builder *builder, const char *name,
                                    const om_qlayer *layer, float input_scale, bool transposed) {
    om_onnx_document *document = builder->document;
    om_shape shape = layer->weight->shape;
    int64_t channels = shape.dims[0];
    int64_t depth = om_shape_product(&shape, 1, shape.rank);
    float *scales = om_onnx_alloc(document, (size_t)channels, sizeof *scales);
    int8_t *bytes = om_onnx_alloc(document, (size_t)(channels * (depth + 1)), 1);
    if (!scales || !bytes) {
        return "";
    }
    const int8_t *from = layer->weight->data;
    for (int64_t k = 0; k < channels; k++) {
        scales[k] = portable_scale(layer, k, depth, input_scale);
        float ratio = om_filter_at(layer->weight_scale->data, k) / scales[k];
        for (int64_t i = 0; i < depth; i++) {
            bytes[transposed ? i * channels + k : k * depth + i] =
                (int8_t)rintf((float)*from++ * ratio);
        }
    }
    shape = transposed ? OM_SHAPE(depth, channels) : shape;
    const char *stored = om_onnx_add_tensor(builder, name, OM_ONNX(INT8), &shape, bytes);
    const char *scale =
        om_onnx_add_tensor(builder, NULL, OM_ONNX(FLOAT), &OM_SHAPE(channels), scales);
    const char *zeros = om_onnx_add_tensor(builder, NULL, OM_ONNX(INT8), &OM_SHAPE(channels),
                                           bytes + channels * depth);
    om_onnx_release(document, bytes);
    om_onnx_release(document, scales);
    return om_onnx_add(builder, "DequantizeLinear", OM_WORDS(stored, scale, zeros),
                       OM_ONNX_ATTRIBUTES(OM_ONNX_INT("axis", transposed)));
}
