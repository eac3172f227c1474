/* Filter gradients by their definition: one product for each chunk of pixels, or for a depthwise
 * convolution one sum along each line for each tap. */
#include "backends/cpu/filter_grad.h"
#include "backends/cpu/gather.h"

#include <string.h>

enum { MOST_PIXELS = 128, GATHERED_ROWS = 16 };

/* The outputs from one on, to the end of its line or to the one before end. */
static om_tile stretch_at(const om_conv_plan *conv, int64_t pixel, int64_t end) {
    int64_t line = pixel / conv->width;
    int64_t x = pixel % conv->width;
    return (om_tile){line / conv->height, line % conv->height, x, 1,
                     om_min(conv->width - x, end - pixel)};
}

static bool is_pointwise(const om_conv_plan *conv) {
    const om_conv_source *in = &conv->input;
    return in->y.size * in->x.size == 1 &&
           in->y.pad_before + in->y.pad_after + in->x.pad_before + in->x.pad_after == 0;
}

static void pack_pixels(const om_filter_task *task, int64_t first, int64_t count, float *bands) {
    const om_conv_plan *conv = &task->plan->conv;
    const om_conv_source *in = &conv->input;
    for (int64_t done = 0; done < count;) {
        om_tile at = stretch_at(conv, first + done, first + count);
        int64_t pixel =
            (at.image * in->height + at.y * in->y.stride) * in->width + at.x * in->x.stride;
        conv->kernels->pack_bands(bands + done * OM_BAND, task->at.band_stride,
                                  task->input + pixel * in->channels, in->x.stride * in->channels,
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
    (is_pointwise(conv) ? pack_pixels : pack_windows)(task, first, count,
                                                      task->operands + task->at.input_bands);
    int64_t end = om_min(task->end, first + 2 * count);
    for (int64_t pixel = first + count; pixel < end;) {
        om_tile next = stretch_at(conv, pixel, end);
        om_filter_fetch(task, &next);
        pixel += next.width;
    }
    om_filter_multiply(task, &(int32_t){(int32_t)count}, &(uint8_t){0});
}

bool om_filter_plan_direct(om_filter_plan *plan) {
    const om_conv_plan *conv = &plan->conv;
    plan->units = conv->images * conv->height * conv->width;
    plan->most_chunk = MOST_PIXELS;
    plan->positions = plan->slots = plan->pixels_per_unit = 1;
    plan->columns_per_channel = om_filter_taps(plan);
    plan->spare_per_channel = is_pointwise(conv) ? 0 : GATHERED_ROWS * om_filter_taps(plan);
    plan->depth_per_unit = 1;
    plan->cycles_per_vector = is_pointwise(conv) ? 3 : 5;
    plan->add_chunk = add_pixels;
    return !conv->algorithm->strassen;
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
    return true;
}
