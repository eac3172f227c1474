/* Ops that move elements, or blend neighbours. */
#include "ops/movement.h"
#include "backends/vulkan/steps/blocks.h"
#include "backends/vulkan/steps/steps.h"
#include "ops/resample.h"

#include <stdio.h>

void om_vk_add_copy(om_vk_work *work, om_vk_region from, om_vk_region to) {
    int64_t vectors = om_ceil_div((int64_t)to.bytes, 16);
    om_vk_add(work, &(om_vk_dispatch){&om_vk_copy_shader, "copy", .groups = om_vk_groups(vectors),
                                      .arguments = {(int32_t)vectors}, .in = {from}, .out = {to}});
}

/* As in move.comp. */
typedef struct axis_map {
    int32_t size, times, plus, over, source_size, source_stride;
} axis_map;

/* By the result's axes. */
typedef struct movement {
    const om_value *source;
    axis_map axes[OM_MAX_RANK];
    float filling;
    bool keeps;
} movement;

static movement unmoved(const om_node *node, int input) {
    movement how = {.source = node->in[input]};
    int64_t strides[OM_MAX_RANK];
    om_layout_strides(&how.source->shape, how.source->layout, strides);
    for (int axis = 0; axis < node->out->shape.rank; axis++) {
        how.axes[axis] =
            (axis_map){0, 1, 0, 1, (int32_t)how.source->shape.dims[axis], (int32_t)strides[axis]};
    }
    return how;
}

static void add_movement(om_vk_work *work, const movement *how) {
    const om_value *out = work->node->out;
    int32_t words = (int32_t)om_ceil_div((int64_t)om_dtype_bytes(out->dtype), 4);
    int64_t count = om_shape_count(&out->shape) * words;
    om_vk_dispatch dispatch = {&om_vk_move_shader,
                               .kind = work->node->op == &om_op_relayout ? OM_STEP_LAYOUT
                                                                         : OM_STEP_COMPUTE,
                               .groups = om_vk_groups(om_ceil_div((int64_t)om_value_bytes(out), 4)),
                               .constants = {0, om_dtype_is_byte(out->dtype), how->keeps},
                               .arguments = {(int32_t)count, 0, om_vk_float_bits(how->filling)},
                               .in = {om_vk_read_plain(work, how->source)},
                               .out = {om_vk_value(out)}};
    (void)snprintf(dispatch.name, sizeof dispatch.name, "%s", work->node->op->name);
    axis_map *axes = om_vk_table(work, (OM_MAX_RANK + 1) * sizeof *axes, &dispatch.in[1]);
    if (!axes) {
        return;
    }
    int32_t *rank = &dispatch.arguments[1];
    if (words > 1) {
        axes[(*rank)++] = (axis_map){words, 1, 0, 1, words, 1};
    }
    for (int position = out->shape.rank - 1; position >= 0; position--) {
        int axis = om_axis_in_memory(out->layout, position);
        axes[*rank] = how->axes[axis];
        axes[*rank].size = (int32_t)out->shape.dims[axis];
        axes[(*rank)++].source_stride *= words;
    }
    om_vk_add(work, &dispatch);
}

static void add_reshape(om_vk_work *work) {
    om_vk_add_copy(work, om_vk_read_plain(work, work->node->in[0]), om_vk_value(work->node->out));
}

static void add_relayout(om_vk_work *work) {
    const om_node *node = work->node;
    if (node->in[0]->layout == node->out->layout || !om_layout_matters(&node->out->shape)) {
        add_reshape(work);
    } else {
        movement how = unmoved(node, 0);
        add_movement(work, &how);
    }
}

static void add_transpose(om_vk_work *work) {
    const om_transpose_attrs *attrs = work->node->attrs;
    movement in_order = unmoved(work->node, 0);
    movement how = in_order;
    for (int axis = 0; axis < work->node->out->shape.rank; axis++) {
        how.axes[axis] = in_order.axes[attrs->axes[axis]];
    }
    add_movement(work, &how);
}

static void add_slice(om_vk_work *work) {
    const om_slice_attrs *attrs = work->node->attrs;
    movement how = unmoved(work->node, 0);
    axis_map *axis = &how.axes[attrs->axis];
    int32_t step = attrs->count > 1 ? (int32_t)attrs->step : 1;
    if (work->node->op == &om_op_slice) {
        axis->times = step;
        axis->plus = (int32_t)attrs->start;
    } else {
        axis->times = step < 0 ? -1 : 1;
        axis->plus = -(int32_t)attrs->start * axis->times;
        axis->over = step * axis->times;
    }
    add_movement(work, &how);
}

static void add_pad(om_vk_work *work) {
    const om_pad_attrs *attrs = work->node->attrs;
    movement how = unmoved(work->node, 0);
    how.filling = (float)attrs->value;
    for (int axis = 0; axis < work->node->out->shape.rank; axis++) {
        /* Past either end, all is filling. */
        int64_t most = work->node->out->shape.dims[axis];
        how.axes[axis].plus =
            (int32_t)om_min(how.axes[axis].source_size, -om_min(most, attrs->before[axis]));
    }
    add_movement(work, &how);
}

static void add_concat(om_vk_work *work) {
    const om_node *node = work->node;
    for (int input = 0; input < OM_MAX_OP_INPUTS && node->in[input]; input++) {
        movement how = unmoved(node, input);
        how.axes[*(const int64_t *)node->attrs].plus = -(int32_t)om_concat_offset(node, input);
        how.keeps = true;
        add_movement(work, &how);
    }
}

/* See resample.comp. The transpose's table has the same terms, sorted by input. */
static void write_terms(const om_resample_attrs *attrs, int axis, bool transposed, int32_t *table) {
    const om_resample_axis *along = &attrs->axes[axis];
    int64_t rows = transposed ? along->inputs : along->outputs;
    for (int pass = 0; pass < 2; pass++) {
        for (int64_t output = along->outputs - 1; output >= 0; output--) {
            om_sources sources = om_sources_of(attrs, axis, output);
            for (int64_t i = 0; i < sources.count; i++) {
                int32_t *end = &table[transposed ? sources.first + i : output];
                *end += pass ? -2 : 2;
                if (pass) {
                    table[*end] = (int32_t)(transposed ? output : sources.first + i);
                    table[*end + 1] = om_vk_float_bits((float)sources.weights[i]);
                }
            }
        }
        for (int64_t row = 0; !pass && row <= rows; row++) { /* Counts become ends. */
            table[row] += row ? table[row - 1] : (int32_t)rows + 1;
        }
    }
}

static void add_resample(om_vk_work *work) {
    const om_node *node = work->node;
    const om_resample_attrs *attrs = node->attrs;
    om_vk_region from = om_vk_value(node->in[0]);
    om_shape shape = node->in[0]->shape;
    int last = shape.rank - 1;
    while (last >= 0 && om_resample_keeps(&attrs->axes[last])) {
        last--;
    }
    for (int axis = 0; axis <= last; axis++) {
        if (om_resample_keeps(&attrs->axes[axis])) {
            continue;
        }
        int64_t inputs = shape.dims[axis];
        int64_t strides[OM_MAX_RANK];
        shape.dims[axis] = node->out->shape.dims[axis];
        om_layout_strides(&shape, node->out->layout, strides);
        int64_t count = om_shape_count(&shape);
        om_vk_dispatch dispatch = {&om_vk_resample_shader, "f32_resample",
                                   .groups = om_vk_groups(count),
                                   .arguments = {(int32_t)count, (int32_t)inputs,
                                                 (int32_t)shape.dims[axis], (int32_t)strides[axis]},
                                   .in = {from}};
        from = dispatch.out[0] =
            axis == last ? om_vk_value(node->out) : om_vk_reserve(work, OM_VK_SCRATCH, 4 * count);
        int32_t *table = om_vk_table(
            work, 4 * (shape.dims[axis] + 1 + 4 * attrs->axes[axis].outputs), &dispatch.in[1]);
        if (!table) {
            return;
        }
        write_terms(attrs, axis, node->op == &om_op_unresample, table);
        om_vk_add(work, &dispatch);
    }
    if (last < 0) {
        add_reshape(work);
    }
}

const om_vk_step_entry om_vk_movement_steps[] = {
    {&om_op_reshape, add_reshape},     {&om_op_relayout, add_relayout},
    {&om_op_transpose, add_transpose}, {&om_op_slice, add_slice},
    {&om_op_unslice, add_slice},       {&om_op_pad, add_pad},
    {&om_op_concat, add_concat},       {&om_op_resample, add_resample},
    {&om_op_unresample, add_resample}, {0},
};
