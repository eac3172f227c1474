/* Softmax. */
#include "ops/softmax.h"
#include "backends/vulkan/steps/steps.h"

static void add_softmax(om_vk_work *work) {
    const om_value *out = work->node->out;
    int axis = ((const om_softmax_attrs *)work->node->attrs)->axis;
    int64_t strides[OM_MAX_RANK];
    om_layout_strides(&out->shape, out->layout, strides);
    int64_t count = out->shape.dims[axis];
    int64_t rows = om_shape_count(&out->shape) / count;
    om_vk_add(work, &(om_vk_dispatch){
                        &om_vk_softmax_shader, "f32_softmax", .groups = rows,
                        .constants = {count < 256 ? 32 : OM_VK_THREADS},
                        .arguments = {(int32_t)rows, (int32_t)count, (int32_t)strides[axis]},
                        .in = {om_vk_value(work->node->in[0])}, .out = {om_vk_value(out)}});
}

const om_vk_step_entry om_vk_softmax_steps[] = {{&om_op_softmax, add_softmax}, {0}};
