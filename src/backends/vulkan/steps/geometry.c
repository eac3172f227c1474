#include "backends/vulkan/steps/geometry.h"

#include "backends/vulkan/steps/blocks.h"
#include "backends/vulkan/steps/steps.h"
#include "core/error.h"

bool om_vk_window_fits(om_vk_work *work, const om_window *window, const om_shape *images) {
    for (int i = 0; work->status == OM_OK && i < window->rank; i++) {
        const om_window_axis *axis = &window->axes[i];
        if (images->dims[OM_H + i] + axis->pad_before + axis->pad_after + 4 * axis->stride +
                axis->size * axis->dilation >
            INT32_MAX) {
            work->status = OM_FAIL(
                OM_ERROR_LIMIT,
                "on the vulkan device, a window and its padding must span under 2^31 pixels");
        }
    }
    return work->status == OM_OK;
}

om_vk_geometry om_vk_geometry_of(const om_conv_attrs *attrs, const om_value *input,
                                 const om_value *result) {
    om_vk_images in = om_vk_images_of(input);
    om_vk_images out = om_vk_images_of(result);
    int32_t groups = (int32_t)attrs->groups;
    om_vk_geometry geometry = {.images = in.images,
                               .groups = groups,
                               .group_inputs = in.channels / groups,
                               .group_outputs = out.channels / groups};
    for (int i = 0; i < 2; i++) {
        om_window_axis axis = attrs->window.rank
                                  ? attrs->window.axes[i]
                                  : (om_window_axis){.size = 1, .stride = 1, .dilation = 1};
        int32_t outputs = i ? out.width : out.height;
        geometry.axes[i] = (om_vk_axis){i ? in.width : in.height,
                                        outputs,
                                        (int32_t)axis.size,
                                        (int32_t)axis.stride,
                                        (int32_t)axis.dilation,
                                        -(int32_t)axis.pad_before,
                                        outputs,
                                        0,
                                        1};
    }
    return geometry;
}
