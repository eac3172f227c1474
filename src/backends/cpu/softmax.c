/* The softmax step. */
#include "ops/softmax.h"
#include "backends/cpu/steps.h"
#include "core/arithmetic.h"
#include "core/pool.h"

/* The lines along the axis, as they lie in memory. */
typedef struct lines {
    int64_t count, length, stride, per_task;
} lines;

static lines lines_of(const om_node *node) {
    int axis = ((const om_softmax_attrs *)node->attrs)->axis;
    const om_shape *shape = &node->out->shape;
    int64_t length = shape->dims[axis];
    int64_t stride = om_shape_product(shape, axis + 1, shape->rank);
    if (node->out->layout == OM_NHWC && axis != OM_N) {
        stride = axis == OM_C ? 1 : stride * shape->dims[OM_C];
    }
    return (lines){om_shape_count(shape) / length, length, stride,
                   om_ceil_div(OM_TASK_FLOATS, length)};
}

static void softmax_task(void *argument, int64_t task, int thread) {
    const om_simple_job *job = argument;
    lines all = lines_of(job->node);
    for (int64_t i = task * all.per_task; i < om_min(all.count, (task + 1) * all.per_task); i++) {
        int64_t start = i / all.stride * all.stride * all.length + i % all.stride;
        const float *in = job->operands->in[0] + start;
        float *out = job->operands->out + start;
        if (all.stride == 1) {
            job->kernels->softmax_row(in, all.length, out);
            continue;
        }
        float *row = om_thread_scratch(job->operands, thread);
        for (int64_t j = 0; j < all.length; j++) {
            row[j] = in[j * all.stride];
        }
        job->kernels->softmax_row(row, all.length, row);
        for (int64_t j = 0; j < all.length; j++) {
            out[j * all.stride] = row[j];
        }
    }
}

static void run(const om_step *step, const om_operands *operands) {
    om_simple_job job = om_simple_job_of(step, operands);
    lines all = lines_of(step->node);
    om_parallel(step->threads, om_ceil_div(all.count, all.per_task), softmax_task, &job);
}

static om_status prepare_softmax(const om_cpu_settings *settings, om_step *step) {
    lines all = lines_of(step->node);
    step->in_place = 1;
    step->thread_scratch_bytes = all.stride > 1 ? (size_t)all.length * sizeof(float) : 0;
    return om_prepare_simple(settings, "softmax", run, step);
}

const om_step_entry om_softmax_steps[] = {
    {&om_op_softmax, prepare_softmax},
    {0},
};
