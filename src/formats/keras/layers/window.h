/* The windows of convolution and pooling, over images of [N, C, ...]. */
#ifndef OM_FORMATS_KERAS_LAYERS_WINDOW_H
#define OM_FORMATS_KERAS_LAYERS_WINDOW_H

#include "formats/keras/layers/layers.h"

typedef enum om_keras_border { OM_KERAS_VALID, OM_KERAS_SAME, OM_KERAS_CAUSAL } om_keras_border;

typedef struct om_keras_window {
    om_shape size, strides, dilations;
    om_keras_border border;
    int64_t before[3], after[3]; /* Zeros around a valid window's input. */
} om_keras_window;

/* From the layer's settings, of which size_key is the size. */
om_keras_window om_keras_read_window(om_keras_call *call, const char *size_key, int rank);
om_keras_window om_keras_same_window(om_shape size);

/* The window's size, then two more; and two, then the window's size. */
om_shape om_keras_stored_kernel(const om_keras_window *window, int64_t a, int64_t b);
om_shape om_keras_onnx_kernel(const om_keras_window *window, int64_t a, int64_t b);

/* Conv, or with no kernel a pooling op. bias may be "". */
typedef struct om_keras_filter {
    const char *op, *kernel, *bias;
    int64_t channels, groups;
} om_keras_filter;

om_keras_value om_keras_slide(om_onnx_builder *builder, om_keras_value image,
                              const om_keras_window *window, om_keras_filter filter);

#endif
