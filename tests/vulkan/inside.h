/* The inside of the GPU under test. */
#ifndef OM_TESTS_VULKAN_INSIDE_H
#define OM_TESTS_VULKAN_INSIDE_H

#include "backends/vulkan/gpu.h"
#include "runtime/device.h"
#include "support/gpu.h"

static inline om_vk_gpu *opened_gpu(void) {
    om_device device;
    assert_ok(om_device_open(OM_DEVICE(.device = gpu_under_test()), &device));
    return (om_vk_gpu *)device.settings;
}

static inline om_value *byte_constant(om_context *ctx, dice *d, om_shape shape, om_dtype dtype) {
    om_tensor *tensor = NULL;
    assert_ok(om_tensor_new_typed(&shape, dtype, OM_NCHW, &tensor));
    for (size_t i = 0; i < om_tensor_bytes(tensor); i++) {
        ((uint8_t *)tensor->data)[i] = (uint8_t)roll(d, 0, 255);
    }
    om_value *value = om_constant(ctx, tensor);
    om_tensor_release(tensor);
    return value;
}

/* Quantize, convolve by a random filter, quantize and dequantize. */
static inline om_value *quantized_conv(om_context *ctx, om_value *x, om_shape filter,
                                       const om_conv2d_options *options) {
    dice d = {.seed = 1};
    om_value *scale = om_scalar(ctx, OM_F32, 1.0 / 64);
    om_value *zero = byte_constant(ctx, &d, (om_shape){0}, OM_U8);
    om_value *w = om_dequantize(ctx, byte_constant(ctx, &d, filter, OM_I8),
                                om_scalar(ctx, OM_F32, 3e-4), NULL, 0);
    x = om_dequantize(ctx, om_quantize(ctx, x, scale, zero, 0), scale, zero, 0);
    x = om_conv2d(ctx, x, w, NULL, options);
    return om_dequantize(ctx, om_quantize(ctx, x, scale, zero, 0), scale, zero, 0);
}

#endif
