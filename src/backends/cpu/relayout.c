/* The step between NCHW and NHWC. A task is a stretch of one image's pixels. */
#include "backends/cpu/steps.h"
#include "core/arithmetic.h"
#include "core/pool.h"
#include "ops/movement.h"

/* Few enough that their cache lines on the channels-last side stay in the first-level cache. */
enum { TASK_PIXELS = 256 };

static void relayout_task(void *argument, int64_t task, int thread) {
    (void)thread;
    const om_simple_job *job = argument;
    const int64_t *dims = job->node->out->shape.dims;
    int64_t channels = dims[OM_C];
    int64_t pixels = dims[OM_H] * dims[OM_W];
    int64_t tasks_per_image = om_ceil_div(pixels, TASK_PIXELS);
    int64_t first = task % tasks_per_image * TASK_PIXELS;
    int64_t end = om_min(pixels, first + TASK_PIXELS);
    const float *in = job->operands->in[0] + task / tasks_per_image * pixels * channels;
    float *out = job->operands->out + task / tasks_per_image * pixels * channels;
    for (int64_t c = 0; c < channels; c++) {
        if (job->node->out->layout == OM_NHWC) {
            for (int64_t p = first; p < end; p++) {
                out[p * channels + c] = in[c * pixels + p];
            }
        } else {
            for (int64_t p = first; p < end; p++) {
                out[c * pixels + p] = in[p * channels + c];
            }
        }
    }
}

static void run(const om_step *step, const om_operands *operands) {
    om_simple_job job = om_simple_job_of(step, operands);
    const int64_t *dims = step->node->out->shape.dims;
    om_parallel(step->threads, dims[OM_N] * om_ceil_div(dims[OM_H] * dims[OM_W], TASK_PIXELS),
                relayout_task, &job);
}

static om_status prepare_relayout(const om_cpu_settings *settings, om_step *step) {
    if (step->node->in[0]->layout == step->node->out->layout) {
        return om_prepare_elementwise(settings, step);
    }
    return om_prepare_simple(settings, "transpose", run, step);
}

const om_step_entry om_movement_steps[] = {
    {&om_op_relayout, prepare_relayout},
    {&om_op_reshape, om_prepare_elementwise},
    {0},
};
