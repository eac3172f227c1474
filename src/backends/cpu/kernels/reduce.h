/* Folding rows into totals in double, so that neither a long sum nor a variance loses digits. */
#ifndef OM_BACKENDS_CPU_KERNELS_REDUCE_H
#define OM_BACKENDS_CPU_KERNELS_REDUCE_H

#include "backends/cpu/kernels/common.h"

#include <math.h>
#include <string.h>

enum { HALF_LANES = LANES / 2 };
typedef double wide_vec __attribute__((vector_size(sizeof(vec))));
typedef double wide_pair __attribute__((vector_size(2 * sizeof(vec))));
typedef union widened {
    wide_pair whole;
    wide_vec halves[2];
} widened;

INLINE void add_totals(double *totals, const widened *sums, int64_t count) {
    if (count >= LANES) {
        UNROLL for (int64_t half = 0; half < 2; half++) {
            wide_vec total;
            memcpy(&total, totals + half * HALF_LANES, sizeof total);
            total += sums->halves[half];
            memcpy(totals + half * HALF_LANES, &total, sizeof total);
        }
    } else {
        widened copy = *sums;
        for (int64_t i = 0; i < count; i++) {
            totals[i] += copy.whole[i];
        }
    }
}

/* A block has few enough rows to sum in floats. */
INLINE void sum_vectors(om_rows in, int64_t rows, int64_t column, int vectors, int64_t count,
                        double *totals) {
    vec sums[4];
    UNROLL for (int64_t v = 0; v < vectors; v++) {
        sums[v] = load_up_to(in.data + column + v * LANES, count);
    }
    for (int64_t r = 1; r < rows; r++) {
        UNROLL for (int64_t v = 0; v < vectors; v++) {
            sums[v] += load_up_to(in.data + r * in.stride + column + v * LANES, count);
        }
    }
    UNROLL for (int64_t v = 0; v < vectors; v++) {
        widened wide = {__builtin_convertvector(sums[v], wide_pair)};
        add_totals(totals + column + v * LANES, &wide, count);
    }
}

static void fold_sum(om_rows in, int64_t rows, int64_t columns, double *totals) {
    int64_t column = 0;
    for (; column + 4 * (int64_t)LANES <= columns; column += 4 * (int64_t)LANES) {
        sum_vectors(in, rows, column, 4, LANES, totals);
    }
    for (; column < columns; column += LANES) {
        sum_vectors(in, rows, column, 1, columns - column, totals);
    }
}

INLINE void moments_vector(om_rows in, int64_t rows, int64_t column, int64_t count, double *sums,
                           double *squares) {
    widened sum = {{0}};
    widened square = {{0}};
    for (int64_t r = 0; r < rows; r++) {
        vec narrow = load_up_to(in.data + r * in.stride + column, count);
        widened x = {__builtin_convertvector(narrow, wide_pair)};
        UNROLL for (int half = 0; half < 2; half++) {
            sum.halves[half] += x.halves[half];
            square.halves[half] += x.halves[half] * x.halves[half];
        }
    }
    add_totals(sums + column, &sum, count);
    add_totals(squares + column, &square, count);
}

static void fold_moments(om_rows in, int64_t rows, int64_t columns, double *sums, double *squares) {
    int64_t column = 0;
    for (; column + LANES <= columns; column += LANES) {
        moments_vector(in, rows, column, LANES, sums, squares);
    }
    if (column < columns) {
        moments_vector(in, rows, column, columns - column, sums, squares);
    }
}

static void fold_max(om_rows in, int64_t rows, int64_t columns, double *totals) {
    for (int64_t column = 0; column < columns; column += LANES) {
        vec largest = vec_splat(-INFINITY);
        for (int64_t r = 0; r < rows; r++) {
            largest =
                vec_max(largest, load_up_to(in.data + r * in.stride + column, columns - column));
        }
        for (int64_t i = 0; i < om_min(LANES, columns - column); i++) {
            totals[column + i] = om_larger(totals[column + i], largest[i]);
        }
    }
}

#define REDUCE_KERNELS                                                                             \
    { .sum = fold_sum, .max = fold_max, .moments = fold_moments }

#endif
