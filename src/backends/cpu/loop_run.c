#include "backends/cpu/loop_run.h"

#include "core/arithmetic.h"

static double *totals_of(const om_loop_call *call, int64_t part, int result) {
    const om_loop_plan *plan = call->plan;
    return call->totals +
           (part * plan->total_rows + plan->results[result].total) * plan->total_length;
}

void om_loop_clear(const om_loop_call *call, int64_t part) {
    const om_loop_plan *plan = call->plan;
    for (int i = 0; i < plan->loop->result_count; i++) {
        om_reduction kind = plan->loop->results[i].reduction;
        int64_t rows = kind == OM_REDUCTION_VARIANCE ? 2 : kind != OM_REDUCTION_NONE;
        double *totals = totals_of(call, part, i);
        for (int64_t j = 0; j < rows * plan->total_length; j++) {
            totals[j] = kind == OM_REDUCTION_MAX ? -INFINITY : 0;
        }
    }
}

static double total_at(const om_loop_call *call, int result, int64_t index, bool largest) {
    double total = totals_of(call, 0, result)[index];
    for (int64_t part = 1; part < call->plan->parts; part++) {
        double next = totals_of(call, part, result)[index];
        total = largest ? om_larger(total, next) : total + next;
    }
    return total;
}

void om_loop_conclude(const om_loop_call *call) {
    const om_loop_plan *plan = call->plan;
    double count = (double)om_shape_count(&plan->loop->shape) / (double)plan->total_length;
    for (int i = 0; i < plan->loop->result_count; i++) {
        om_reduction kind = plan->loop->results[i].reduction;
        for (int64_t j = 0; kind && j < plan->total_length; j++) {
            double result = total_at(call, i, j, kind == OM_REDUCTION_MAX);
            if (kind == OM_REDUCTION_MEAN || kind == OM_REDUCTION_VARIANCE) {
                result /= count;
            }
            if (kind == OM_REDUCTION_VARIANCE) {
                double squares = total_at(call, i, plan->total_length + j, false);
                result = om_larger(0, squares / count - result * result);
            }
            call->operands->outs[i][j] = (float)result;
        }
    }
}

typedef struct walk {
    const om_loop_call *call;
    int64_t part;
    float *slots;
    int64_t at[OM_MAX_RANK]; /* The block's first element. */
    int64_t rows, columns;
    om_rows terms[OM_MAX_TERMS];
    const float *splatted[OM_MAX_NODE_INPUTS]; /* What an input's slot holds a whole row of. */
} walk;

/* A stream's part of the block. */
typedef struct patch {
    int64_t offset, down, across;
} patch;

static patch patch_of(const walk *w, const om_loop_stream *stream) {
    int last = w->call->plan->rank - 1;
    patch p = {0, stream->strides[last - 1], stream->strides[last]};
    for (int axis = 0; axis <= last; axis++) {
        p.offset += w->at[axis] * stream->strides[axis];
    }
    return p;
}

static om_rows slot_of(const walk *w, int term) {
    return (om_rows){w->slots + (int64_t)w->call->plan->slots[term] * OM_BLOCK_FLOATS, w->columns};
}

static void fill(float *row, float value, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        row[i] = value;
    }
}

static om_rows load(walk *w, int input) {
    const om_loop_plan *plan = w->call->plan;
    patch p = patch_of(w, &plan->inputs[input]);
    const float *from = w->call->operands->in[input] + p.offset;
    if (plan->slots[input] == OM_NO_SLOT) {
        return (om_rows){(float *)from, p.down};
    }
    om_rows to = slot_of(w, input);
    if (!p.down && !p.across) {
        if (w->splatted[input] != from) {
            fill(to.data, *from, om_min(OM_BLOCK_FLOATS, plan->dims[plan->rank - 1]));
            w->splatted[input] = from;
        }
        return (om_rows){to.data, 0};
    }
    for (int64_t r = 0; r < w->rows; r++) {
        float *row = to.data + r * to.stride;
        if (!p.across) {
            fill(row, from[r * p.down], w->columns);
        }
        for (int64_t c = 0; p.across && c < w->columns; c++) {
            row[c] = from[r * p.down + c * p.across];
        }
    }
    return to;
}

static void scatter(const walk *w, om_rows from, float *to, patch p) {
    for (int64_t c = 0; c < w->columns; c++) {
        for (int64_t r = 0; r < w->rows; r++) {
            to[p.offset + r * p.down + c * p.across] = from.data[r * from.stride + c];
        }
    }
}

/* A variance's squares lie this far behind its sums. */
static void fold(const om_loop_plan *plan, om_reduction kind, om_rows in, int64_t rows,
                 int64_t columns, double *totals, int64_t to_squares) {
    const om_reduce_kernels *kernels = &plan->kernels->reductions;
    if (kind == OM_REDUCTION_VARIANCE) {
        kernels->moments(in, rows, columns, totals, totals + to_squares);
    } else {
        (kind == OM_REDUCTION_MAX ? kernels->max : kernels->sum)(in, rows, columns, totals);
    }
}

/* A row is folded as a block of narrow ones. */
static void fold_row(const om_loop_plan *plan, om_reduction kind, float *row, int64_t length,
                     double *total) {
    enum { NARROW = OM_BLOCK_FLOATS / OM_BLOCK_ROWS };
    int64_t width = om_min(NARROW, length);
    double lanes[2 * NARROW];
    for (int64_t i = 0; i < width; i++) {
        lanes[i] = kind == OM_REDUCTION_MAX ? -INFINITY : 0;
        lanes[NARROW + i] = 0;
    }
    int64_t whole = length / width * width;
    fold(plan, kind, (om_rows){row, width}, length / width, width, lanes, NARROW);
    if (whole < length) {
        fold(plan, kind, (om_rows){row + whole, 0}, 1, length - whole, lanes, NARROW);
    }
    double result = *total;
    for (int64_t i = 0; i < width; i++) {
        result = kind == OM_REDUCTION_MAX ? om_larger(result, lanes[i]) : result + lanes[i];
    }
    *total = result;
    for (int64_t i = 0; kind == OM_REDUCTION_VARIANCE && i < width; i++) {
        total[plan->total_length] += lanes[NARROW + i];
    }
}

static void reduce(const walk *w, int result, om_rows in) {
    const om_loop_plan *plan = w->call->plan;
    om_reduction kind = plan->loop->results[result].reduction;
    patch p = patch_of(w, &plan->results[result]);
    double *totals = totals_of(w->call, w->part, result) + p.offset;
    if (p.across && !p.down) {
        fold(plan, kind, in, w->rows, w->columns, totals, plan->total_length);
        return;
    }
    for (int64_t r = 0; r < w->rows; r++) {
        float *row = in.data + r * in.stride;
        if (p.across) {
            fold(plan, kind, (om_rows){row, 0}, 1, w->columns, totals + r * p.down,
                 plan->total_length);
        } else {
            fold_row(plan, kind, row, w->columns, totals + r * p.down);
        }
    }
}

/* Where an instruction writes: straight to the result that stores it, if it can. */
static om_rows home_of(const walk *w, int term) {
    const om_loop_plan *plan = w->call->plan;
    if (plan->slots[term] != OM_NO_SLOT) {
        return slot_of(w, term);
    }
    int result = 0;
    while (plan->loop->results[result].term != term || plan->loop->results[result].reduction) {
        result++;
    }
    patch p = patch_of(w, &plan->results[result]);
    return (om_rows){w->call->operands->outs[result] + p.offset, p.down};
}

static void deliver(const walk *w, int term) {
    const om_loop_plan *plan = w->call->plan;
    for (unsigned left = plan->results_of[term]; left; left &= left - 1) {
        int result = __builtin_ctz(left);
        if (plan->loop->results[result].reduction) {
            reduce(w, result, w->terms[term]);
        } else if (plan->slots[term] != OM_NO_SLOT) {
            scatter(w, w->terms[term], w->call->operands->outs[result],
                    patch_of(w, &plan->results[result]));
        }
    }
}

static void run_block(walk *w) {
    const om_loop_plan *plan = w->call->plan;
    const om_loop *loop = plan->loop;
    for (int input = 0; input < loop->input_count; input++) {
        w->terms[input] = load(w, input);
        deliver(w, input);
    }
    for (int i = 0; i < loop->instruction_count; i++) {
        const om_instruction *instruction = &loop->instructions[i];
        om_rows in[OM_MAX_ELEMENT_INPUTS];
        for (int j = 0; j < instruction->arity; j++) {
            in[j] = w->terms[instruction->terms[j]];
        }
        int term = OM_MAX_NODE_INPUTS + i;
        w->terms[term] = home_of(w, term);
        plan->kernels->elements.of[instruction->element](in, w->terms[term], w->rows, w->columns);
        deliver(w, term);
    }
}

static void run_plane(walk *w, const om_loop_region *region) {
    int across = w->call->plan->rank - 1;
    int down = across - 1;
    int64_t widest =
        region->end[down] - region->first[down] > 1 ? OM_BLOCK_COLUMNS : OM_BLOCK_FLOATS;
    int64_t width = om_min(widest, region->end[across] - region->first[across]);
    int64_t height = om_min(OM_BLOCK_ROWS, OM_BLOCK_FLOATS / width);
    for (w->at[down] = region->first[down]; w->at[down] < region->end[down];
         w->at[down] += height) {
        w->rows = om_min(height, region->end[down] - w->at[down]);
        for (w->at[across] = region->first[across]; w->at[across] < region->end[across];
             w->at[across] += width) {
            w->columns = om_min(width, region->end[across] - w->at[across]);
            run_block(w);
        }
    }
}

void om_loop_run(const om_loop_call *call, const om_loop_region *region, int64_t part,
                 float *slots) {
    walk w = {.call = call, .part = part, .slots = slots};
    int rank = call->plan->rank;
    for (int axis = 0; axis < rank; axis++) {
        if (region->first[axis] == region->end[axis]) {
            return;
        }
        w.at[axis] = region->first[axis];
    }
    for (int axis = 0; axis >= 0;) {
        run_plane(&w, region);
        for (axis = rank - 3; axis >= 0 && ++w.at[axis] == region->end[axis]; axis--) {
            w.at[axis] = region->first[axis];
        }
    }
}
