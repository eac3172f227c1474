/* The kinds of layer, by family, and what one family borrows from another. */
#ifndef OM_FORMATS_KERAS_LAYERS_LAYERS_H
#define OM_FORMATS_KERAS_LAYERS_LAYERS_H

#include "formats/keras/settings.h"
#include "formats/keras/weights.h"

/* Each ends with a NULL name. */
extern const om_keras_kind om_keras_activation_kinds[], om_keras_attention_kinds[],
    om_keras_convolution_kinds[], om_keras_core_kinds[], om_keras_merge_kinds[],
    om_keras_model_kinds[], om_keras_norm_kinds[], om_keras_op_kinds[], om_keras_pool_kinds[],
    om_keras_recurrent_kinds[], om_keras_shape_kinds[];

bool om_keras_is_input(const om_keras_layer *layer);
bool om_keras_is_sequential(const om_keras_layer *layer);

/* In Keras 3.16, no mask comes out of a recurrent layer or a wrapper. */
static inline bool om_keras_forgets_masks(const om_keras_call *call) {
    return call->translation->source->version == OM_KERAS_VERSION(3, 16);
}

/* Applies the activation that a setting of the layer names. */
om_keras_value om_keras_activate(om_keras_call *call, const char *key, om_keras_value x);
/* The name of an activation that is not supported, or NULL. */
const char *om_keras_unknown_activation(const json_t *setting);

/* Over the axes with a bit set. Unless mask is None, it leaves out the elements where that is
 * false; if that is all of them they are 0 with zeroes_masked, and otherwise equal. */
om_keras_value om_keras_softmax(om_onnx_builder *builder, om_keras_value x, unsigned axes,
                                om_keras_value mask, bool zeroes_masked);

/* Multiplies x's last axis by a kernel [units, inputs], and adds the bias unless it is "". */
om_keras_value om_keras_project(om_onnx_builder *builder, om_keras_value x, const char *kernel,
                                const char *bias, int64_t units);

/* There is at least one part, and the first has this axis. */
om_keras_value om_keras_concatenate(om_onnx_builder *builder, om_keras_values parts, int axis);

#endif
