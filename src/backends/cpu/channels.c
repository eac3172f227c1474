/* A task is a run of pixels. */
#include "backends/cpu/channels.h"

#include "backends/cpu/transpose.h"
#include "core/arithmetic.h"
#include "core/pool.h"
#include "ops/channels.h"
#include "ops/movement.h"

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

static void join_pixels(const om_simple_job *job, int64_t first, int64_t count) {
    const om_node *node = job->node;
    int64_t stride = channels_of(node->out);
    float *to = job->operands->out + first * stride;
    for (int i = 0; i < OM_MAX_OP_INPUTS && node->in[i]; i++) {
        int64_t channels = channels_of(node->in[i]);
        job->kernels->copy_rows(to, stride, job->operands->in[i] + first * channels, channels,
                                count, channels);
        to += channels;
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
    if (node->op == &om_op_concat) {
        join_pixels(job, task * task_pixels(node), end - task * task_pixels(node));
        return;
    }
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

bool om_joins_channels(const om_node *concat) {
    bool joins = *(const int64_t *)concat->attrs == OM_C && concat->out->dtype == OM_F32 &&
                 concat->out->layout == OM_NHWC;
    for (int i = 0; i < OM_MAX_OP_INPUTS && concat->in[i]; i++) {
        const om_value *part = concat->in[i];
        joins = joins && part->layout == OM_NHWC && !part->tensor && channels_of(part) > 0;
    }
    return joins;
}

om_status om_prepare_by_pixels(const om_cpu_settings *settings, om_step *step) {
    step->in_place = step->node->op == &om_op_channel_norm ? OM_IN(OM_NORM_INPUT) : 0;
    return om_prepare_simple(settings, step->node->op->name, run, step);
}

const om_step_entry om_channel_steps[] = {
    {&om_op_channel_norm, om_prepare_by_pixels}, {&om_op_interleave, om_prepare_by_pixels}, {0}};
