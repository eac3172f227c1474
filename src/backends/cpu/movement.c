/* The steps of the ops that only move elements. Each is a list of strided copies. */
#include "ops/movement.h"
#include "backends/cpu/channels.h"
#include "backends/cpu/resample.h"
#include "backends/cpu/strided_copy.h"
#include "core/arithmetic.h"
#include "core/error.h"
#include "ops/resample.h"

#include <stdio.h>

/* In place of an input's number. */
enum { FILLER = -1 };

typedef struct piece {
    int input;
    om_strided_copy copy;
} piece;

typedef struct pieces {
    float filler;
    int count;
    piece items[];
} pieces;

static void run_pieces(const om_step *step, const om_operands *operands) {
    const pieces *list = step->state;
    if (step->in_place && operands->out == operands->in[0]) {
        return;
    }
    for (const piece *item = list->items; item < list->items + list->count; item++) {
        const float *from = item->input == FILLER ? &list->filler : operands->in[item->input];
        om_strided_copy_run(&item->copy, from, operands->out, step->threads);
    }
}

static om_status begin_pieces(om_step *step, int most) {
    step->state = om_alloc(1, sizeof(pieces) + (size_t)most * sizeof(piece));
    step->run = run_pieces;
    (void)snprintf(step->kernel, sizeof step->kernel, "strided_copy");
    return step->state ? OM_OK : OM_ERROR_MEMORY;
}

static void add_piece(om_step *step, int input, om_strided_copy copy) {
    pieces *list = step->state;
    om_strided_copy_plan(&copy);
    if (copy.tasks > 0) {
        list->items[list->count++] = (piece){input, copy};
    }
}

static om_status prepare_one_piece(om_step *step, om_strided_copy copy) {
    OM_TRY(begin_pieces(step, 1));
    add_piece(step, 0, copy);
    return OM_OK;
}

static void run_short_copy(const om_step *step, const om_operands *operands) {
    if (operands->out != operands->in[0]) {
        memcpy(operands->out, operands->in[0], om_value_bytes(step->node->out));
    }
}

static om_status prepare_reshape(const om_cpu_settings *settings, om_step *step) {
    (void)settings;
    const om_value *out = step->node->out;
    step->in_place = OM_IN(0);
    if (om_value_bytes(out) > OM_TASK_FLOATS * sizeof(float)) {
        return prepare_one_piece(step, om_strided_copy_between(out, NULL, out));
    }
    step->run = run_short_copy;
    (void)snprintf(step->kernel, sizeof step->kernel, "copy");
    return OM_OK;
}

static om_status prepare_relayout(const om_cpu_settings *settings, om_step *step) {
    const om_node *node = step->node;
    return node->in[0]->layout == node->out->layout
               ? prepare_reshape(settings, step)
               : prepare_one_piece(step, om_strided_copy_between(node->in[0], NULL, node->out));
}

static om_status prepare_transpose(const om_cpu_settings *settings, om_step *step) {
    const om_node *node = step->node;
    const om_transpose_attrs *attrs = node->attrs;
    om_strided_copy copy = om_strided_copy_between(node->in[0], attrs->axes, node->out);
    bool moves = false;
    for (int axis = 0; axis < copy.rank; axis++) {
        const om_copy_axis *along = &copy.axes[axis];
        moves = moves || (along->count > 1 && along->from_stride != along->to_stride);
    }
    return moves ? prepare_one_piece(step, copy) : prepare_reshape(settings, step);
}

static om_status prepare_slice(const om_cpu_settings *settings, om_step *step) {
    (void)settings;
    const om_slice_attrs *attrs = step->node->attrs;
    om_strided_copy copy = om_strided_copy_between(step->node->in[0], NULL, step->node->out);
    copy.from_offset = attrs->start * copy.axes[attrs->axis].from_stride;
    copy.axes[attrs->axis].from_stride *= attrs->step;
    return prepare_one_piece(step, copy);
}

static om_status prepare_concat(const om_cpu_settings *settings, om_step *step) {
    const om_node *node = step->node;
    if (om_joins_channels(node)) {
        return om_prepare_by_pixels(settings, step);
    }
    int64_t axis = *(const int64_t *)node->attrs;
    OM_TRY(begin_pieces(step, OM_MAX_OP_INPUTS));
    for (int input = 0; input < OM_MAX_OP_INPUTS && node->in[input]; input++) {
        om_strided_copy copy = om_strided_copy_between(node->in[input], NULL, node->out);
        copy.to_offset = om_concat_offset(node, input) * copy.axes[axis].to_stride;
        add_piece(step, input, copy);
    }
    return OM_OK;
}

static om_strided_copy filling_of(const om_value *out) {
    om_strided_copy fill = om_strided_copy_between(out, NULL, out);
    for (int axis = 0; axis < fill.rank; axis++) {
        fill.axes[axis].from_stride = 0;
    }
    return fill;
}

/* Fills both ends of an axis of box, and leaves box as the part between them. */
static void fill_around(om_step *step, om_strided_copy *box, int64_t axis, int64_t first,
                        int64_t count) {
    om_copy_axis *along = &box->axes[axis];
    om_strided_copy end = *box;
    end.axes[axis].count = first;
    add_piece(step, FILLER, end);
    end.axes[axis].count = along->count - first - count;
    end.to_offset += (first + count) * along->to_stride;
    add_piece(step, FILLER, end);
    box->to_offset += first * along->to_stride;
    along->count = count;
}

static om_status prepare_unslice(const om_cpu_settings *settings, om_step *step) {
    (void)settings;
    const om_slice_attrs *attrs = step->node->attrs;
    OM_TRY(begin_pieces(step, 3));
    om_strided_copy box = filling_of(step->node->out);
    fill_around(step, &box, attrs->axis, attrs->start, attrs->step == 1 ? attrs->count : 0);
    om_strided_copy copy = om_strided_copy_between(step->node->in[0], NULL, step->node->out);
    copy.to_offset = box.to_offset;
    copy.axes[attrs->axis].to_stride *= attrs->step;
    add_piece(step, 0, copy);
    return OM_OK;
}

static om_status prepare_pad(const om_cpu_settings *settings, om_step *step) {
    (void)settings;
    const om_pad_attrs *attrs = step->node->attrs;
    const om_value *in = step->node->in[0];
    const om_value *out = step->node->out;
    OM_TRY(begin_pieces(step, 2 * out->shape.rank + 1));
    ((pieces *)step->state)->filler = (float)attrs->value;
    om_strided_copy box = filling_of(out);
    om_strided_copy copy = om_strided_copy_between(in, NULL, out);
    for (int axis = 0; axis < out->shape.rank; axis++) {
        int64_t before = attrs->before[axis];
        int64_t first = om_max(0, om_min(before, out->shape.dims[axis]));
        int64_t end = om_max(first, om_min(before + in->shape.dims[axis], out->shape.dims[axis]));
        fill_around(step, &box, axis, first, end - first);
        copy.axes[axis].count = end - first;
        copy.from_offset += end > first ? (first - before) * copy.axes[axis].from_stride : 0;
    }
    copy.to_offset = box.to_offset;
    add_piece(step, 0, copy);
    return OM_OK;
}

const om_step_entry om_movement_steps[] = {
    {&om_op_reshape, prepare_reshape},
    {&om_op_relayout, prepare_relayout},
    {&om_op_transpose, prepare_transpose},
    {&om_op_slice, prepare_slice},
    {&om_op_unslice, prepare_unslice},
    {&om_op_concat, prepare_concat},
    {&om_op_pad, prepare_pad},
    {&om_op_resample, om_prepare_resample},
    {&om_op_unresample, om_prepare_resample},
    {0},
};
