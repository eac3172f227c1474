/* The filter gradient by the transpose of the algorithm in stem_form.h. A unit is a column of up to
 * 4 outputs. */
#include "backends/cpu/filter_grad.h"
#include "backends/cpu/stem_form.h"

enum { POINTS = OM_STEM_POINTS, MOST_COLUMNS = 112, MOST_WIDTH = 56 };

static om_tile stretch_at(const om_conv_plan *conv, int64_t unit, int64_t end) {
    int64_t bands = om_ceil_div(conv->height, OM_STEM_LINES);
    int64_t y = unit / conv->width % bands * OM_STEM_LINES;
    int64_t x = unit % conv->width;
    return (om_tile){unit / conv->width / bands, y, x, om_min(OM_STEM_LINES, conv->height - y),
                     om_min(MOST_WIDTH, om_min(conv->width - x, end - unit))};
}

static void pack_gradients(const om_filter_task *task, const om_tile *at, int point, float *to) {
    const om_conv_plan *conv = &task->plan->conv;
    const float *lines[OM_COMBINED_ROWS];
    float factors[OM_COMBINED_ROWS];
    for (int64_t i = 0; i < OM_COMBINED_ROWS; i++) {
        int64_t line = at->image * conv->height + at->y + om_min(i, at->height - 1);
        lines[i] = task->result_grad + (line * conv->width + at->x) * conv->channels;
        factors[i] = i < at->height ? om_stem_output_transform[i][point] : 0;
    }
    conv->kernels->combine_rows(lines, factors, (at->width - 1) * conv->channels + task->filters,
                                &(om_target){.data = task->spare});
    conv->kernels->pack_bands(to, task->at.band_stride, task->spare, conv->channels, at->width,
                              task->filters);
}

static void pack_stretch(const om_filter_task *task, om_tile at, float *bands) {
    const om_conv_plan *conv = &task->plan->conv;
    for (int point = 0; point < POINTS; point++) {
        pack_gradients(task, &at, point, bands + point * task->at.position_stride);
    }
    om_stem_input input = om_stem_begin(conv, task->input, at, task->spare);
    for (int point = 0; point < POINTS; point++) {
        om_stem_transform(&input, point);
        conv->kernels->pack_bands(bands + point * task->at.position_stride + task->at.input_bands,
                                  task->at.band_stride, input.rows, input.row_stride, at.width,
                                  task->channels * task->plan->columns_per_channel);
    }
}

static void add_columns(om_filter_task *task, int64_t first, int64_t count) {
    const om_conv_plan *conv = &task->plan->conv;
    int64_t unit = first;
    while (unit < first + count) {
        om_tile at = stretch_at(conv, unit, first + count);
        pack_stretch(task, at, task->operands + (unit - first) * OM_BAND);
        unit += at.width;
    }
    for (int64_t end = om_min(task->end, unit + count); unit < end;) {
        om_tile at = stretch_at(conv, unit, end);
        om_filter_fetch(task, &at);
        unit += at.width;
    }
    om_filter_multiply_alike(task, count);
}

static void store(om_filter_task *task) {
    const om_conv_plan *conv = &task->plan->conv;
    int64_t window = conv->input.x.size * task->channels;
    float factors[OM_STEM_TAPS][POINTS];
    for (int i = 0; i < OM_STEM_TAPS * POINTS; i++) {
        factors[i / POINTS][i % POINTS] = (float)om_stem_tap_factor(i % POINTS, i / POINTS);
    }
    for (int64_t filter = 0; filter < task->filters; filter++) {
        for (int tap = 0; tap < OM_STEM_TAPS; tap++) {
            const float *sums[POINTS];
            for (int point = 0; point < POINTS; point++) {
                sums[point] = task->sums + filter * task->at.sum_stride +
                              point * task->at.slot_stride +
                              tap % om_stem_phases_at(point) * window;
            }
            conv->kernels->combine_rows(sums, factors[tap], window,
                                        &(om_target){.data = task->spare + tap * window});
        }
        om_filter_store(task, filter, task->spare);
    }
}

bool om_filter_plan_stem(om_filter_plan *plan) {
    const om_conv_plan *conv = &plan->conv;
    /* Whole lines are transformed, so the channels must be too few to cut into blocks. */
    if (!om_stem_fits(conv) || plan->channels > OM_BAND) {
        return false;
    }
    plan->units = conv->images * om_ceil_div(conv->height, OM_STEM_LINES) * conv->width;
    plan->most_chunk = MOST_COLUMNS;
    plan->positions = plan->slots = POINTS;
    plan->columns_per_channel = 2 * conv->input.x.size;
    plan->spare = om_max(MOST_WIDTH * plan->filters, om_stem_scratch_floats(conv, MOST_WIDTH));
    plan->pixels_per_unit = OM_STEM_LINES;
    plan->depth_per_unit = POINTS;
    plan->cycles_per_vector = 7;
    plan->add_chunk = add_columns;
    plan->store = store;
    return true;
}
