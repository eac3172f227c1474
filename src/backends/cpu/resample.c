/* Each axis has a table of the inputs that make each output. A transpose has that table inverted,
 * so it too only gathers, and no two tasks write one element. */
#include "backends/cpu/resample.h"

#include "backends/cpu/strided_copy.h"
#include "core/arithmetic.h"
#include "core/pool.h"
#include "ops/resample.h"

#include <stdio.h>

/* Output i has the terms from starts[i] to starts[i + 1] - 1. */
typedef struct table {
    int64_t outputs;
    int64_t *starts;
    om_blend_term *terms;
} table;

/* The axes in memory's order, up to the last that changes. The rest make a pixel's channels. */
typedef struct resampling {
    const om_cpu_kernels *kernels;
    int rank;
    table axes[OM_MAX_RANK];
    int64_t pixels, channels, task_pixels;
    int64_t storage[];
} resampling;

typedef struct job {
    const resampling *plan;
    const om_operands *operands;
} job;

/* Blends every line of the input that this axis and the later ones bring to a line of the output.
 */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the rank.
static void blend_lines(const resampling *plan, const int64_t *at, int axis, const float *in,
                        float factor, om_blend *line) {
    if (axis == plan->rank - 1) {
        plan->kernels->pooling.blend(line, in, factor);
        line->adds = true;
        return;
    }
    const table *along = &plan->axes[axis];
    for (int64_t i = along->starts[at[axis]]; i < along->starts[at[axis] + 1]; i++) {
        blend_lines(plan, at, axis + 1, in + along->terms[i].offset,
                    factor * along->terms[i].weight, line);
    }
}

static void run_task(void *argument, int64_t task, int thread) {
    (void)thread;
    const job *work = argument;
    const resampling *plan = work->plan;
    const table *last = &plan->axes[plan->rank - 1];
    int64_t end = om_min(plan->pixels, (task + 1) * plan->task_pixels);
    for (int64_t pixel = task * plan->task_pixels; pixel < end;) {
        int64_t at[OM_MAX_RANK] = {0};
        for (int64_t axis = plan->rank - 1, rest = pixel; axis >= 0; axis--) {
            at[axis] = rest % plan->axes[axis].outputs;
            rest /= plan->axes[axis].outputs;
        }
        int64_t first = at[plan->rank - 1];
        om_blend line = {.starts = last->starts + first,
                         .terms = last->terms,
                         .pixels = om_min(last->outputs - first, end - pixel),
                         .channels = plan->channels,
                         .out = work->operands->out + pixel * plan->channels};
        blend_lines(plan, at, 0, work->operands->in[0], 1, &line);
        if (!line.adds) {
            memset(line.out, 0, (size_t)(line.pixels * line.channels) * sizeof *line.out);
        }
        pixel += line.pixels;
    }
}

static void run(const om_step *step, const om_operands *operands) {
    const resampling *plan = step->state;
    om_parallel(step->threads, om_ceil_div(plan->pixels, plan->task_pixels), run_task,
                &(job){plan, operands});
}

static void run_zeros(const om_step *step, const om_operands *operands) {
    memset(operands->out, 0, om_value_bytes(step->node->out));
}

/* A counting sort of the terms by output. starts is zeroed, and has two places more than outputs.
 */
static void fill_table(const om_node *node, int axis, const table *along) {
    const om_resample_attrs *attrs = node->attrs;
    bool forward = node->op == &om_op_resample;
    int64_t stride = om_unit_stride(node->in[0], axis);
    for (int64_t i = 0; i < attrs->axes[axis].outputs; i++) {
        om_sources sources = om_sources_of(attrs, axis, i);
        for (int64_t tap = 0; tap < sources.count; tap++) {
            along->starts[(forward ? i : sources.first + tap) + 2]++;
        }
    }
    for (int64_t i = 0; i < along->outputs; i++) {
        along->starts[i + 2] += along->starts[i + 1];
    }
    for (int64_t i = 0; i < attrs->axes[axis].outputs; i++) {
        om_sources sources = om_sources_of(attrs, axis, i);
        for (int64_t tap = 0; tap < sources.count; tap++) {
            int64_t source = sources.first + tap;
            along->terms[along->starts[(forward ? i : source) + 1]++] =
                (om_blend_term){(forward ? source : i) * stride, (float)sources.weights[tap]};
        }
    }
}

static int axis_at(const om_value *value, int place) {
    static const int channels_last[OM_MAX_RANK] = {OM_N, OM_H, OM_W, OM_C};
    return value->layout == OM_NHWC ? channels_last[place] : place;
}

/* In units of the storage. */
static int64_t table_size(const om_node *node, int axis) {
    int64_t terms = 2 * ((const om_resample_attrs *)node->attrs)->axes[axis].outputs;
    return node->out->shape.dims[axis] + 2 +
           terms * (int64_t)(sizeof(om_blend_term) / sizeof(int64_t));
}

om_status om_prepare_resample(const om_cpu_settings *settings, om_step *step) {
    const om_node *node = step->node;
    const om_resample_attrs *attrs = node->attrs;
    const om_value *out = node->out;
    (void)snprintf(step->kernel, sizeof step->kernel, "f32_blend_%s", settings->kernels->isa);
    if (om_shape_count(&node->in[0]->shape) == 0) {
        step->run = run_zeros;
        return OM_OK;
    }
    int rank = out->shape.rank;
    while (rank > 1 && om_resample_keeps(&attrs->axes[axis_at(out, rank - 1)])) {
        rank--;
    }
    int64_t size = 0;
    for (int place = 0; place < rank; place++) {
        size += table_size(node, axis_at(out, place));
    }
    resampling *plan = step->state = om_alloc(1, sizeof *plan + (size_t)size * sizeof(int64_t));
    if (!plan) {
        return OM_ERROR_MEMORY;
    }
    plan->kernels = settings->kernels;
    plan->rank = rank;
    plan->channels = om_unit_stride(out, axis_at(out, rank - 1));
    plan->pixels = om_shape_count(&out->shape) / plan->channels;
    plan->task_pixels = om_ceil_div(OM_TASK_FLOATS, plan->channels);
    int64_t *room = plan->storage;
    for (int place = 0; place < rank; place++) {
        int axis = axis_at(out, place);
        int64_t outputs = out->shape.dims[axis];
        plan->axes[place] = (table){outputs, room, (om_blend_term *)(room + outputs + 2)};
        fill_table(node, axis, &plan->axes[place]);
        room += table_size(node, axis);
    }
    step->run = run;
    return OM_OK;
}
