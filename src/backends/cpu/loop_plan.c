#include "backends/cpu/loop_plan.h"

#include "core/arithmetic.h"

enum { MOST_STREAMS = OM_MAX_NODE_INPUTS + OM_MAX_NODE_OUTPUTS };

static int64_t stride_along(const om_value *value, const om_shape *whole, int axis) {
    int64_t strides[OM_MAX_RANK];
    om_layout_strides(&value->shape, value->layout, strides);
    int own_axis = axis - (whole->rank - value->shape.rank);
    return own_axis >= 0 && value->shape.dims[own_axis] != 1 ? strides[own_axis] : 0;
}

/* From the innermost axis outwards, then turned round. */
static void merge_axes(om_loop_plan *plan, const om_node *node, bool by_pixels) {
    static const int channels_last[] = {OM_N, OM_H, OM_W, OM_C};
    const om_loop *loop = plan->loop;
    const om_value *values[MOST_STREAMS];
    int64_t strides[MOST_STREAMS][OM_MAX_RANK] = {{0}};
    int64_t dims[OM_MAX_RANK] = {1, 1};
    int count = loop->input_count + loop->result_count;
    for (int s = 0; s < count; s++) {
        values[s] = s < loop->input_count ? node->in[s] : node->outs[s - loop->input_count];
    }
    int rank = 0;
    bool nhwc = loop->layout == OM_NHWC && loop->shape.rank == 4;
    for (int i = loop->shape.rank - 1; i >= 0; i--) {
        int axis = nhwc ? channels_last[i] : i;
        if (loop->shape.dims[axis] == 1) {
            continue;
        }
        bool merges = rank > (by_pixels ? 1 : 0);
        for (int s = 0; s < count; s++) {
            strides[s][rank] = stride_along(values[s], &loop->shape, axis);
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
            om_loop_stream *stream =
                s < loop->input_count ? &plan->inputs[s] : &plan->results[s - loop->input_count];
            stream->strides[plan->rank - 1 - i] = i < rank ? strides[s][i] : 0;
        }
    }
}

static bool has_adjacent_columns(const om_loop_plan *plan, const om_loop_stream *stream) {
    return stream->strides[plan->rank - 1] == 1 || plan->dims[plan->rank - 1] == 1;
}

/* An instruction's slot is free again after its last reader. */
static void assign_slots(om_loop_plan *plan) {
    const om_loop *loop = plan->loop;
    int last_reader[OM_MAX_TERMS] = {0};
    bool in_memory[OM_MAX_TERMS] = {0};
    for (int i = 0; i < loop->instruction_count; i++) {
        for (int j = 0; j < loop->instructions[i].arity; j++) {
            last_reader[loop->instructions[i].terms[j]] = i;
        }
    }
    for (int i = 0; i < loop->result_count; i++) {
        const om_loop_result *result = &loop->results[i];
        plan->results_of[result->term] |= (uint16_t)(1U << i);
        in_memory[result->term] |=
            !result->reduction && has_adjacent_columns(plan, &plan->results[i]);
    }
    int busy_until[OM_MAX_TERMS];
    for (int i = 0; i < loop->input_count; i++) {
        bool staged = !has_adjacent_columns(plan, &plan->inputs[i]);
        busy_until[plan->slot_count] = OM_MAX_INSTRUCTIONS;
        plan->slots[i] = (int8_t)(staged ? plan->slot_count++ : OM_NO_SLOT);
    }
    for (int i = 0; i < loop->instruction_count; i++) {
        int term = OM_MAX_NODE_INPUTS + i;
        int slot = 0;
        while (slot < plan->slot_count && busy_until[slot] > i) {
            slot++;
        }
        plan->slots[term] = (int8_t)(in_memory[term] ? OM_NO_SLOT : slot);
        if (!in_memory[term]) {
            busy_until[slot] = last_reader[term];
            plan->slot_count = (int)om_max(plan->slot_count, slot + 1);
        }
    }
}

/* A variance takes two rows, the first of which serves a mean or a sum of the same term too.
 * Returns any reduction's stream, or NULL. */
static const om_loop_stream *assign_totals(om_loop_plan *plan, const om_node *node) {
    const om_loop *loop = plan->loop;
    const om_loop_stream *reduced = NULL;
    int moments_of[OM_MAX_TERMS] = {0}; /* From 1. */
    for (int i = 0; i < loop->result_count; i++) {
        if (loop->results[i].reduction == OM_REDUCTION_VARIANCE) {
            plan->results[i].total = (int)plan->total_rows;
            moments_of[loop->results[i].term] = (int)plan->total_rows + 1;
            plan->total_rows += 2;
        }
    }
    for (int i = 0; i < loop->result_count; i++) {
        om_loop_result result = loop->results[i];
        if (!result.reduction) {
            continue;
        }
        reduced = &plan->results[i];
        plan->total_length = om_shape_count(&node->outs[i]->shape);
        if (result.reduction == OM_REDUCTION_VARIANCE) {
            continue;
        }
        if (result.reduction != OM_REDUCTION_MAX && moments_of[result.term]) {
            plan->results[i].total = moments_of[result.term] - 1;
            plan->results_of[result.term] &= (uint16_t) ~(1U << i);
        } else {
            plan->results[i].total = (int)plan->total_rows++;
        }
    }
    return reduced;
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
        int64_t unit = axis == plan->rank - 1 ? OM_BLOCK_COLUMNS : 1;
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

void om_loop_plan_init(om_loop_plan *plan, const om_node *node, const om_cpu_kernels *kernels,
                       int threads, bool by_pixels) {
    *plan = (om_loop_plan){.loop = node->attrs, .kernels = kernels};
    merge_axes(plan, node, by_pixels);
    assign_slots(plan);
    split(plan, assign_totals(plan, node), threads);
}
