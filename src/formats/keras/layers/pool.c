#include "formats/keras/layers/window.h"

static void pool(om_keras_call *call) {
    bool channels_last = om_keras_channels_last(call);
    om_keras_value image = om_keras_to_image(call->builder, call->inputs.items[0], channels_last);
    om_keras_window window = om_keras_read_window(call, "pool_size", image.shape.rank - 2);
    if (!om_keras_get(call->layer->config, "strides")) {
        window.strides = window.size;
    }
    om_keras_filter filter = {call->layer->kind->op, .channels = image.shape.dims[1]};
    image = om_keras_slide(call->builder, image, &window, filter);
    om_keras_return(call, om_keras_from_image(image, channels_last));
}

static void finish_global(om_keras_call *call, om_keras_value image, bool channels_last) {
    om_keras_sizes sizes = {0};
    om_keras_take(&sizes, image, 0, 2);
    om_keras_return(call, om_keras_flag(call, "keepdims", false)
                              ? om_keras_from_image(image, channels_last)
                              : om_keras_reshape(call->builder, image, &sizes));
}

static void global_pool(om_keras_call *call) {
    bool channels_last = om_keras_channels_last(call);
    om_keras_value image = om_keras_to_image(call->builder, call->inputs.items[0], channels_last);
    image = om_keras_unary(call->builder, call->layer->kind->op, image);
    for (int axis = 2; axis < image.shape.rank; axis++) {
        image.shape.dims[axis] = 1;
    }
    finish_global(call, image, channels_last);
}

static void mean_of_steps(om_keras_call *call) {
    om_onnx_builder *builder = call->builder;
    om_keras_value x = call->inputs.items[0], mask = om_keras_mask(call, "mask", 0, x);
    if (!mask.name) {
        global_pool(call);
        return;
    }
    bool channels_last = om_keras_channels_last(call);
    om_keras_value image = om_keras_to_image(builder, x, channels_last);
    mask = om_keras_unsqueeze(builder, om_keras_cast(builder, mask, OM_ONNX(FLOAT)), 1);
    image = om_keras_binary(builder, "Mul", image, mask);
    om_keras_value sum = om_keras_reduce(builder, "ReduceSum", image, 1U << 2, true);
    om_keras_value count = om_keras_reduce(builder, "ReduceSum", mask, 1U << 2, true);
    finish_global(call, om_keras_binary(builder, "Div", sum, count), channels_last);
}

const om_keras_kind om_keras_pool_kinds[] = {
    {"MaxPooling1D", pool, 3, .op = "MaxPool"},
    {"MaxPooling2D", pool, 4, .op = "MaxPool"},
    {"MaxPooling3D", pool, 5, .op = "MaxPool"},
    {"AveragePooling1D", pool, 3, .op = "AveragePool"},
    {"AveragePooling2D", pool, 4, .op = "AveragePool"},
    {"AveragePooling3D", pool, 5, .op = "AveragePool"},
    {"GlobalMaxPooling1D", global_pool, 3, .op = "GlobalMaxPool"},
    {"GlobalMaxPooling2D", global_pool, 4, .op = "GlobalMaxPool"},
    {"GlobalMaxPooling3D", global_pool, 5, .op = "GlobalMaxPool"},
    {"GlobalAveragePooling1D", mean_of_steps, 3, .op = "GlobalAveragePool"},
    {"GlobalAveragePooling2D", global_pool, 4, .op = "GlobalAveragePool"},
    {"GlobalAveragePooling3D", global_pool, 5, .op = "GlobalAveragePool"},
    {0}};
