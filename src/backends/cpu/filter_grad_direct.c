/* Filter gradients by their definition: one product for each chunk of pixels, or for a depthwise
 * convolution one sum along each line for each tap. */
#include "backends/cpu/filter_grad.h"
#include "backends/cpu/gather.h"

#include <string.h>

enum { MOST_PIXELS = 96, GATHERED_ROWS = 16 };

static void store(om_filter_task *task) {
    for (int64_t filter = 0; filter < task->filters; filter++) {
        om_filter_store(task, filter, task->sums + filter * task->at.sum_stride);
    }
}

static void pack_pixels(const om_filter_task *task, int64_t first, int64_t count, float *bands) {
    const om_conv_plan *conv = &task->plan->conv;
    const om_conv_source *in = &conv->input;
    for (int64_t done = 0; done < count;) {
        om_tile at = om_stretch_at(conv, first + done, first + count);
        conv->kernels->pack_bands(bands + done * OM_BAND, task->at.band_stride,
                                  om_pointwise_input(task, &at), in->x.stride * in->channels,
                                  at.width, task->channels);
        done += at.width;
    }
}

static void pack_windows(const om_filter_task *task, int64_t first, int64_t count, float *bands) {
    const om_conv_plan *conv = &task->plan->conv;
    om_gather gather = {.plan = conv,
                        .source = &conv->input,
                        .data = task->input,
                        .channels = task->channels,
                        .stride =
                            om_round_up(task->channels * om_filter_taps(task->plan), OM_BAND)};
    for (int64_t done = 0; done < count; done += GATHERED_ROWS) {
        int64_t rows = om_min(GATHERED_ROWS, count - done);
        om_gather_rows(&gather, first + done, rows, task->spare);
        conv->kernels->pack_bands(bands + done * OM_BAND, task->at.band_stride, task->spare,
                                  gather.stride, rows, task->channels * om_filter_taps(task->plan));
    }
}

static void add_pixels(om_filter_task *task, int64_t first, int64_t count) {
    const om_conv_plan *conv = &task->plan->conv;
    conv->kernels->pack_bands(task->operands, task->at.band_stride,
                              task->result_grad + first * conv->channels, conv->channels, count,
                              task->filters);
    (om_filter_is_pointwise(conv) ? pack_pixels : pack_windows)(
        task, first, count, task->operands + task->at.input_bands);
    om_filter_fetch_pixels(task, first + count, om_min(task->end, first + 2 * count));
    om_filter_multiply_alike(task, count);
}

bool om_filter_plan_direct(om_filter_plan *plan) {
    const om_conv_plan *conv = &plan->conv;
    plan->units = conv->images * conv->height * conv->width;
    plan->most_chunk = MOST_PIXELS;
    plan->positions = plan->slots = plan->pixels_per_unit = 1;
    plan->columns_per_channel = om_filter_taps(plan);
    plan->spare_per_channel =
        om_filter_is_pointwise(conv) ? 0 : GATHERED_ROWS * om_filter_taps(plan);
    plan->depth_per_unit = 1;
    plan->cycles_per_vector = om_filter_is_pointwise(conv) ? 4 : 6;
    plan->add_chunk = add_pixels;
    plan->store = store;
    return true;
}

/* Adds one tap's products along a line of outputs. */
static void add_tap(const om_filter_task *task, const float *input_line, int64_t line, int64_t r,
                    int64_t s) {
    const om_conv_plan *conv = &task->plan->conv;
    const om_conv_source *in = &conv->input;
    /* For one tap, the outputs are a window over the input. */
    om_window_axis outputs = {.size = conv->width,
                              .stride = in->x.dilation,
                              .dilation = in->x.stride,
                              .pad_before = in->x.pad_before};
    om_tap_range inside = om_taps_within(&outputs, s, 0, in->width);
    if (inside.first < inside.end) {
        om_taps pixels = {.first = input_line +
                                   (inside.origin + inside.first * in->x.stride) * in->channels,
                          .rows = 1,
                          .columns = inside.end - inside.first,
                          .column_stride = in->x.stride * in->channels,
                          .channels = task->channels};
        om_depthwise_weights gradients = {.first =
                                              task->result_grad + task->first_channel +
                                              (line * conv->width + inside.first) * conv->channels,
                                          .column_stride = conv->channels,
                                          .panel_stride = conv->kernels->panel};
        float *sums = task->sums + (r * in->x.size + s) * task->channels;
        conv->kernels->depthwise_sums(&pixels, &gradients,
                                      &(om_target){.data = sums, .residual = sums});
    }
}

static void add_lines(om_filter_task *task, int64_t first, int64_t count) {
    const om_conv_plan *conv = &task->plan->conv;
    const om_conv_source *in = &conv->input;
    if (!task->started) {
        memset(task->sums, 0, (size_t)task->at.sum_stride * sizeof(float));
        task->started = true;
    }
    for (int64_t line = first; line < first + count; line++) {
        om_tap_range down = om_taps_within(&in->y, line % conv->height, 0, in->height);
        for (int64_t r = down.first; r < down.end; r++) {
            int64_t y = line / conv->height * in->height + down.origin + r * in->y.dilation;
            for (int64_t s = 0; s < in->x.size; s++) {
                add_tap(task, task->input + y * in->width * in->channels, line, r, s);
            }
        }
    }
}

bool om_filter_plan_depthwise(om_filter_plan *plan) {
    const om_conv_plan *conv = &plan->conv;
    if (plan->filters != 1 || plan->channels != 1) {
        return false;
    }
    /* Its gradient is laid out as that of one filter over every channel. */
    plan->channels = plan->groups;
    plan->groups = plan->most_chunk = plan->slots = 1;
    plan->units = conv->images * conv->height;
    plan->columns_per_channel = om_filter_taps(plan);
    plan->depth_per_unit = (double)conv->width / 2;
    plan->add_chunk = add_lines;
    plan->store = store;
    return true;
}
