/* Pooling, of floats and of bytes. */
#include "ops/pool.h"
#include "backends/vulkan/steps/blocks.h"
#include "backends/vulkan/steps/steps.h"
#include "ops/integer.h"

#include <stdio.h>

/* The arguments of window.glsl. */
enum {
    IMAGE_SIZE = 0,
    POOLED_SIZE = 2,
    TAPS = 4,
    STRIDE = 6,
    DILATION = 8,
    PAD_BEFORE = 10,
    COUNTED_FROM = 12,
    COUNTED_TO = 14
};
enum { IMAGES = 16, CHANNELS, ZERO, LOW, HIGH, OFFSET };

static void write_window(om_vk_work *work, const om_window *window, const om_shape *image,
                         const om_shape *pooled, bool counts_padding, om_vk_dispatch *dispatch) {
    int32_t *arguments = dispatch->arguments;
    for (int i = 0; om_vk_window_fits(work, window, image) && i < 2; i++) {
        const om_window_axis *axis = &window->axes[i];
        arguments[IMAGE_SIZE + i] = (int32_t)image->dims[OM_H + i];
        arguments[POOLED_SIZE + i] = (int32_t)pooled->dims[OM_H + i];
        arguments[TAPS + i] = (int32_t)axis->size;
        arguments[STRIDE + i] = (int32_t)axis->stride;
        arguments[DILATION + i] = (int32_t)axis->dilation;
        arguments[PAD_BEFORE + i] = (int32_t)axis->pad_before;
        arguments[COUNTED_FROM + i] = counts_padding ? -(int32_t)axis->pad_before : 0;
        arguments[COUNTED_TO + i] =
            (int32_t)(image->dims[OM_H + i] + (counts_padding ? axis->pad_after : 0));
    }
    arguments[IMAGES] = (int32_t)image->dims[OM_N];
    arguments[CHANNELS] = (int32_t)image->dims[OM_C];
    (void)snprintf(dispatch->name, sizeof dispatch->name, "%s_%s",
                   dispatch->shader == &om_vk_pool_shader ? "f32" : "u8",
                   work->node->op->name + (work->node->op->name[0] == 'q'));
}

static void add_pool(om_vk_work *work) {
    static const om_op *const kinds[] = {&om_op_max_pool2d, &om_op_max_pool2d_pick,
                                         &om_op_avg_pool2d, &om_op_max_pool2d_scatter,
                                         &om_op_avg_pool2d_spread};
    const om_node *node = work->node;
    const om_pool_attrs *attrs = node->attrs;
    int32_t kind = 0;
    while (kinds[kind] != node->op) {
        kind++;
    }
    bool unpools = node->op == &om_op_max_pool2d_scatter || node->op == &om_op_avg_pool2d_spread;
    const om_shape *pooled = &(unpools ? node->in[OM_POOL_SEED] : node->out)->shape;
    const om_value *image = node->in[OM_POOL_IMAGE] ? node->in[OM_POOL_IMAGE] : node->in[0];
    om_vk_dispatch dispatch = {
        &om_vk_pool_shader, .groups = om_vk_groups(om_shape_count(&node->out->shape)),
        .constants = {0, kind}, .in = {om_vk_value(node->in[OM_POOL_SEED]), om_vk_value(image)},
        .out = {om_vk_value(node->out)}};
    write_window(work, &attrs->window,
                 &OM_SHAPE(pooled->dims[OM_N], pooled->dims[OM_C], attrs->height, attrs->width),
                 pooled, attrs->count_padding, &dispatch);
    om_vk_add(work, &dispatch);
}

static void add_byte_pool(om_vk_work *work) {
    const om_node *node = work->node;
    om_vk_dispatch dispatch = {&om_vk_byte_pool_shader,
                               .groups = om_vk_groups((int64_t)om_vk_block_bytes(node->out) / 4),
                               .in = {om_vk_read_blocks(work, node->in[0])}};
    const om_window *window = &((const om_pool_attrs *)node->attrs)->window;
    if (node->op == &om_op_qavg_pool) {
        const om_qavg_pool_attrs *attrs = node->attrs;
        window = &attrs->window;
        dispatch.constants[1] = node->out->dtype == OM_F32 ? 2 : 1;
        dispatch.in[1] = om_vk_value(node->in[OM_QPOOL_FACTORS]);
        dispatch.arguments[ZERO] = attrs->input_zero;
        dispatch.arguments[LOW] = attrs->low;
        dispatch.arguments[HIGH] = attrs->high;
        dispatch.arguments[OFFSET] = om_vk_float_bits(attrs->offset);
    }
    write_window(work, window, &node->in[0]->shape, &node->out->shape, false, &dispatch);
    dispatch.out[0] = om_vk_write_blocks(work);
    om_vk_add(work, &dispatch);
    om_vk_finish_blocks(work, dispatch.out[0]);
}

const om_vk_step_entry om_vk_pool_steps[] = {
    {&om_op_max_pool2d, add_pool},         {&om_op_max_pool2d_pick, add_pool},
    {&om_op_max_pool2d_scatter, add_pool}, {&om_op_avg_pool2d, add_pool},
    {&om_op_avg_pool2d_spread, add_pool},  {&om_op_qmax_pool, add_byte_pool},
    {&om_op_qavg_pool, add_byte_pool},     {0},
};
