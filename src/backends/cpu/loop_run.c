#include "backends/cpu/loop_run.h"

#include "core/arithmetic.h"

static double *totals_of(const om_loop_call *call, int64_t part, const om_loop_stream *stream) {
    const om_loop_plan *plan = call->plan;
    return call->totals + (part * plan->total_rows + stream->total_row) * plan->total_length;
}

void om_loop_clear(const om_loop_call *call, int64_t part) {
    const om_loop_plan *plan = call->plan;
    for (int s = plan->loop->input_count; s < plan->stream_count; s++) {
        om_reduction kind = plan->streams[s].reduction;
        int64_t rows = kind == OM_REDUCTION_VARIANCE ? 2 : kind != OM_REDUCTION_NONE;
        double *totals = totals_of(call, part, &plan->streams[s]);
        for (int64_t i = 0; i < rows * plan->total_length; i++) {
            totals[i] = kind == OM_REDUCTION_MAX ? -INFINITY : 0;
        }
    }
}

/* Into the first part. */
static void add_parts(const om_loop_call *call, const om_loop_stream *stream) {
    int64_t count = (stream->reduction == OM_REDUCTION_VARIANCE ? 2 : 1) * call->plan->total_length;
    double *restrict totals = totals_of(call, 0, stream);
    for (int64_t part = 1; part < call->plan->parts; part++) {
        const double *more = totals_of(call, part, stream);
        for (int64_t i = 0; i < count; i++) {
            totals[i] = stream->reduction == OM_REDUCTION_MAX ? om_larger(totals[i], more[i])
                                                              : totals[i] + more[i];
        }
    }
}

void om_loop_conclude(const om_loop_call *call) {
    const om_loop_plan *plan = call->plan;
    const om_loop_stream *results = plan->streams + plan->loop->input_count;
    for (int i = 0; i < plan->loop->result_count; i++) {
        if (results[i].reduction) {
            add_parts(call, &results[i]);
        }
    }
    int64_t length = plan->total_length;
    for (int i = 0; i < plan->loop->result_count; i++) {
        om_reduction kind = plan->loop->results[i].reduction;
        const double *totals = totals_of(call, 0, &results[plan->program.served_by[i]]);
        bool averages = kind == OM_REDUCTION_MEAN || kind == OM_REDUCTION_VARIANCE;
        double count = averages ? (double)om_shape_count(&plan->loop->shape) / (double)length : 1;
        for (int64_t j = 0; kind && j < length; j++) {
            double result = totals[j] / count;
            if (kind == OM_REDUCTION_VARIANCE) {
                result = om_larger(0, totals[length + j] / count - result * result);
            }
            call->operands->outs[i][j] = (float)result;
        }
    }
}

typedef struct walk {
    const om_loop_call *call;
    int64_t part;
    float *scratch;
    int64_t at[OM_MAX_RANK]; /* The block's first element. */
    om_machine machine;
    om_operand operands[OM_MAX_OPERANDS];
    om_moving moving[OM_FIRST_CHUNK];
} walk;

static int64_t offset_of(const walk *w, const om_loop_stream *stream) {
    int64_t offset = 0;
    for (int axis = 0; axis < w->call->plan->rank; axis++) {
        offset += w->at[axis] * stream->strides[axis];
    }
    return offset;
}

/* Those that are prefetched come first: far enough ahead for memory's latency, and no further than
 * the first-level cache holds. */
static void add_moving(walk *w, const om_loop_stream *stream) {
    enum { AHEAD = 256 };
    om_machine *machine = &w->machine;
    int64_t down = stream->strides[w->call->plan->rank - 2];
    int64_t ahead = down > machine->columns ? om_ceil_div(AHEAD, machine->columns) * down : AHEAD;
    int position = machine->moving_count++;
    if (stream->is_full) {
        memmove(w->moving + 1, w->moving, (size_t)position * sizeof *w->moving);
        position = 0;
        machine->fetch_count++;
    }
    w->moving[position] =
        (om_moving){&w->operands[stream->operand], down, (uintptr_t)ahead * sizeof(float)};
}

static om_operand locate(walk *w, const om_loop_stream *stream) {
    const om_operands *operands = w->call->operands;
    int last = w->call->plan->rank - 1;
    float *scratch = w->scratch + stream->scratch;
    int result = stream->operand - OM_FIRST_RESULT;
    if (result >= 0 && w->call->plan->loop->results[result].reduction) {
        return (om_operand){scratch, -1};
    }
    float *data = result >= 0 ? operands->outs[result] : (float *)operands->in[stream->operand];
    data += offset_of(w, stream);
    if (stream->columns == OM_SAME_THROUGHOUT) {
        float value = *data;
        for (int i = 0; i < OM_CHUNK_FLOATS; i++) {
            scratch[i] = value;
        }
        return (om_operand){scratch, 0};
    }
    if (stream->is_full || stream->strides[last - 1]) {
        add_moving(w, stream);
    }
    return (om_operand){data, stream->columns == OM_ADJACENT ? -1 : stream->strides[last]};
}

static void run_block(walk *w) {
    const om_loop_plan *plan = w->call->plan;
    w->machine.moving_count = w->machine.fetch_count = 0;
    for (int s = 0; s < plan->stream_count; s++) {
        w->operands[plan->streams[s].operand] = locate(w, &plan->streams[s]);
    }
    plan->kernels->loops.run(&w->machine);
    for (int s = plan->loop->input_count; s < plan->stream_count; s++) {
        const om_loop_stream *stream = &plan->streams[s];
        if (stream->reduction) {
            double *totals = totals_of(w->call, w->part, stream) + offset_of(w, stream);
            bool moments = stream->reduction == OM_REDUCTION_VARIANCE;
            plan->kernels->loops.fold(&(om_fold){stream->reduction, w->scratch + stream->scratch,
                                                 w->machine.rows, w->machine.columns, totals,
                                                 moments ? totals + plan->total_length : NULL,
                                                 stream->strides[plan->rank - 1] == 0});
        }
    }
}

static void run_plane(walk *w, const om_loop_region *region) {
    const om_loop_plan *plan = w->call->plan;
    int across = plan->rank - 1;
    int down = across - 1;
    for (w->at[across] = region->first[across]; w->at[across] < region->end[across];
         w->at[across] += plan->block_columns) {
        w->machine.columns = om_min(plan->block_columns, region->end[across] - w->at[across]);
        for (w->at[down] = region->first[down]; w->at[down] < region->end[down];
             w->at[down] += plan->block_rows) {
            w->machine.rows = om_min(plan->block_rows, region->end[down] - w->at[down]);
            run_block(w);
        }
    }
}

void om_loop_run(const om_loop_call *call, const om_loop_region *region, int64_t part,
                 float *scratch) {
    const om_loop_plan *plan = call->plan;
    walk w; /* Too large to zero for each block of a convolution. */
    w.call = call;
    w.part = part;
    w.scratch = scratch;
    w.machine = (om_machine){plan->program.orders, w.operands, w.moving,
                             .elements = &plan->kernels->elements};
    for (int64_t i = 0; i < plan->program.chunk_count; i++) {
        w.operands[OM_FIRST_CHUNK + i] = (om_operand){scratch + i * OM_CHUNK_FLOATS, 0};
    }
    memcpy(w.at, region->first, sizeof w.at);
    for (int axis = 0; axis < plan->rank; axis++) {
        if (region->first[axis] == region->end[axis]) {
            return;
        }
    }
    for (int axis = 0; axis >= 0;) {
        run_plane(&w, region);
        for (axis = plan->rank - 3; axis >= 0 && ++w.at[axis] == region->end[axis]; axis--) {
            w.at[axis] = region->first[axis];
        }
    }
}
