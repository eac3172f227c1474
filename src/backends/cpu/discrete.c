/* The steps for labels, indices, casts and random numbers. */
#include "ops/discrete.h"
#include "backends/cpu/steps.h"
#include "core/arithmetic.h"
#include "core/pool.h"
#include "ops/take.h"

#include <math.h>

/* The output's elements that a task writes, in the order of memory. */
typedef struct span {
    int64_t first, end;
} span;

static span span_of(const om_node *node, int64_t task) {
    return (span){task * OM_TASK_FLOATS,
                  om_min(om_shape_count(&node->out->shape), (task + 1) * OM_TASK_FLOATS)};
}

static void run_spans(const om_step *step, const om_operands *operands, om_task_fn *task) {
    om_simple_job job = om_simple_job_of(step, operands);
    int64_t count = om_shape_count(&step->node->out->shape);
    om_parallel(step->threads, om_ceil_div(count, OM_TASK_FLOATS), task, &job);
}

static void cast_task(void *argument, int64_t task, int thread) {
    (void)thread;
    const om_simple_job *job = argument;
    span part = span_of(job->node, task);
    om_dtype from = job->node->in[0]->dtype;
    om_dtype to = job->node->out->dtype;
    const char *in = (const char *)job->operands->in[0];
    char *out = (char *)job->operands->out;
    if (from == to) {
        size_t offset = (size_t)part.first * om_dtype_bytes(to);
        memcpy(out + offset, in + offset, (size_t)part.end * om_dtype_bytes(to) - offset);
        return;
    }
    for (int64_t i = part.first; i < part.end; i++) {
        om_set_number(out, to, i, om_number_at(in, from, i));
    }
}

static void run_cast(const om_step *step, const om_operands *operands) {
    run_spans(step, operands, cast_task);
}

static om_status prepare_cast(const om_cpu_settings *settings, om_step *step) {
    return om_prepare_simple(settings, "cast", run_cast, step);
}

static void one_hot_task(void *argument, int64_t task, int thread) {
    (void)thread;
    const om_simple_job *job = argument;
    span part = span_of(job->node, task);
    int64_t classes = job->node->out->shape.dims[1];
    const int64_t *labels = (const void *)job->operands->in[0];
    float *out = job->operands->out;
    for (int64_t row = part.first / classes; row * classes < part.end; row++) {
        int64_t hot = row * classes + labels[row];
        int64_t end = om_min(part.end, (row + 1) * classes);
        for (int64_t i = om_max(part.first, row * classes); i < end; i++) {
            out[i] = (float)(i == hot);
        }
    }
}

static void run_one_hot(const om_step *step, const om_operands *operands) {
    *operands->status = om_check_labels(step->node, operands->in[0]);
    if (*operands->status == OM_OK) {
        run_spans(step, operands, one_hot_task);
    }
}

static om_status prepare_one_hot(const om_cpu_settings *settings, om_step *step) {
    return om_prepare_simple(settings, "one_hot", run_one_hot, step);
}

static void take_task(void *argument, int64_t task, int thread) {
    (void)thread;
    const om_simple_job *job = argument;
    const float *const *in = job->operands->in;
    om_take_sizes sizes = om_take_sizes_of(job->node);
    span part = span_of(job->node, task);
    for (int64_t row = part.first / sizes.inner, i = part.first; i < part.end; row++) {
        int64_t place = om_take_place(in[OM_TAKE_INDICES], row % sizes.picks, sizes.length);
        int64_t source = (row / sizes.picks * sizes.length + place - row) * sizes.inner + i;
        int64_t count = om_min(part.end, (row + 1) * sizes.inner) - i;
        memcpy(job->operands->out + i,
               (const char *)in[OM_TAKE_VALUES] + source * (int64_t)sizeof(float),
               (size_t)count * sizeof(float));
        i += count;
    }
}

/* A task reads all the indices, and adds the slices that fall in its span. */
static void untake_task(void *argument, int64_t task, int thread) {
    (void)thread;
    const om_simple_job *job = argument;
    const float *const *in = job->operands->in;
    float *out = job->operands->out;
    om_take_sizes sizes = om_take_sizes_of(job->node);
    span part = span_of(job->node, task);
    int64_t block = sizes.length * sizes.inner;
    memset(out + part.first, 0, (size_t)(part.end - part.first) * sizeof(float));
    for (int64_t outer = part.first / block; outer * block < part.end; outer++) {
        for (int64_t pick = 0; pick < sizes.picks; pick++) {
            int64_t start = outer * block +
                            om_take_place(in[OM_TAKE_INDICES], pick, sizes.length) * sizes.inner;
            int64_t source = (outer * sizes.picks + pick) * sizes.inner;
            int64_t end = om_min(part.end, start + sizes.inner);
            for (int64_t i = om_max(part.first, start); i < end; i++) {
                out[i] += in[OM_TAKE_VALUES][source + i - start];
            }
        }
    }
}

static void run_by_indices(const om_step *step, const om_operands *operands) {
    *operands->status = om_check_indices(step->node, operands->in[OM_TAKE_INDICES]);
    if (*operands->status == OM_OK) {
        run_spans(step, operands, step->node->op == &om_op_take ? take_task : untake_task);
    }
}

static om_status prepare_by_indices(const om_cpu_settings *settings, om_step *step) {
    return om_prepare_simple(settings, step->node->op->name, run_by_indices, step);
}

static void run_advance(const om_step *step, const om_operands *operands) {
    (void)step;
    om_advance(operands->in[0], operands->out);
}

static om_status prepare_advance(const om_cpu_settings *settings, om_step *step) {
    step->in_place = OM_IN(0);
    return om_prepare_simple(settings, "advance", run_advance, step);
}

/* By bits, since a branch on a random draw is mispredicted. */
static float kept_or_zero(float x, bool kept) {
    uint32_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    bits &= -(uint32_t)kept;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* Walks rows along which the row-major index has one stride: a pixel's channels, or everything. */
static void dropout_task(void *argument, int64_t task, int thread) {
    (void)thread;
    const om_simple_job *job = argument;
    const om_value *result = job->node->out;
    bool by_pixels = result->layout == OM_NHWC;
    int64_t length = by_pixels ? result->shape.dims[OM_C] : om_shape_count(&result->shape);
    int64_t pixels = by_pixels ? om_shape_product(&result->shape, OM_H, OM_W + 1) : 1;
    om_dropout_mask mask = om_dropout_mask_of(job->node, job->operands->in[1]);
    float scale = (float)mask.scale;
    const float *in = job->operands->in[0];
    float *out = job->operands->out;
    span part = span_of(job->node, task);
    for (int64_t row = part.first / length, i = part.first; i < part.end; row++) {
        int64_t index = (row / pixels * length + i - row * length) * pixels + row % pixels;
        for (int64_t end = om_min(part.end, (row + 1) * length); i < end; i++, index += pixels) {
            out[i] = kept_or_zero(in[i] * scale, om_dropout_keeps(&mask, index));
        }
    }
}

static void run_dropout(const om_step *step, const om_operands *operands) {
    run_spans(step, operands, dropout_task);
}

static om_status prepare_dropout(const om_cpu_settings *settings, om_step *step) {
    step->in_place = OM_IN(0);
    return om_prepare_simple(settings, "dropout", run_dropout, step);
}

const om_step_entry om_discrete_steps[] = {
    {&om_op_cast, prepare_cast},
    {&om_op_one_hot, prepare_one_hot},
    {&om_op_take, prepare_by_indices},
    {&om_op_untake, prepare_by_indices},
    {&om_op_advance, prepare_advance},
    {&om_op_dropout, prepare_dropout},
    {0},
};
