#include "backends/cpu/loop_plan.h"

#include "core/arithmetic.h"

enum { MOST_STREAMS = OM_MAX_NODE_INPUTS + OM_MAX_NODE_OUTPUTS };

static const om_value *value_of(const om_node *node, int stream) {
    int inputs = ((const om_loop *)node->attrs)->input_count;
    return stream < inputs ? node->in[stream] : node->outs[stream - inputs];
}

static int64_t stride_along(const om_value *value, const om_shape *whole, int axis) {
    int64_t strides[OM_MAX_RANK];
    om_layout_strides(&value->shape, value->layout, strides);
    int own_axis = axis - (whole->rank - value->shape.rank);
    return own_axis >= 0 && value->shape.dims[own_axis] != 1 ? strides[own_axis] : 0;
}

/* From the innermost axis outwards, then turned round. */
static void merge_axes(om_loop_plan *plan, const om_node *node, bool by_pixels) {
    const om_loop *loop = plan->loop;

    int64_t strides[MOST_STREAMS][OM_MAX_RANK] = {{0}};
    int64_t dims[OM_MAX_RANK] = {1, 1};
    int count = plan->stream_count;
    int rank = 0;
    for (int i = loop->shape.rank - 1; i >= 0; i--) {
        int axis = om_axis_in_memory(loop->layout, i);
        if (loop->shape.dims[axis] == 1) {
            continue;
        }
        bool merges = rank > (by_pixels ? 1 : 0);
        for (int s = 0; s < count; s++) {
            strides[s][rank] = stride_along(value_of(node, s), &loop->shape, axis);
            merges = merges && strides[s][rank] == strides[s][rank - 1] * dims[rank - 1];
        }
        if (merges) {
            dims[rank - 1] *= loop->shape.dims[axis];
        } else {
            dims[rank++] = loop->shape.dims[axis];
        }
    }
    plan->rank = (int)om_max(2, rank);
    for (int i = 0; i < plan->rank; i++) {
        plan->dims[plan->rank - 1 - i] = dims[i];
        for (int s = 0; s < count; s++) {
            plan->streams[s].strides[plan->rank - 1 - i] = i < rank ? strides[s][i] : 0;
        }
    }
}

static void write_program(om_loop_plan *plan, const om_node *node) {
    const om_loop *loop = plan->loop;
    om_columns columns[OM_FIRST_CHUNK] = {0};
    for (int s = 0; s < plan->stream_count; s++) {
        om_loop_stream *stream = &plan->streams[s];
        bool is_input = s < loop->input_count;
        int64_t across = stream->strides[plan->rank - 1];
        bool same = is_input && across == 0 && stream->strides[plan->rank - 2] == 0;
        stream->operand = is_input ? s : OM_FIRST_RESULT + s - loop->input_count;
        stream->columns = across == 1 || plan->dims[plan->rank - 1] == 1 ? OM_ADJACENT
                          : same                                         ? OM_SAME_THROUGHOUT
                                                                         : OM_APART;
        stream->is_full = stream->columns == OM_ADJACENT &&
                          om_shape_count(&value_of(node, s)->shape) == om_shape_count(&loop->shape);
        columns[stream->operand] = stream->columns;
    }
    om_loop_compile(loop, columns, &plan->program);
}

/* Returns any reduction's stream, or NULL. */
static const om_loop_stream *assign_scratch(om_loop_plan *plan, const om_node *node) {
    const om_loop_stream *reduced = NULL;
    plan->thread_floats = (int64_t)plan->program.chunk_count * OM_CHUNK_FLOATS;
    for (int s = 0; s < plan->stream_count; s++) {
        om_loop_stream *stream = &plan->streams[s];
        int result = s - plan->loop->input_count;
        stream->scratch = plan->thread_floats;
        if (stream->columns == OM_SAME_THROUGHOUT) {
            plan->thread_floats += OM_CHUNK_FLOATS;
        } else if (result >= 0 && plan->loop->results[result].reduction &&
                   plan->program.served_by[result] == result) {
            reduced = stream;
            stream->reduction = plan->loop->results[result].reduction;
            stream->total_row = (int)plan->total_rows;
            bool moments = stream->reduction == OM_REDUCTION_VARIANCE;
            plan->thread_floats += (int64_t)(moments ? 3 : 1) * OM_BLOCK_COLUMNS;
            plan->total_rows += moments ? 2 : 1;
            plan->total_length = om_shape_count(&value_of(node, s)->shape);
        }
    }
    return reduced;
}

/* Narrow blocks keep what is repeated for each row in the first-level cache. */
static void size_blocks(om_loop_plan *plan, const om_loop_stream *reduced) {
    enum { SUMMED_IN_FLOATS = 64 };
    int64_t rows = plan->dims[plan->rank - 2];
    plan->block_rows = !reduced ? rows : reduced->strides[plan->rank - 2] ? 1 : SUMMED_IN_FLOATS;
    plan->block_columns = reduced || rows > 1 ? OM_BLOCK_COLUMNS : plan->dims[plan->rank - 1];
}

/* The outermost axis that gives the most tasks. Separate totals must stay small beside the input.
 */
static void split(om_loop_plan *plan, const om_loop_stream *reduced, int threads) {
    enum { TASK_FLOATS = 16384, TASKS_PER_THREAD = 8, FLOATS_PER_TOTAL = 16 };
    int64_t count = om_shape_count(&plan->loop->shape);
    int64_t wanted =
        threads > 1 ? om_min(count / TASK_FLOATS, (int64_t)threads * TASKS_PER_THREAD) : 1;
    plan->tasks = plan->parts = plan->split_unit = 1;
    for (int axis = 0; axis < plan->rank; axis++) {
        int64_t unit = axis == plan->rank - 1 ? OM_CHUNK_FLOATS : 1;
        int64_t tasks = om_min(wanted, plan->dims[axis] / unit);
        bool apart = reduced && reduced->strides[axis] == 0;
        if (apart) {
            tasks = om_min(tasks, count / FLOATS_PER_TOTAL / om_max(1, plan->total_length));
        }
        if (tasks > plan->tasks && plan->tasks < 2 * (int64_t)threads) {
            plan->split_axis = axis;
            plan->split_unit = unit;
            plan->tasks = tasks;
            plan->parts = apart ? tasks : 1;
        }
    }
}

om_loop_plan *om_loop_plan_make(const om_node *node, const om_cpu_kernels *kernels, int threads,
                                bool by_pixels) {
    const om_loop *loop = node->attrs;
    int count = loop->input_count + loop->result_count;
    om_loop_plan *plan = om_alloc(1, sizeof *plan + (size_t)count * sizeof(om_loop_stream));
    if (plan) {
        plan->loop = loop;
        plan->kernels = kernels;
        plan->stream_count = count;
        merge_axes(plan, node, by_pixels);
        write_program(plan, node);
        const om_loop_stream *reduced = assign_scratch(plan, node);
        size_blocks(plan, reduced);
        split(plan, reduced, threads);
    }
    return plan;
}
