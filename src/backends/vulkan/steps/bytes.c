/* Quantizing, and the ops on each byte. */
#include "backends/vulkan/steps/blocks.h"
#include "backends/vulkan/steps/steps.h"
#include "ops/integer.h"
#include "ops/quantization.h"

#include <stdio.h>

static void add_conversion(om_vk_work *work) {
    const om_node *node = work->node;
    bool packs = node->op == &om_op_quantize;
    const om_value *input = node->in[OM_QUANT_INPUT];
    const om_value *floats = packs ? input : node->out;
    om_vk_region from = packs ? om_vk_value(input) : om_vk_read_blocks(work, input);
    om_vk_dispatch dispatch = om_vk_conversion(floats, packs, from, om_vk_write_blocks(work));
    om_channel_runs runs = om_channel_runs_of(node, floats->layout);
    (void)snprintf(dispatch.name, sizeof dispatch.name,
                   packs ? "quantize_and_pack_4w4c" : "unpack_4w4c_and_dequantize");
    dispatch.kind = OM_STEP_QUANTIZATION;
    dispatch.constants[1] = true;
    dispatch.constants[2] = (packs ? node->out : input)->dtype == OM_I8;
    dispatch.constants[3] = node->in[OM_QUANT_ZERO] != NULL;
    dispatch.arguments[5] = (int32_t)runs.length;
    dispatch.arguments[6] = (int32_t)runs.channels;
    dispatch.in[1] = om_vk_value(node->in[OM_QUANT_SCALE]);
    dispatch.in[2] = om_vk_read_plain(work, node->in[OM_QUANT_ZERO]);
    om_vk_add(work, &dispatch);
    om_vk_finish_blocks(work, dispatch.out[0]);
}

enum { ADD, MULTIPLY, LOOK_UP };

static void add_bytewise(om_vk_work *work, om_vk_dispatch *dispatch, const om_qpair_attrs *attrs) {
    om_vk_images of = om_vk_images_of(work->node->out);
    int32_t words = (int32_t)(om_vk_block_bytes(work->node->out) / 4);
    const int32_t arguments[] = {om_vk_float_bits(attrs->scales[0]),
                                 om_vk_float_bits(attrs->scales[1]),
                                 om_vk_float_bits(attrs->offset),
                                 attrs->zeros[0],
                                 attrs->zeros[1],
                                 attrs->low,
                                 attrs->high,
                                 words,
                                 of.channels,
                                 of.height,
                                 of.width};
    memcpy(dispatch->arguments, arguments, sizeof arguments);
    dispatch->shader = &om_vk_bytewise_shader;
    dispatch->groups = om_vk_groups(words);
    dispatch->in[0] = om_vk_read_blocks(work, work->node->in[0]);
    dispatch->out[0] = om_vk_write_blocks(work);
    om_vk_add(work, dispatch);
    om_vk_finish_blocks(work, dispatch->out[0]);
}

static void add_pair(om_vk_work *work) {
    const om_node *node = work->node;
    bool adds = node->op == &om_op_qadd;
    om_vk_dispatch dispatch = {
        .constants = {0, adds ? ADD : MULTIPLY,
                      !om_shape_equal(&node->in[1]->shape, &node->out->shape)},
        .in[1] = om_vk_read_blocks(work, node->in[1])};
    (void)snprintf(dispatch.name, sizeof dispatch.name, adds ? "u8_add_4w4c" : "u8_mul_4w4c");
    add_bytewise(work, &dispatch, node->attrs);
}

static void add_table(om_vk_work *work) {
    om_vk_dispatch dispatch = {.name = "u8_table_4w4c", .constants = {0, LOOK_UP}};
    om_qtable_attrs *table = om_vk_table(work, sizeof *table, &dispatch.in[1]);
    if (table) {
        *table = *(const om_qtable_attrs *)work->node->attrs;
        add_bytewise(work, &dispatch, &(om_qpair_attrs){0});
    }
}

const om_vk_step_entry om_vk_byte_steps[] = {
    {&om_op_quantize, add_conversion}, {&om_op_dequantize, add_conversion}, {&om_op_qadd, add_pair},
    {&om_op_qmul, add_pair},           {&om_op_qtable, add_table},          {0},
};
