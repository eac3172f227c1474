/* Cutting a filter gradient into tasks, and the products of one chunk. */
#include "backends/cpu/filter_grad.h"

#include <math.h>

/* In floats: a thread's sums and its packed chunk, and all the parts that wait to be added. */
enum { MOST_SUMS = 1100000, MOST_OPERANDS = 1 << 21, MOST_PARTS = 1 << 20 };

static int64_t padded_columns(const om_filter_plan *plan, int64_t channels) {
    return om_round_up(channels * plan->columns_per_channel / plan->folds,
                       om_max(OM_BAND, plan->conv.kernels->panel));
}

static int64_t fresh_taps(const om_window_axis *axis) {
    return axis->dilation == 1 ? om_min(axis->size, axis->stride) : 1;
}

om_filter_layout om_filter_layout_of(const om_filter_plan *plan) {
    const om_conv_source *in = &plan->conv.input;
    int64_t filters = om_round_up(plan->block_filters / plan->folds, plan->filter_unit);
    int64_t columns = padded_columns(plan, plan->block_channels);
    /* A band's last row takes what short tiles skip. */
    int64_t band_rows = om_ceil_div(plan->chunk, 1 + plan->tiles_pair) +
                        (plan->conv.crosses ? OM_CROSSED_ROW_NOTES : 1);
    om_filter_layout at = {.band_stride = om_scratch_stride(band_rows * OM_BAND),
                           .slot_stride = columns,
                           .sum_stride = om_scratch_stride(plan->slots * columns)};
    at.input_bands = om_band_offset(filters, at.band_stride);
    at.position_stride = om_scratch_stride(om_band_offset(filters + columns, at.band_stride));
    int64_t input_lines =
        fresh_taps(&in->y) * fresh_taps(&in->x) * om_ceil_div(plan->block_channels, OM_LINE_FLOATS);
    at.most_listed = plan->chunk * plan->pixels_per_unit *
                     (om_ceil_div(plan->block_filters, OM_LINE_FLOATS) + input_lines);
    at.operands = om_round_up((at.most_listed + 1) * (int64_t)(sizeof(uintptr_t) / sizeof(float)),
                              OM_LINE_FLOATS);
    at.sums = at.operands + plan->positions * at.position_stride;
    at.spare = at.sums + filters * at.sum_stride;
    at.end = at.spare + plan->spare + plan->spare_per_filter * plan->block_filters +
             plan->spare_per_channel * om_round_up(plan->block_channels, OM_BAND);
    return at;
}

static double estimate(const om_filter_plan *plan) {
    const double per_vector_summed = plan->conv.crosses ? 2.5 : 1.5;
    const double per_vector_scaled = 2;
    const double per_vector_stored = 4;
    const double per_vector_of_part = 8;
    const double straggling = 0.3; /* Of a task, for which the other threads wait. */
    const om_conv_plan *conv = &plan->conv;
    double lanes = conv->kernels->lanes;
    int64_t tile = conv->algorithm->skips ? plan->filter_unit : OM_TILE_ROWS - 2;
    double filters = (double)om_round_up(plan->block_filters / plan->folds, tile);
    double columns = (double)padded_columns(plan, plan->block_channels);
    int64_t units = om_ceil_div(plan->units, plan->parts);
    double sums = filters * columns / lanes;
    double per_row = sums / 2 + plan->cycles_per_vector * (filters + columns) / lanes;
    if (conv->crosses) {
        per_row += per_vector_scaled * (filters + columns / 2) / lanes - sums / 8;
    }
    double per_task =
        (double)units * plan->depth_per_unit * per_row +
        (double)(om_ceil_div(units, plan->chunk) * plan->positions) * sums * per_vector_summed +
        (double)plan->slots * sums * per_vector_stored;
    double parts = (double)(plan->parts - 1) * (double)om_filter_floats(plan) / lanes;
    return ((double)om_ceil_div(conv->tasks, conv->threads) +
            (conv->threads > 1 ? straggling : 0)) *
               per_task +
           parts * per_vector_of_part / conv->threads;
}

static void cut(om_filter_plan *plan, int64_t parts) {
    int64_t units = om_ceil_div(plan->units, parts);
    int64_t width = plan->block_filters / plan->folds + padded_columns(plan, plan->block_channels);
    int64_t most =
        om_max(1, om_min(plan->most_chunk, MOST_OPERANDS / om_max(1, plan->positions * width)));
    plan->parts = parts;
    plan->chunk = om_ceil_div(units, om_ceil_div(units, most));
    plan->conv.tasks = parts * plan->groups * om_ceil_div(plan->filters, plan->block_filters) *
                       om_ceil_div(plan->channels, plan->block_channels);
    plan->conv.cycles = estimate(plan);
}

/* Block sizes halve from the whole down to one unit; 0 ends them. */
static int64_t next_size(int64_t size, int64_t unit) {
    return size > unit ? om_round_up(om_ceil_div(size, 2), unit) : 0;
}

static void try_parts(om_filter_plan plan, om_filter_plan *best) {
    const int64_t most_chunks = 512; /* Bounds the rounding error of a running sum. */
    int64_t most = om_min(plan.units, 1 + MOST_PARTS / om_filter_floats(&plan));
    int64_t least = om_ceil_div(plan.units, plan.most_chunk * most_chunks);
    for (int64_t share = 4 * (int64_t)plan.conv.threads; share > 0; share /= 2) {
        cut(&plan, om_min(most, om_round_up(least, share)));
        if (plan.conv.cycles < best->conv.cycles) {
            *best = plan;
        }
    }
}

void om_filter_plan_blocks(om_filter_plan *plan) {
    int64_t least = plan->folds * plan->filter_unit;
    int64_t unit = plan->folds * om_max(OM_BAND, plan->conv.kernels->panel);
    om_filter_plan best = {.conv.cycles = INFINITY};
    om_filter_plan trial = *plan;
    for (int64_t filters = plan->filters; filters; filters = next_size(filters, least)) {
        for (int64_t channels = plan->channels; channels; channels = next_size(channels, unit)) {
            trial.block_filters = filters;
            trial.block_channels = channels;
            if (plan->slots * filters / plan->folds * padded_columns(plan, channels) <= MOST_SUMS ||
                (filters <= least && channels <= unit)) {
                try_parts(trial, &best);
            }
        }
    }
    *plan = best;
    plan->conv.thread_bytes = (size_t)om_filter_layout_of(plan).end * sizeof(float);
}

/* Lists count pixels' first floats, where the pixels are stride apart. */
static void list_pixels(om_filter_task *task, const float *first, int64_t count, int64_t floats,
                        int64_t stride) {
    if (floats == stride) {
        floats *= count;
        count = 1;
    }
    int64_t lines = om_ceil_div(floats, OM_LINE_FLOATS);
    for (int64_t i = 0; i < count && task->listed + lines <= task->at.most_listed; i++) {
        uintptr_t *to = task->lines + task->listed;
        for (int64_t line = 0; line < lines; line++) {
            to[line] = (uintptr_t)(first + i * stride) + (uintptr_t)line * OM_CACHE_LINE;
        }
        task->listed += lines;
    }
}

/* The first input that an output reads and the outputs before it do not. */
static int64_t first_fresh(const om_window_axis *axis, int64_t output) {
    return om_max(0, output * axis->stride - axis->pad_before +
                         (axis->size - fresh_taps(axis)) * axis->dilation);
}

void om_filter_fetch(om_filter_task *task, const om_tile *outputs) {
    const om_conv_plan *conv = &task->plan->conv;
    const om_conv_source *in = &conv->input;
    int64_t step = fresh_taps(&in->x) == in->x.stride ? 1 : in->x.stride;
    int64_t left = first_fresh(&in->x, outputs->x);
    int64_t right = om_min(in->width, left + outputs->width * in->x.stride);
    for (int64_t y = outputs->y; y < outputs->y + outputs->height; y++) {
        int64_t pixel = (outputs->image * conv->height + y) * conv->width + outputs->x;
        list_pixels(task, task->result_grad + pixel * conv->channels, outputs->width, task->filters,
                    conv->channels);
        int64_t top = first_fresh(&in->y, y);
        int64_t bottom = left < right ? om_min(in->height, top + fresh_taps(&in->y)) : 0;
        for (int64_t line = top; line < bottom; line++) {
            pixel = (outputs->image * in->height + line) * in->width + left;
            list_pixels(task, task->input + pixel * in->channels, om_ceil_div(right - left, step),
                        task->channels, step * in->channels);
        }
    }
}

void om_filter_fetch_pixels(om_filter_task *task, int64_t first, int64_t end) {
    while (first < end) {
        om_tile stretch = om_stretch_at(&task->plan->conv, first, end);
        om_filter_fetch(task, &stretch);
        first += stretch.width;
    }
}

om_fetch_list om_filter_take_list(om_filter_task *task, int64_t steps) {
    int64_t listed = task->listed;
    task->lines[listed] = (uintptr_t)task->lines; /* An empty list has an entry too. */
    task->listed = 0;
    return (om_fetch_list){task->lines, 0, (uint64_t)((listed << OM_FETCH_LIST_SHIFT) / steps)};
}

static void multiply_crossed(const om_filter_task *task, float *a, const om_outer_products *call) {
    const om_cpu_kernels *kernels = task->plan->conv.kernels;
    for (int64_t row = 0; row < call->rows; row += OM_BAND) {
        kernels->crossed->prepare_band(a + om_band_offset(row, call->band_stride), call->depth);
    }
    float *b = a + task->at.input_bands;
    for (int64_t column = 0; column < call->columns; column += OM_BAND) {
        if (column % kernels->panel < kernels->panel / 2) {
            kernels->crossed->prepare_band(b + om_band_offset(column, call->band_stride),
                                           call->depth);
        }
    }
    kernels->crossed->outer_products(call);
}

void om_filter_multiply(om_filter_task *task, const int32_t *depths, const uint8_t *slots) {
    const om_filter_plan *plan = task->plan;
    const om_filter_layout *at = &task->at;
    om_fetch_list list;
    om_outer_products call = {.band_stride = at->band_stride,
                              .rows = task->filters / plan->folds,
                              .columns = task->channels * plan->columns_per_channel / plan->folds,
                              .sum_stride = at->sum_stride,
                              .list = &list};
    int64_t tiles = (plan->conv.crosses ? OM_CROSSED_BAND_TILES : OM_BAND_TILES) *
                    om_ceil_div(call.rows, OM_BAND) *
                    om_ceil_div(call.columns, plan->conv.kernels->panel);
    const om_bf16_kernels *bf16 = plan->conv.bf16;
    int64_t fetches = 1;
    for (int64_t i = 0; i < plan->positions; i++) {
        fetches += tiles * (depths[i] / OM_OUTER_FETCH_DEPTH) * (bf16 ? OM_BF16_FETCHES : 1);
    }
    list = om_filter_take_list(task, fetches);
    list.step = (uint64_t)om_min((int64_t)list.step, 1 << OM_FETCH_LIST_SHIFT);

    uint64_t started = task->started ? UINT64_MAX : 0;
    for (int64_t i = 0; i < plan->positions; i++) {
        call.a = task->operands + i * at->position_stride;
        call.b = call.a + at->input_bands;
        call.depth = depths[i];
        call.sums = task->sums + slots[i] * at->slot_stride;
        call.adds = started >> slots[i] & 1;
        started |= UINT64_C(1) << slots[i];
        call.next = om_lookahead_over(call.a + at->position_stride,
                                      i + 1 < plan->positions ? at->position_stride : 0,
                                      tiles * (call.depth / OM_OUTER_FETCH_DEPTH))
                        .walk;
        if (plan->conv.crosses &&
            plan->conv.kernels->crossed->bands_overlap(call.a, call.b, call.depth,
                                                       om_min(call.rows, call.columns))) {
            multiply_crossed(task, task->operands + i * at->position_stride, &call);
        } else {
            (bf16 ? bf16->outer_products : plan->conv.kernels->outer_products)(&call);
        }
    }
    task->started = true;
}

void om_filter_multiply_alike(om_filter_task *task, int64_t depth) {
    int32_t depths[OM_MAX_POSITIONS] = {0};
    uint8_t slots[OM_MAX_POSITIONS] = {0};
    for (int64_t i = 0; i < task->plan->positions; i++) {
        depths[i] = (int32_t)depth;
        slots[i] = (uint8_t)i;
    }
    om_filter_multiply(task, depths, slots);
}
