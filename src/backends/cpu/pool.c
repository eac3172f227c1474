/* The pooling step. A task is a line of the output. */
#include "ops/pool.h"
#include "backends/cpu/steps.h"
#include "backends/cpu/taps.h"
#include "core/arithmetic.h"
#include "core/pool.h"

static void pool_line(void *argument, int64_t line, int thread) {
    (void)thread;
    const om_simple_job *job = argument;
    const om_pool_attrs *attrs = job->node->attrs;
    om_conv_source in = om_conv_source_of(&job->node->in[0]->shape, &attrs->window);
    int64_t height = job->node->out->shape.dims[OM_H];
    int64_t width = job->node->out->shape.dims[OM_W];
    const float *image = job->operands->in[0] + line / height * in.height * in.width * in.channels;
    om_tap_range down = om_taps_within(&in.y, line % height, 0, in.height);
    int64_t counted_down = om_pool_counted_taps(attrs, 0, line % height, in.height);
    for (int64_t x = 0; x < width; x++) {
        om_taps taps = om_taps_of(&in, image, down, om_taps_within(&in.x, x, 0, in.width));
        float *out = job->operands->out + (line * width + x) * in.channels;
        if (job->node->op == &om_op_max_pool2d) {
            job->kernels->max_pool(&taps, out);
        } else {
            int64_t counted = counted_down * om_pool_counted_taps(attrs, 1, x, in.width);
            job->kernels->avg_pool(&taps, (float)om_max(1, counted), out);
        }
    }
}

static void run(const om_step *step, const om_operands *operands) {
    om_simple_job job = om_simple_job_of(step, operands);
    const int64_t *dims = step->node->out->shape.dims;
    om_parallel(step->threads, dims[OM_N] * dims[OM_H], pool_line, &job);
}

static om_status prepare_pool(const om_cpu_settings *settings, om_step *step) {
    return om_prepare_simple(settings, step->node->op->name, run, step);
}

const om_step_entry om_pool_steps[] = {
    {&om_op_max_pool2d, prepare_pool},
    {&om_op_avg_pool2d, prepare_pool},
    {0},
};
