#include "formats/keras/layers/window.h"

#include "core/arithmetic.h"

om_keras_window om_keras_read_window(om_keras_call *call, const char *size_key, int rank) {
    om_keras_window window = {.size = om_keras_counts(call, size_key, rank, 0)};
    window.strides = om_keras_counts(call, "strides", rank, 1);
    window.dilations = om_keras_counts(call, "dilation_rate", rank, 1);
    window.border =
        (om_keras_border)om_keras_choice(call, "padding", OM_WORDS("valid", "same", "causal"));
    return window;
}

om_keras_window om_keras_same_window(om_shape size) {
    om_shape ones = {size.rank, {1, 1, 1}};
    return (om_keras_window){size, ones, ones, .border = OM_KERAS_SAME};
}

om_shape om_keras_stored_kernel(const om_keras_window *window, int64_t a, int64_t b) {
    om_shape shape = window->size;
    shape.dims[shape.rank++] = a;
    shape.dims[shape.rank++] = b;
    return shape;
}

om_shape om_keras_onnx_kernel(const om_keras_window *window, int64_t a, int64_t b) {
    om_shape shape = OM_SHAPE(a, b);
    for (int axis = 0; axis < window->size.rank; axis++) {
        shape.dims[shape.rank++] = window->size.dims[axis];
    }
    return shape;
}

om_keras_value om_keras_slide(om_onnx_builder *builder, om_keras_value image,
                              const om_keras_window *window, om_keras_filter filter) {
    int rank = window->size.rank;
    int64_t pads[6] = {0};
    bool pads_are_known = true;
    om_keras_value y = om_keras_like(image, NULL);
    y.shape.dims[1] = filter.channels;
    for (int axis = 0; axis < rank; axis++) {
        int64_t size = image.shape.dims[2 + axis], stride = window->strides.dims[axis];
        int64_t reach = (window->size.dims[axis] - 1) * window->dilations.dims[axis] + 1;
        int64_t before = window->before[axis], total = before + window->after[axis];
        if (window->border == OM_KERAS_CAUSAL) {
            before = total = reach - 1;
        } else if (window->border == OM_KERAS_SAME) {
            total = om_max(reach - 1 - (size < 0 ? 0 : (size - 1) % stride), 0);
            before = total / 2;
            pads_are_known = pads_are_known && (size >= 0 || stride == 1 || reach == 1);
        }
        pads[axis] = before;
        pads[rank + axis] = total - before;
        if (size >= 0) {
            y.shape.dims[2 + axis] = size + total < reach ? 0 : (size + total - reach) / stride + 1;
        }
    }
    om_onnx_attribute explicit_pads = OM_ONNX_INTS("pads", 2 * (size_t)rank, pads);
    om_onnx_attribute automatic_pads = OM_ONNX_STRING("auto_pad", "SAME_UPPER");
    om_onnx_attribute attributes[] = {OM_ONNX_INTS("kernel_shape", rank, window->size.dims),
                                      OM_ONNX_INTS("strides", rank, window->strides.dims),
                                      pads_are_known ? explicit_pads : automatic_pads,
                                      OM_ONNX_INTS("dilations", rank, window->dilations.dims),
                                      OM_ONNX_INT("group", filter.groups),
                                      {0}};
    attributes[3].name = filter.kernel ? attributes[3].name : NULL;
    const char *bias = filter.bias && *filter.bias ? filter.bias : NULL;
    y.name = om_onnx_add(builder, filter.op, OM_WORDS(image.name, filter.kernel, bias), attributes);
    return y;
}
