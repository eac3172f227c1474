/* The steps along each pixel's channels. A task is a run of pixels. */
#include "ops/channels.h"
#include "backends/cpu/steps.h"
#include "backends/cpu/transpose.h"
#include "core/arithmetic.h"
#include "core/pool.h"

static int64_t channels_of(const om_value *value) {
    return value->shape.dims[OM_C];
}

static void normalize_pixel(const om_simple_job *job, int64_t pixel, float *out) {
    const float *const *in = job->operands->in;
    int64_t channels = channels_of(job->node->out);
    job->kernels->normalize_row(in[OM_NORM_INPUT] + pixel * channels, channels,
                                *(const float *)job->node->attrs, in[OM_NORM_GAMMA],
                                in[OM_NORM_BETA], out);
}

static const float *part_of(const om_simple_job *job, int64_t pixel, int64_t part) {
    const om_interleave_attrs *attrs = job->node->attrs;
    return job->operands->in[part] + pixel * channels_of(job->node->in[part]) + attrs->starts[part];
}

static void interleave_pixel(const om_simple_job *job, int64_t pixel, float *out) {
    int64_t parts = ((const om_interleave_attrs *)job->node->attrs)->parts;
    int64_t count = channels_of(job->node->out) / parts;
    if (parts == 2) {
        om_zip_rows(out, part_of(job, pixel, 0), part_of(job, pixel, 1), count);
        return;
    }
    for (int64_t part = 0; part < parts; part++) {
        om_transpose_rows(out + part, parts, part_of(job, pixel, part), 0, count, 1);
    }
}

static int64_t pixel_count(const om_node *node) {
    return om_shape_count(&node->out->shape) / channels_of(node->out);
}

static int64_t task_pixels(const om_node *node) {
    return om_ceil_div(OM_TASK_FLOATS, channels_of(node->out));
}

static void run_task(void *argument, int64_t task, int thread) {
    (void)thread;
    const om_simple_job *job = argument;
    const om_node *node = job->node;
    int64_t end = om_min(pixel_count(node), (task + 1) * task_pixels(node));
    for (int64_t pixel = task * task_pixels(node); pixel < end; pixel++) {
        (node->op == &om_op_interleave ? interleave_pixel : normalize_pixel)(
            job, pixel, job->operands->out + pixel * channels_of(node->out));
    }
}

static void run(const om_step *step, const om_operands *operands) {
    om_simple_job job = om_simple_job_of(step, operands);
    om_parallel(step->threads, om_ceil_div(pixel_count(step->node), task_pixels(step->node)),
                run_task, &job);
}

static om_status prepare(const om_cpu_settings *settings, om_step *step) {
    step->in_place = step->node->op == &om_op_channel_norm ? OM_IN(OM_NORM_INPUT) : 0;
    return om_prepare_simple(settings, step->node->op->name, run, step);
}

const om_step_entry om_channel_steps[] = {
    {&om_op_channel_norm, prepare}, {&om_op_interleave, prepare}, {0}};
