/* The machine that runs fused loops. */
#ifndef OM_BACKENDS_CPU_KERNELS_MACHINE_H
#define OM_BACKENDS_CPU_KERNELS_MACHINE_H

#include "backends/cpu/kernels/elements.h"

enum { CHUNK_VECTORS = 8 };
_Static_assert(CHUNK_VECTORS *LANES <= OM_CHUNK_FLOATS, "a chunk must fit its scratch");

/* vectors is a constant, and count, the floats in each, is LANES unless that is 1. */
typedef struct chunk {
    const om_operand *operands;
    int64_t row, column, vectors, count;
} chunk;

#define FOR_CHUNK(v) UNROLL for (int64_t v = 0; (v) < at.vectors; (v)++)

INLINE float *address_in(chunk at, int operand) {
    const om_operand *of = &at.operands[operand];
    return of->row + (at.column & of->across);
}

INLINE int64_t chunk_floats(chunk at) {
    return at.vectors > 1 ? at.vectors * LANES : om_min(LANES, at.count);
}

INLINE void load_chunk(vec *r, chunk at, const float *from) {
    FOR_CHUNK(v) {
        r[v] = load_up_to(from + v * LANES, at.count);
    }
}

INLINE void store_chunk(const vec *r, chunk at, float *to) {
    FOR_CHUNK(v) {
        store_up_to(to + v * LANES, r[v], at.count);
    }
}

/* The register is input number position of f, if f has that many, and the order's operands are the
 * others. */
INLINE void apply(lanes_fn *f, int arity, int position, vec *r, chunk at, const om_order *order) {
    const float *from[OM_MAX_ELEMENT_INPUTS];
    UNROLL for (int i = 0; i < arity; i++) {
        from[i] = i == position ? NULL : address_in(at, order->operands[i - (i > position)]);
    }
    FOR_CHUNK(v) {
        vec x[OM_MAX_ELEMENT_INPUTS];
        UNROLL for (int i = 0; i < arity; i++) {
            x[i] = i == position ? r[v] : load_up_to(from[i] + v * LANES, at.count);
        }
        r[v] = f(x);
    }
}

INLINE void gather_chunk(vec *r, chunk at, const om_operand *of) {
    const float *from = of->row + at.column * of->across;
    float near[CHUNK_VECTORS * LANES];
    if (of->across == 0) {
        FOR_CHUNK(v) {
            r[v] = vec_splat(*from);
        }
        return;
    }
    for (int64_t i = 0, count = chunk_floats(at); i < count; i++) {
        OPAQUE(i);
        near[i] = from[i * of->across];
    }
    load_chunk(r, at, near);
}

INLINE void scatter_chunk(const vec *r, chunk at, const om_operand *of) {
    float *to = of->row + at.column * of->across;
    float near[CHUNK_VECTORS * LANES];
    FOR_CHUNK(v) {
        vec_store(near + v * LANES, r[v]);
    }
    for (int64_t i = 0, count = chunk_floats(at); i < count; i++) {
        OPAQUE(i);
        to[i * of->across] = near[i];
    }
}

INLINE void call_element(vec *r, chunk at, const om_order *order,
                         const om_element_kernels *elements) {
    const float *in[OM_MAX_ELEMENT_INPUTS];
    UNROLL for (int i = 0; i < OM_MAX_ELEMENT_INPUTS; i++) {
        in[i] = address_in(at, order->operands[i]);
    }
    float *out = address_in(at, order->operands[OM_MAX_ELEMENT_INPUTS]);
    elements->of[order->element](in, out, chunk_floats(at));
    load_chunk(r, at, out);
}

/* Partial results have room for whole vectors. */
INLINE void fold_chunk(lanes_fn *f, const vec *r, chunk at, float *partial) {
    if (at.row == 0) {
        store_chunk(r, at, partial);
        return;
    }
    FOR_CHUNK(v) {
        vec_store(partial + v * LANES, f((vec[]){r[v], vec_load(partial + v * LANES)}));
    }
}

INLINE void moments_chunk(const vec *r, chunk at, float *first) {
    float *sums = first + OM_BLOCK_COLUMNS;
    float *squares = sums + OM_BLOCK_COLUMNS;
    if (at.row == 0) {
        FOR_CHUNK(v) {
            vec_store(first + v * LANES, r[v]);
            vec_store(sums + v * LANES, vec_splat(0));
            vec_store(squares + v * LANES, vec_splat(0));
        }
        return;
    }
    FOR_CHUNK(v) {
        vec distance = r[v] - vec_load(first + v * LANES);
        vec_store(sums + v * LANES, vec_load(sums + v * LANES) + distance);
        vec_store(squares + v * LANES, vec_fma(distance, distance, vec_load(squares + v * LANES)));
    }
}

INLINE void fetch_chunk(const om_machine *machine, chunk at) {
    for (int i = 0; i < machine->fetch_count; i++) {
        uintptr_t address =
            (uintptr_t)(machine->moving[i].operand->row + at.column) + machine->moving[i].ahead;
        UNROLL for (size_t line = 0; line < (size_t)at.vectors * sizeof(vec);
                    line += OM_CACHE_LINE) {
            __builtin_prefetch((const void *)(address + line)); // NOLINT(performance-no-int-to-ptr)
        }
    }
}

INLINE void run_chunk(const om_machine *machine, chunk at) {
    fetch_chunk(machine, at);
    vec r[CHUNK_VECTORS];
    FOR_CHUNK(v) {
        r[v] = vec_splat(0);
    }
    for (const om_order *order = machine->orders;; order++) {
        int first = order->operands[0];
        switch ((om_opcode)order->opcode) {
        case OM_DO_STOP:
            return;
        case OM_DO_LOAD:
            load_chunk(r, at, address_in(at, first));
            break;
        case OM_DO_STORE:
            store_chunk(r, at, address_in(at, first));
            break;
        case OM_DO_GATHER:
            gather_chunk(r, at, &at.operands[first]);
            break;
        case OM_DO_SCATTER:
            scatter_chunk(r, at, &at.operands[first]);
            break;
        case OM_DO_ADD:
            apply(each_add_lanes, 2, 0, r, at, order);
            break;
        case OM_DO_SUB:
            apply(each_sub_lanes, 2, 0, r, at, order);
            break;
        case OM_DO_SUB_FROM:
            apply(each_sub_lanes, 2, 1, r, at, order);
            break;
        case OM_DO_MUL:
            apply(each_mul_lanes, 2, 0, r, at, order);
            break;
        case OM_DO_MUL_ADD:
            apply(each_mul_add_lanes, 3, 0, r, at, order);
            break;
        case OM_DO_ADD_PRODUCT:
            apply(each_mul_add_lanes, 3, 2, r, at, order);
            break;
        case OM_DO_RELU:
            apply(each_relu_lanes, 1, 0, r, at, order);
            break;
        case OM_DO_GATE:
            apply(each_gate_lanes, 2, 0, r, at, order);
            break;
        case OM_DO_GATE_BY:
            apply(each_gate_lanes, 2, 1, r, at, order);
            break;
        case OM_DO_SCALE_SHIFT:
            apply(each_scale_shift_lanes, 4, 0, r, at, order);
            break;
        case OM_DO_LOAD_SCALE_SHIFT:
            apply(each_scale_shift_lanes, 4, 4, r, at, order);
            break;
        case OM_DO_CALL:
            call_element(r, at, order, machine->elements);
            break;
        case OM_DO_SUM:
            fold_chunk(each_add_lanes, r, at, address_in(at, first));
            break;
        case OM_DO_MAX:
            fold_chunk(each_maximum_lanes, r, at, address_in(at, first));
            break;
        case OM_DO_MOMENTS:
            moments_chunk(r, at, address_in(at, first));
            break;
        default:
            __builtin_unreachable();
        }
    }
}

static __attribute__((noinline)) void run_rest_of_row(const om_machine *machine, int64_t row,
                                                      int64_t column) {
    if (column + 4 * (int64_t)LANES <= machine->columns) {
        run_chunk(machine, (chunk){machine->operands, row, column, 4, LANES});
        column += 4 * (int64_t)LANES;
    }
    if (column + 2 * (int64_t)LANES <= machine->columns) {
        run_chunk(machine, (chunk){machine->operands, row, column, 2, LANES});
        column += 2 * (int64_t)LANES;
    }
    for (; column < machine->columns; column += LANES) {
        run_chunk(machine, (chunk){machine->operands, row, column, 1, machine->columns - column});
    }
}

static void run_machine(const om_machine *given) {
    const om_machine copy = *given; /* Which the stores cannot alias. */
    const om_machine *machine = &copy;
    const int64_t width = (int64_t)CHUNK_VECTORS * LANES;
    for (int64_t row = 0; row < machine->rows; row++) {
        int64_t column = 0;
        for (; column + width <= machine->columns; column += width) {
            run_chunk(machine, (chunk){machine->operands, row, column, CHUNK_VECTORS, LANES});
        }
        if (column < machine->columns) {
            run_rest_of_row(given, row, column);
        }
        for (int i = 0; row + 1 < machine->rows && i < machine->moving_count; i++) {
            machine->moving[i].operand->row += machine->moving[i].down;
        }
    }
}

/* Plain loops, which the compiler vectorizes. */
static void add_terms(const double *restrict terms, int64_t count, double *restrict totals,
                      bool into_one) {
    enum { SIDE_BY_SIDE = 8 };
    if (!into_one) {
        for (int64_t i = 0; i < count; i++) {
            totals[i] += terms[i];
        }
        return;
    }
    double lanes[SIDE_BY_SIDE] = {0};
    int64_t done = 0;
    for (; done + SIDE_BY_SIDE <= count; done += SIDE_BY_SIDE) {
        for (int i = 0; i < SIDE_BY_SIDE; i++) {
            lanes[i] += terms[done + i];
        }
    }
    for (int i = 0; i < SIDE_BY_SIDE; i++) {
        *totals += lanes[i] + (done + i < count ? terms[done + i] : 0);
    }
}

static void fold_partials(const om_fold *args) {
    const float *partial = args->partial;
    int64_t count = args->columns;
    double sums[OM_BLOCK_COLUMNS];
    double squares[OM_BLOCK_COLUMNS];
    if (args->kind == OM_REDUCTION_MAX) {
        for (int64_t i = 0; i < count; i++) {
            double *total = args->totals + (args->into_one ? 0 : i);
            *total = om_larger(*total, partial[i]);
        }
        return;
    }
    if (args->kind == OM_REDUCTION_VARIANCE) {
        double rows = (double)args->rows;
        for (int64_t i = 0; i < count; i++) {
            double first = partial[i];
            double distances = partial[OM_BLOCK_COLUMNS + i];
            sums[i] = rows * first + distances;
            squares[i] = first * (sums[i] + distances) + partial[(int64_t)2 * OM_BLOCK_COLUMNS + i];
        }
        add_terms(squares, count, args->squares, args->into_one);
    } else {
        for (int64_t i = 0; i < count; i++) {
            sums[i] = partial[i];
        }
    }
    add_terms(sums, count, args->totals, args->into_one);
}

#endif
