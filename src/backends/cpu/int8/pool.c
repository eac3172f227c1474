/* The steps that pool bytes. */
#include "backends/cpu/int8/byte_steps.h"
#include "core/arithmetic.h"
#include "core/memory.h"
#include "ops/integer.h"

/* The taps of one line of the output, as yet with a single column. */
static om_byte_taps taps_of_line(const om_byte_job *job, const om_window *window, int64_t line) {
    const int64_t *in = job->node->in[0]->shape.dims;
    int64_t height = job->node->out->shape.dims[OM_H];
    int64_t line_bytes = in[OM_W] * in[OM_C];
    int64_t dilation = window->axes[0].dilation;
    om_tap_range down = om_taps_within(&window->axes[0], line % height, 0, in[OM_H]);
    int64_t top = down.end ? down.origin + down.first * dilation : 0;
    return (om_byte_taps){om_bytes_in(job, 0) + (line / height * in[OM_H] + top) * line_bytes,
                          down.end - down.first, 1,
                          down.end - down.first > 1 ? dilation * line_bytes : 0, 0};
}

/* Narrows a line's taps to those of one output. */
static om_byte_taps taps_at(om_byte_taps taps, const om_window *window, const int64_t *in,
                            int64_t x) {
    int64_t dilation = window->axes[1].dilation;
    om_tap_range across = om_taps_within(&window->axes[1], x, 0, in[OM_W]);
    taps.first += across.end ? (across.origin + across.first * dilation) * in[OM_C] : 0;
    taps.columns = across.end - across.first;
    taps.column_stride = dilation * in[OM_C];
    return taps;
}

/* A task is a line of the output. Its windows' rows become one, in which neighbours share columns.
 */
static void max_line(void *argument, int64_t line, int thread) {
    const om_byte_job *job = argument;
    const om_window window = ((const om_pool_attrs *)job->node->attrs)->window;
    const int64_t *in = job->node->in[0]->shape.dims;
    int64_t width = job->node->out->shape.dims[OM_W];
    om_byte_taps rows = taps_of_line(job, &window, line);
    uint8_t *largest = om_thread_scratch(job->operands, thread);
    job->kernels->max_rows(rows.first, rows.rows, rows.row_stride, in[OM_W] * in[OM_C], largest);
    rows.first = largest;
    for (int64_t x = 0; x < width; x++) {
        om_byte_taps taps = taps_at(rows, &window, in, x);
        job->kernels->max_rows(taps.first, taps.columns, taps.column_stride, in[OM_C],
                               om_bytes_out(job) + (line * width + x) * in[OM_C]);
    }
}

om_status om_prepare_qmax_pool(const om_cpu_settings *settings, om_step *step) {
    const int64_t *in = step->node->in[0]->shape.dims;
    const int64_t *out = step->node->out->shape.dims;
    step->thread_scratch_bytes = (size_t)(in[OM_W] * in[OM_C]);
    return om_prepare_byte_tasks(settings, "max_pool",
                                 (om_byte_tasks){.run = max_line, .count = out[OM_N] * out[OM_H]},
                                 step);
}

/* A block is of one line's channels, so that threads can share a global pool. */
static void average_block(void *argument, int64_t task, int thread) {
    (void)thread;
    const om_byte_job *job = argument;
    const om_qavg_pool_attrs *attrs = job->node->attrs;
    const om_value *result = job->node->out;
    const int64_t *in = job->node->in[OM_QPOOL_INPUT]->shape.dims;
    int64_t width = result->shape.dims[OM_W];
    int64_t blocks = om_ceil_div(in[OM_C], job->block);
    int64_t line = task / blocks;
    int64_t channel = task % blocks * job->block;
    const float *factors =
        job->operands->in[OM_QPOOL_FACTORS] + line % result->shape.dims[OM_H] * width;
    om_byte_taps rows = taps_of_line(job, &attrs->window, line);
    rows.first += channel;
    for (int64_t x = 0; x < width; x++) {
        om_byte_taps taps = taps_at(rows, &attrs->window, in, x);
        size_t first = (size_t)((line * width + x) * in[OM_C] + channel);
        job->kernels->average(attrs, &taps, factors[x], om_min(job->block, in[OM_C] - channel),
                              result->dtype == OM_U8,
                              om_bytes_out(job) + first * om_dtype_bytes(result->dtype));
    }
}

om_status om_prepare_qavg_pool(const om_cpu_settings *settings, om_step *step) {
    const om_window_axis *axes = ((const om_qavg_pool_attrs *)step->node->attrs)->window.axes;
    const int64_t *out = step->node->out->shape.dims;
    int64_t taps_in_line = axes[0].size * axes[1].size * out[OM_W];
    int64_t block = om_round_up(om_ceil_div(2L * OM_TASK_BYTES, taps_in_line), OM_CACHE_LINE);
    om_byte_tasks tasks = {average_block, out[OM_N] * out[OM_H] * om_ceil_div(out[OM_C], block),
                           block};
    return om_prepare_byte_tasks(settings, "avg_pool", tasks, step);
}
