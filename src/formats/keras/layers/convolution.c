#include "formats/keras/layers/window.h"

#include "core/arithmetic.h"

#include <string.h>

typedef struct convolution {
    om_keras_window window;
    om_keras_value image;
    int64_t channels;
    bool channels_last;
} convolution;

/* A ZeroPadding layer in front becomes the convolution's own padding, where that is allowed. */
static convolution prepare(om_keras_call *call, bool takes_padding) {
    om_keras_value x = call->inputs.items[0];
    convolution own = {.window = om_keras_read_window(call, "kernel_size", x.shape.rank - 2)};
    own.channels_last = om_keras_channels_last(call);
    if (takes_padding && x.padding && x.padding->channels_last == own.channels_last &&
        own.window.border == OM_KERAS_VALID) {
        memcpy(own.window.before, x.padding->before, sizeof own.window.before);
        memcpy(own.window.after, x.padding->after, sizeof own.window.after);
        x = x.padding->inner;
    }
    own.image = om_keras_to_image(call->builder, x, own.channels_last);
    own.channels = own.image.shape.dims[1];
    (void)OM_KERAS_REQUIRE(call->builder, own.channels > 0, "its input's channels are open");
    return own;
}

static void finish(om_keras_call *call, const convolution *own, om_keras_value image) {
    om_keras_value y = om_keras_from_image(image, own->channels_last);
    om_keras_return(call, om_keras_activate(call, "activation", y));
}

static void dense_convolution(om_keras_call *call) {
    convolution own = prepare(call, true);
    int64_t filters = om_keras_count(call, "filters", 0),
            groups = om_keras_count(call, "groups", 1);
    if (own.channels % groups != 0 || filters % groups != 0) {
        om_keras_refuse(call, OM_ERROR_FORMAT, "groups", "must divide the channels and filters");
    }
    int64_t depth = own.channels / groups;
    om_keras_filter filter = {"Conv", .channels = filters, .groups = groups};
    filter.kernel =
        om_keras_kernel(call, "kernel", om_keras_stored_kernel(&own.window, depth, filters),
                        om_keras_onnx_kernel(&own.window, filters, depth));
    filter.bias = om_keras_vector(call, "bias", filters);
    finish(call, &own, om_keras_slide(call->builder, own.image, &own.window, filter));
}

static om_keras_filter depthwise_filter(om_keras_call *call, const convolution *own,
                                        const char *role) {
    int64_t multiplier = om_keras_count(call, "depth_multiplier", 1);
    om_keras_filter filter = {"Conv", .channels = own->channels * multiplier,
                              .groups = own->channels};
    filter.kernel =
        om_keras_kernel(call, role, om_keras_stored_kernel(&own->window, own->channels, multiplier),
                        om_keras_onnx_kernel(&own->window, filter.channels, 1));
    return filter;
}

static void depthwise(om_keras_call *call) {
    convolution own = prepare(call, true);
    om_keras_filter filter = depthwise_filter(call, &own, "kernel");
    filter.bias = om_keras_vector(call, "bias", filter.channels);
    finish(call, &own, om_keras_slide(call->builder, own.image, &own.window, filter));
}

static void separable(om_keras_call *call) {
    convolution own = prepare(call, true);
    om_keras_filter first = depthwise_filter(call, &own, "depthwise_kernel");
    om_keras_value image = om_keras_slide(call->builder, own.image, &own.window, first);

    om_keras_window point = om_keras_same_window((om_shape){own.window.size.rank, {1, 1, 1}});
    om_keras_filter second = {"Conv", .channels = om_keras_count(call, "filters", 0), .groups = 1};
    second.kernel = om_keras_kernel(call, "pointwise_kernel",
                                    om_keras_stored_kernel(&point, first.channels, second.channels),
                                    om_keras_onnx_kernel(&point, second.channels, first.channels));
    second.bias = om_keras_vector(call, "bias", second.channels);
    finish(call, &own, om_keras_slide(call->builder, image, &point, second));
}

/* How much shorter the output is than the input's windows reach, whatever the input's size. */
static int64_t trimmed(const om_keras_window *window, int axis, int64_t reach,
                       const om_shape *output_padding) {
    int64_t stride = window->strides.dims[axis];
    if (output_padding->rank == 0) {
        return window->border == OM_KERAS_SAME ? reach - stride : om_min(reach - stride, 0);
    }
    int64_t extra = output_padding->dims[axis % output_padding->rank];
    return (window->border == OM_KERAS_SAME ? reach / 2 * 2 : 0) - extra;
}

static void transposed(om_keras_call *call) {
    convolution own = prepare(call, false);
    const om_keras_window *window = &own.window;
    int rank = window->size.rank;
    int64_t filters = om_keras_count(call, "filters", 0), pads[6] = {0}, extra[3] = {0};
    om_shape output_padding = om_keras_integers(call, "output_padding", 0);
    om_keras_value y = om_keras_like(own.image, NULL);
    y.shape.dims[1] = filters;
    for (int axis = 0; axis < rank; axis++) {
        int64_t reach = (window->size.dims[axis] - 1) * window->dilations.dims[axis] + 1;
        int64_t total = trimmed(window, axis, reach, &output_padding);
        int64_t *size = &y.shape.dims[2 + axis];
        pads[axis] = om_max(total, 0) / 2;
        pads[rank + axis] = om_max(total, 0) - pads[axis];
        extra[axis] = om_max(-total, 0);
        *size =
            *size < 0 ? -1 : om_max((*size - 1) * window->strides.dims[axis] + reach - total, 0);
    }
    const char *kernel =
        om_keras_kernel(call, "kernel", om_keras_stored_kernel(window, filters, own.channels),
                        om_keras_onnx_kernel(window, own.channels, filters));
    const char *bias = om_keras_vector(call, "bias", filters);
    y.name = om_onnx_add(call->builder, "ConvTranspose",
                         OM_WORDS(own.image.name, kernel, *bias ? bias : NULL),
                         OM_ONNX_ATTRIBUTES(OM_ONNX_INTS("kernel_shape", rank, window->size.dims),
                                            OM_ONNX_INTS("strides", rank, window->strides.dims),
                                            OM_ONNX_INTS("dilations", rank, window->dilations.dims),
                                            OM_ONNX_INTS("pads", 2 * (size_t)rank, pads),
                                            OM_ONNX_INTS("output_padding", rank, extra)));
    finish(call, &own, y);
}

static const om_keras_variable one_kernel[] = {
    {.role = "kernel"}, {"bias", .exists = om_keras_uses_bias}, {0}};
static const om_keras_variable two_kernels[] = {{.role = "depthwise_kernel"},
                                                {.role = "pointwise_kernel"},
                                                {"bias", .exists = om_keras_uses_bias},
                                                {0}};

const om_keras_kind om_keras_convolution_kinds[] = {
    {"Conv1D", dense_convolution, 3, .variables = one_kernel},
    {"Conv2D", dense_convolution, 4, .variables = one_kernel},
    {"Conv3D", dense_convolution, 5, .variables = one_kernel},
    {"Conv1DTranspose", transposed, 3, .variables = one_kernel},
    {"Conv2DTranspose", transposed, 4, .variables = one_kernel},
    {"Conv3DTranspose", transposed, 5, .variables = one_kernel},
    {"DepthwiseConv1D", depthwise, 3, .variables = one_kernel},
    {"DepthwiseConv2D", depthwise, 4, .variables = one_kernel},
    {"SeparableConv1D", separable, 3, .variables = two_kernels},
    {"SeparableConv2D", separable, 4, .variables = two_kernels},
    {0}};
