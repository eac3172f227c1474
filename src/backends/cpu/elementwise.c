/* The steps that pass over elements in order: add, ReLU, reshape, and a batch norm that could not
 * be folded. */
#include "ops/elementwise.h"
#include "backends/cpu/steps.h"
#include "core/arithmetic.h"
#include "core/pool.h"
#include "ops/normalize.h"

#include <math.h>

static void elementwise_task(void *argument, int64_t task, int thread) {
    (void)thread;
    const om_simple_job *job = argument;
    const om_node *node = job->node;
    om_target whole = {.data = job->operands->out,
                       .residual = job->operands->in[1],
                       .relu = node->op == &om_op_relu || node->activation == OM_ACTIVATION_RELU};
    int64_t first = task * OM_TASK_FLOATS;
    om_target target = om_target_at(&whole, 0, first);
    job->kernels->scale_row(job->operands->in[0] + first, NULL,
                            om_min(OM_TASK_FLOATS, om_shape_count(&node->out->shape) - first),
                            &target);
}

static void run_elementwise(const om_step *step, const om_operands *operands) {
    om_simple_job job = om_simple_job_of(step, operands);
    int64_t count = om_shape_count(&step->node->out->shape);
    om_parallel(step->threads, om_ceil_div(count, OM_TASK_FLOATS), elementwise_task, &job);
}

om_status om_prepare_elementwise(const om_cpu_settings *settings, om_step *step) {
    step->in_place = 1U << 0 | 1U << 1;
    return om_prepare_simple(settings, "elementwise", run_elementwise, step);
}

/* The channels repeat along rows of this length: a pixel, or a whole row-major sample. */
static int64_t norm_row_length(const om_value *out) {
    return out->layout == OM_NHWC ? out->shape.dims[OM_C]
                                  : om_shape_product(&out->shape, OM_C, out->shape.rank);
}

static int64_t norm_rows_per_task(const om_value *out) {
    return om_ceil_div(OM_TASK_FLOATS, norm_row_length(out));
}

/* The scratch holds a row of scales, then a row of shifts. */
static void norm_task(void *argument, int64_t task, int thread) {
    (void)thread;
    const om_simple_job *job = argument;
    const om_value *out = job->node->out;
    int64_t length = norm_row_length(out);
    const float *scale = job->operands->scratch;
    int64_t first = task * norm_rows_per_task(out) * length;
    int64_t end = om_min(om_shape_count(&out->shape), first + norm_rows_per_task(out) * length);
    for (int64_t at = first; at < end; at += length) {
        om_target target = {.data = job->operands->out + at,
                            .bias = scale + length,
                            .relu = job->node->activation == OM_ACTIVATION_RELU};
        job->kernels->scale_row(job->operands->in[OM_NORM_INPUT] + at, scale, length, &target);
    }
}

static void run_batch_norm(const om_step *step, const om_operands *operands) {
    const om_batch_norm_attrs *attrs = step->node->attrs;
    const om_value *out = step->node->out;
    const float *const *in = operands->in;
    int64_t length = norm_row_length(out);
    int64_t repeats = length / out->shape.dims[OM_C];
    float *row = operands->scratch;
    for (int64_t c = 0; c < out->shape.dims[OM_C]; c++) {
        double scale = in[OM_NORM_GAMMA][c] / sqrt(in[OM_NORM_VARIANCE][c] + attrs->epsilon);
        for (int64_t i = c * repeats; i < (c + 1) * repeats; i++) {
            row[i] = (float)scale;
            row[length + i] = (float)(in[OM_NORM_BETA][c] - in[OM_NORM_MEAN][c] * scale);
        }
    }
    om_simple_job job = om_simple_job_of(step, operands);
    int64_t rows = om_shape_count(&out->shape) / length;
    om_parallel(step->threads, om_ceil_div(rows, norm_rows_per_task(out)), norm_task, &job);
}

static om_status prepare_batch_norm(const om_cpu_settings *settings, om_step *step) {
    step->in_place = 1U << OM_NORM_INPUT;
    step->scratch_bytes = 2 * (size_t)norm_row_length(step->node->out) * sizeof(float);
    return om_prepare_simple(settings, "batch_norm", run_batch_norm, step);
}

const om_step_entry om_loop_steps[] = {
    {&om_op_add, om_prepare_elementwise},
    {&om_op_relu, om_prepare_elementwise},
    {&om_op_batch_norm, prepare_batch_norm},
    {0},
};
