/* om_outer_products in bf16 on AMX. A band of b is a row of tiles as it lies. Two bands of a at a
 * time are transposed, so that their rows are the sums'. */
#ifndef OM_BACKENDS_CPU_BF16_AMX_OUTER_H
#define OM_BACKENDS_CPU_BF16_AMX_OUTER_H

#include "backends/cpu/bf16/amx/steps.h"

enum { MOST_STEPS = 16 }; /* Of a's transposed tiles, which stay in the first-level cache. */

/* Four times, row i is interleaved with row i + 8. */
static inline void transpose_tile(padded_tile *to, const float *from, int64_t rows) {
    static const int32_t turns[2][LANES] = {
        {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23},
        {8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31}};
    vec t[2][AMX_ROWS];
    UNROLL for (int64_t r = 0; r < AMX_ROWS; r++) {
        t[0][r] = r < rows ? vec_load(from + r * OM_BAND) : vec_splat(0);
    }
    UNROLL for (int round = 0; round < 4; round++) {
        UNROLL for (int r = 0; r < AMX_ROWS; r++) {
            t[1 - round % 2][r] = _mm512_permutex2var_ps(
                t[round % 2][r / 2], _mm512_loadu_si512(turns[r % 2]), t[round % 2][r / 2 + 8]);
        }
    }
    UNROLL for (int r = 0; r < AMX_ROWS; r++) {
        vec_store(to->rows[r], t[0][r]);
    }
}

typedef struct outer_run {
    const om_outer_products *args;
    int64_t step_depth;
    line_walk next;
    om_fetch_list list;
    uint64_t list_end, listed_per_step;
} outer_run;

INLINE void fetch_for_step(outer_run *run) {
    walk_on(&run->next);
    om_fetch_list *list = &run->list;
    for (uint64_t i = 0; i < run->listed_per_step && list->position < run->list_end; i++) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        __builtin_prefetch((const void *)list->lines[list->position >> OM_FETCH_LIST_SHIFT], 0, 2);
        list->position += 1U << OM_FETCH_LIST_SHIFT;
    }
}

/* a has two tiles for each step. */
INLINE void multiply_bands(outer_run *run, const padded_tile *a, const float *b, int64_t depth) {
    const float *right = b + run->args->band_stride;
    int64_t k = 0;
    for (; k + run->step_depth <= depth; k += run->step_depth, a += 2) {
        AMX_MULTIPLY(tdpbf16ps, a, a + 1, AMX_BYTES, AMX_STREAM, b + k * OM_BAND,
                     right + k * OM_BAND, AMX_BYTES);
        fetch_for_step(run);
    }
    if (k < depth) {
        padded_tile rest[2];
        pad_tile(&rest[0], b + k * OM_BAND, OM_BAND, depth - k, OM_BAND);
        pad_tile(&rest[1], right + k * OM_BAND, OM_BAND, depth - k, OM_BAND);
        AMX_MULTIPLY(tdpbf16ps, a, a + 1, AMX_BYTES, AMX_LOAD, &rest[0], &rest[1], AMX_BYTES);
    }
}

/* A last band that has no partner is taken twice. */
INLINE void add_two_bands(outer_run *run, int64_t row, int64_t first, int64_t depth) {
    const om_outer_products *args = run->args;
    int64_t second = row + OM_BAND < args->rows ? row + OM_BAND : row;
    padded_tile a[2 * MOST_STEPS];
    for (int64_t k = 0, step = 0; k < depth; k += run->step_depth, step++) {
        for (int64_t i = 0; i < 2; i++) {
            const float *band = args->a + om_band_offset(i ? second : row, args->band_stride);
            transpose_tile(&a[2 * step + i], band + (first + k) * OM_BAND,
                           om_min(run->step_depth, depth - k));
        }
    }
    for (int64_t column = 0; column < args->columns; column += HALF_PANEL) {
        float *upper = args->sums + row * args->sum_stride + column;
        float *lower = args->sums + second * args->sum_stride + column;
        if (args->adds || first) {
            amx_load_sums(upper, lower, args->sum_stride * FLOAT_BYTES);
        } else {
            amx_clear_sums();
        }
        multiply_bands(
            run, a, args->b + om_band_offset(column, args->band_stride) + first * OM_BAND, depth);
        amx_store_sums(upper, lower, args->sum_stride * FLOAT_BYTES);
    }
}

static void tile_outer_products(const om_outer_products *args) {
    outer_run run = {args, step_depth(args->depth), .list = *args->list};
    int64_t steps = om_ceil_div(args->rows, (int64_t)2 * OM_BAND) *
                    om_ceil_div(args->columns, HALF_PANEL) *
                    om_max(1, args->depth / run.step_depth);
    /* Callers size the walks' steps for the vector kernel's number of them. */
    int64_t fetches = OM_BAND_TILES * om_ceil_div(args->rows, OM_BAND) *
                      om_ceil_div(args->columns, PANEL) * (args->depth / OM_OUTER_FETCH_DEPTH);
    run.next = walk_over(args->next.address, fetches * (int64_t)args->next.step, steps);
    uint64_t listed = (uint64_t)fetches * OM_BF16_FETCHES * run.list.step;
    run.list_end = run.list.position + listed;
    run.listed_per_step = (listed >> OM_FETCH_LIST_SHIFT) / (uint64_t)om_max(1, steps) + 1;
    amx_configure(AMX_ROWS, run.step_depth);
    int64_t most = MOST_STEPS * run.step_depth;
    for (int64_t first = 0; first == 0 || first < args->depth; first += most) {
        for (int64_t row = 0; row < args->rows; row += (int64_t)2 * OM_BAND) {
            add_two_bands(&run, row, first, om_min(most, args->depth - first));
        }
    }
    AMX_RELEASE();
    args->list->position = run.list_end;
}

#endif
