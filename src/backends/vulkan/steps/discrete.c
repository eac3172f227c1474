/* Labels, indices, casts and random numbers. */
#include "ops/discrete.h"
#include "backends/vulkan/steps/blocks.h"
#include "backends/vulkan/steps/steps.h"
#include "ops/take.h"

static int32_t type_code(om_dtype dtype) {
    return dtype == OM_F32 ? 0 : dtype == OM_I64 ? 1 : dtype == OM_I8 ? 2 : 3;
}

static void add_cast(om_vk_work *work) {
    const om_node *node = work->node;
    om_vk_region from = om_vk_read_plain(work, node->in[0]);
    int64_t count = om_shape_count(&node->out->shape);
    if (node->in[0]->dtype == node->out->dtype) {
        om_vk_add_copy(work, from, om_vk_value(node->out));
        return;
    }
    om_vk_add(work,
              &(om_vk_dispatch){
                  &om_vk_cast_shader, "cast", .groups = om_vk_groups(count),
                  .constants = {0, type_code(node->in[0]->dtype), type_code(node->out->dtype)},
                  .arguments = {(int32_t)count}, .in = {from}, .out = {om_vk_value(node->out)}});
}

static void add_one_hot(om_vk_work *work) {
    const om_node *node = work->node;
    om_vk_region labels = om_vk_value(node->in[0]);
    int64_t count = om_shape_count(&node->out->shape);
    work->check = om_check_labels;
    om_vk_add_copy(work, labels, om_vk_reserve(work, OM_VK_REPORT, (int64_t)labels.bytes));
    om_vk_add(work,
              &(om_vk_dispatch){&om_vk_one_hot_shader, "f32_one_hot", .groups = om_vk_groups(count),
                                .arguments = {(int32_t)count, (int32_t)node->out->shape.dims[1]},
                                .in = {labels}, .out = {om_vk_value(node->out)}});
}

static void add_by_indices(om_vk_work *work) {
    const om_node *node = work->node;
    om_vk_region indices = om_vk_value(node->in[OM_TAKE_INDICES]);
    om_take_sizes sizes = om_take_sizes_of(node);
    int64_t count = om_shape_count(&node->out->shape);
    bool adds = node->op == &om_op_untake;
    if (sizes.picks > 0) {
        work->check = om_check_indices;
        om_vk_add_copy(work, indices, om_vk_reserve(work, OM_VK_REPORT, (int64_t)indices.bytes));
    }
    om_vk_dispatch dispatch = {&om_vk_take_shader,
                               "f32_take",
                               .groups = om_vk_groups(count),
                               .constants = {0, adds},
                               .arguments = {(int32_t)count, (int32_t)sizes.length,
                                             (int32_t)sizes.picks, (int32_t)sizes.inner},
                               .in = {om_vk_value(node->in[OM_TAKE_VALUES]), indices},
                               .out = {om_vk_value(node->out)}};
    om_vk_add(work, &dispatch);
}

static void add_advance(om_vk_work *work) {
    om_vk_add(work, &(om_vk_dispatch){&om_vk_advance_shader, "advance", .groups = 1,
                                      .in = {om_vk_value(work->node->in[0])},
                                      .out = {om_vk_value(work->node->out)}});
}

static void add_dropout(om_vk_work *work) {
    const om_node *node = work->node;
    const om_shape *shape = &node->out->shape;
    om_dropout_mask mask = om_dropout_mask_of(node, (uint64_t[OM_GENERATOR_LENGTH]){0});
    bool by_pixels = node->out->layout == OM_NHWC;
    int64_t count = om_shape_count(shape);
    om_vk_add(work,
              &(om_vk_dispatch){
                  &om_vk_dropout_shader, "f32_dropout", .groups = om_vk_groups(count),
                  .arguments = {(int32_t)(uint32_t)mask.threshold, (int32_t)(mask.threshold >> 32),
                                (int32_t)count, by_pixels ? (int32_t)shape->dims[OM_C] : 1,
                                by_pixels ? (int32_t)om_shape_product(shape, OM_H, 4) : 1,
                                om_vk_float_bits((float)mask.scale)},
                  .in = {om_vk_value(node->in[0]), om_vk_value(node->in[1])},
                  .out = {om_vk_value(node->out)}});
}

const om_vk_step_entry om_vk_discrete_steps[] = {
    {&om_op_cast, add_cast},
    {&om_op_one_hot, add_one_hot},
    {&om_op_take, add_by_indices},
    {&om_op_untake, add_by_indices},
    {&om_op_advance, add_advance},
    {&om_op_dropout, add_dropout},
    {0},
};
