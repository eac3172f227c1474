/* A convolution's sizes, as geometry.glsl has them. */
#ifndef OM_BACKENDS_VULKAN_STEPS_GEOMETRY_H
#define OM_BACKENDS_VULKAN_STEPS_GEOMETRY_H

#include "backends/vulkan/work.h"
#include "ops/conv.h"

/* Output o, tap t reads input origin + o * stride + t * dilation, and is result first + o * apart.
 */
typedef struct om_vk_axis {
    int32_t inputs, outputs, taps, stride, dilation, origin, results, first, apart;
} om_vk_axis;

typedef struct om_vk_geometry {
    int32_t images, groups, group_inputs, group_outputs;
    om_vk_axis axes[2];
} om_vk_geometry;

enum { OM_VK_GEOMETRY = 12, OM_VK_AFTER_GEOMETRY = 34 }; /* Constants. */

/* Of the forward op. A dense layer's rows are one line of pixels. */
om_vk_geometry om_vk_geometry_of(const om_conv_attrs *attrs, const om_value *input,
                                 const om_value *result);

static inline void om_vk_set_geometry(om_vk_dispatch *dispatch, const om_vk_geometry *geometry) {
    memcpy(dispatch->constants + OM_VK_GEOMETRY, geometry, sizeof *geometry);
}

static inline int64_t om_vk_taps(const om_vk_geometry *of) {
    return (int64_t)of->axes[0].taps * of->axes[1].taps;
}

static inline int64_t om_vk_pixels(const om_vk_geometry *of) {
    return (int64_t)of->images * of->axes[0].outputs * of->axes[1].outputs;
}

static inline bool om_vk_is_depthwise(const om_vk_geometry *of) {
    return of->groups > 1 && of->group_inputs == 1 && of->group_outputs == 1;
}

static inline double om_vk_conv_flops(const om_vk_geometry *of) {
    return 2.0 * (double)om_vk_pixels(of) * (double)om_vk_taps(of) * of->groups * of->group_inputs *
           of->group_outputs;
}

#endif
