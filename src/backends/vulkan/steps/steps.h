/* The ops' steps, by family. */
#ifndef OM_BACKENDS_VULKAN_STEPS_STEPS_H
#define OM_BACKENDS_VULKAN_STEPS_STEPS_H

#include "backends/vulkan/work.h"
#include "ops/window.h"

/* Adds the dispatches of work->node, whose values all fit the device. */
typedef void om_vk_step_fn(om_vk_work *work);

/* A family's list ends with an entry that has no op. */
typedef struct om_vk_step_entry {
    const om_op *op;
    om_vk_step_fn *add;
} om_vk_step_entry;

extern const om_vk_step_entry om_vk_byte_steps[], om_vk_conv_steps[], om_vk_discrete_steps[],
    om_vk_filter_grad_steps[], om_vk_integer_conv_steps[], om_vk_loop_steps[], om_vk_matmul_steps[],
    om_vk_movement_steps[], om_vk_pool_steps[], om_vk_softmax_steps[];

om_loop_limits om_vk_loop_limits(const om_vk_gpu *gpu);

/* Concludes a reduction of an om_reduction's kind. See totals.comp. */
void om_vk_add_totals(om_vk_work *work, int kind, om_vk_region partials, int64_t parts,
                      om_vk_region result);

void om_vk_add_copy(om_vk_work *work, om_vk_region from, om_vk_region to);

/* Fails the work unless 32 bits hold every position that the window reaches on these images. */
bool om_vk_window_fits(om_vk_work *work, const om_window *window, const om_shape *images);

#endif
