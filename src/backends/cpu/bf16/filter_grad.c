/* The filter gradient in bf16: the direct algorithm, with a pair of pixels as its unit, or
 * Winograd's. */
#include "backends/cpu/bf16/plans.h"
#include "backends/cpu/gather.h"

enum { GATHERED_ROWS = 16 };

/* A window that is one pixel, at stride 1. */
static bool reads_rows(const om_conv_plan *conv) {
    return om_filter_is_pointwise(conv) && conv->input.y.stride * conv->input.x.stride == 1;
}

static void pair_pixels(const om_filter_task *task, const float *first, int64_t stride,
                        int64_t count, int64_t length, float *bands) {
    task->plan->conv.bf16->pair_rows(
        &(om_row_pairing){first, stride, count, length, bands, OM_BAND, task->at.band_stride});
}

static void pair_windows(const om_filter_task *task, int64_t first, int64_t count, float *bands) {
    const om_conv_plan *conv = &task->plan->conv;
    int64_t length = task->channels * om_filter_taps(task->plan);
    om_gather gather = {.plan = conv,
                        .source = &conv->input,
                        .data = task->input,
                        .channels = task->channels,
                        .stride = om_round_up(length, OM_BAND)};
    for (int64_t done = 0; done < count; done += GATHERED_ROWS) {
        int64_t rows = om_min(GATHERED_ROWS, count - done);
        om_gather_rows(&gather, first + done, rows, task->spare);
        pair_pixels(task, task->spare, gather.stride, rows, length, bands + done / 2 * OM_BAND);
    }
}

static void add_pairs(om_filter_task *task, int64_t first_pair, int64_t pairs) {
    const om_conv_plan *conv = &task->plan->conv;
    int64_t end = om_min(2 * task->end, conv->images * conv->height * conv->width);
    int64_t first = 2 * first_pair;
    int64_t count = om_min(2 * pairs, end - first);
    pair_pixels(task, task->result_grad + first * conv->channels, conv->channels, count,
                task->filters, task->operands);
    float *inputs = task->operands + task->at.input_bands;
    if (reads_rows(conv)) {
        pair_pixels(task, task->input + first * conv->input.channels, conv->input.channels, count,
                    task->channels, inputs);
    } else {
        pair_windows(task, first, count, inputs);
    }
    om_filter_fetch_pixels(task, first + count, om_min(end, first + 2 * count));
    om_filter_multiply_alike(task, pairs);
}

bool om_filter_plan_bf16(om_filter_plan *plan, const om_node *node,
                         const om_cpu_settings *settings) {
    om_conv_plan *conv = &plan->conv;
    const om_conv_algorithm *algorithm = conv->algorithm;
    conv->bf16 = settings->bf16;
    if (!conv->bf16 || !om_multiplies_in_bf16(node)) {
        return false;
    }
    if (algorithm->form) {
        return conv->bf16->paired_input[algorithm->form->kind] && om_filter_plan_winograd(plan);
    }
    if (algorithm->plan != om_plan_direct || algorithm->strassen || algorithm->skips ||
        !om_filter_plan_direct(plan)) {
        return false;
    }
    plan->units = om_bf16_pairs(plan->units);
    plan->pixels_per_unit = 2;
    plan->spare_per_channel = reads_rows(conv) ? 0 : GATHERED_ROWS * om_filter_taps(plan);
    plan->depth_per_unit = conv->bf16->step_cost;
    /* Two rows are read, or gathered and read, for the one that is stored. */
    plan->cycles_per_vector = (reads_rows(conv) ? 6 : 10) / plan->depth_per_unit;
    plan->add_chunk = add_pairs;
    return true;
}
