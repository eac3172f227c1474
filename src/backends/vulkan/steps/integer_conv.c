/* The integer convolution, from blocks to blocks. */
#include "backends/vulkan/steps/blocks.h"
#include "backends/vulkan/steps/geometry.h"
#include "backends/vulkan/steps/search.h"
#include "backends/vulkan/steps/steps.h"
#include "ops/integer.h"

#include <stdio.h>

/* As in integer_conv.glsl. */
typedef struct channel_quad {
    int32_t start[4];
    float scale[4], offset[4];
} channel_quad;

static om_vk_geometry geometry_of(const om_node *node) {
    return om_vk_geometry_of(node->attrs, node->in[OM_QCONV_INPUT], node->out);
}

/* Groups are merged, with zeros between them, until they have whole quads of channels. */
static om_vk_geometry merged(om_vk_geometry of) {
    int32_t count = 1;
    while (count < of.groups &&
           (of.groups % count || count * of.group_inputs % 4 || count * of.group_outputs % 4)) {
        count++;
    }
    of.groups /= count;
    of.group_inputs *= count;
    of.group_outputs *= count;
    return of;
}

static const int8_t *stored_weights(const om_node *node) {
    return node->in[OM_QCONV_FILTER]->tensor->data;
}

static om_vk_region pack_weights(om_vk_work *work, const om_vk_geometry *own,
                                 const om_vk_geometry *wide) {
    int64_t taps = om_vk_taps(own);
    int64_t quads = om_ceil_div(wide->group_inputs, 4);
    int64_t columns = om_round_up(wide->group_outputs, 4);
    om_vk_region region;
    int8_t *packed = om_vk_table(work, 4 * taps * quads * columns * wide->groups, &region);
    const int8_t *next = stored_weights(work->node);
    for (int64_t k = 0; packed && k < (int64_t)own->groups * own->group_outputs; k++) {
        int64_t column = k % wide->group_outputs;
        int64_t first = column / own->group_outputs * own->group_inputs;
        for (int64_t c = first; c < first + own->group_inputs; c++) {
            for (int64_t tap = 0; tap < taps; tap++) {
                int64_t depth = (k / wide->group_outputs * taps + tap) * quads + c / 4;
                packed[(depth * columns + column) * 4 + c % 4] = *next++;
            }
        }
    }
    return region;
}

static om_vk_region pack_depthwise(om_vk_work *work, const om_vk_geometry *of) {
    int64_t taps = om_vk_taps(of);
    int64_t columns = om_round_up(of->groups, 4);
    om_vk_region region;
    int8_t *packed = om_vk_table(work, taps * columns, &region);
    for (int64_t i = 0; packed && i < of->groups * taps; i++) {
        packed[i % taps * columns + i / taps] = stored_weights(work->node)[i];
    }
    return region;
}

static om_vk_region pack_channels(om_vk_work *work) {
    const om_node *node = work->node;
    const om_shape *filter = &node->in[OM_QCONV_FILTER]->shape;
    int64_t depth = om_shape_product(filter, 1, filter->rank);
    om_vk_region region;
    channel_quad *quads =
        om_vk_table(work, om_ceil_div(filter->dims[0], 4) * (int64_t)sizeof *quads, &region);
    for (int64_t k = 0; quads && k < filter->dims[0]; k++) {
        int32_t sum = 0;
        for (int64_t i = 0; i < depth; i++) {
            sum += stored_weights(node)[k * depth + i];
        }
        quads[k / 4].start[k % 4] = sum * (128 - ((const om_qconv_attrs *)node->attrs)->input_zero);
        quads[k / 4].scale[k % 4] = om_constant_floats(node->in[OM_QCONV_SCALE])[k];
        quads[k / 4].offset[k % 4] = om_constant_floats(node->in[OM_QCONV_OFFSET])[k];
    }
    return region;
}

static om_vk_dispatch with_operands(om_vk_work *work, const om_vk_shader *shader, const char *name,
                                    const om_vk_geometry *of) {
    const om_node *node = work->node;
    const om_qconv_attrs *attrs = node->attrs;
    const om_qconv_finish *finish = &attrs->finish;
    om_vk_geometry own = geometry_of(node);
    om_vk_dispatch dispatch = {shader,
                               .constants = {[OM_VK_AFTER_GEOMETRY] = attrs->input_zero,
                                             node->in[OM_QCONV_RESIDUAL] != NULL,
                                             node->out->dtype == OM_F32,
                                             finish->low,
                                             finish->high,
                                             om_vk_float_bits(finish->residual_scale),
                                             om_vk_float_bits(finish->swish_scale),
                                             om_vk_float_bits(finish->swish_offset)},
                               .flops = om_vk_conv_flops(&own)};
    (void)snprintf(dispatch.name, sizeof dispatch.name, "%s", name);
    om_vk_set_geometry(&dispatch, of);
    dispatch.in[0] = om_vk_read_blocks(work, node->in[OM_QCONV_INPUT]);
    dispatch.in[2] = pack_channels(work);
    dispatch.in[3] = om_vk_read_blocks(work, node->in[OM_QCONV_RESIDUAL]);
    dispatch.out[0] = om_vk_write_blocks(work);
    return dispatch;
}

static int64_t block_rows(const om_vk_geometry *of) {
    return (int64_t)of->images * of->axes[0].outputs * om_ceil_div(of->axes[1].outputs, 4);
}

static void build(om_vk_work *work, om_vk_choice choice) {
    om_vk_geometry own = geometry_of(work->node);
    om_vk_geometry wide = merged(own);
    om_vk_dispatch dispatch =
        choice.accelerated
            ? with_operands(work, &om_vk_integer_conv_dot_shader, "u8_dot_4w4c", &wide)
            : with_operands(work, &om_vk_integer_conv_shader, "u8_direct_4w4c", &wide);
    dispatch.in[1] = pack_weights(work, &own, &wide);
    om_vk_add_product(work, choice,
                      (om_vk_product){wide.groups, 4 * block_rows(&wide), wide.group_outputs,
                                      om_vk_taps(&wide) * om_ceil_div(wide.group_inputs, 4)},
                      &dispatch);
    om_vk_finish_blocks(work, dispatch.out[0]);
}

static void add_depthwise(om_vk_work *work, const om_vk_geometry *own) {
    om_vk_geometry whole = *own;
    whole.group_inputs = whole.group_outputs = own->groups;
    whole.groups = 1;
    om_vk_dispatch dispatch =
        with_operands(work, &om_vk_integer_depthwise_shader, "u8_depthwise_4w4c", &whole);
    dispatch.in[1] = pack_depthwise(work, own);
    dispatch.groups = om_vk_groups(block_rows(own) * om_ceil_div(own->groups, 4));
    om_vk_add(work, &dispatch);
    om_vk_finish_blocks(work, dispatch.out[0]);
}

static void add_integer_conv(om_vk_work *work) {
    const om_node *node = work->node;
    if (!om_vk_window_fits(work, &((const om_conv_attrs *)node->attrs)->window,
                           &node->in[OM_QCONV_INPUT]->shape)) {
        return;
    }
    om_vk_geometry own = geometry_of(node);
    if (om_vk_is_depthwise(&own)) {
        add_depthwise(work, &own);
    } else {
        om_vk_add_best(
            work, &(om_vk_family){build, &om_op_qconv, build, false, work->gpu->info.dot_product});
    }
}

const om_vk_step_entry om_vk_integer_conv_steps[] = {{&om_op_qconv, add_integer_conv}, {0}};
