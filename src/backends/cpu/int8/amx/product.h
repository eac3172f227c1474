/* The product of bytes on AMX, behind AVX-512's vector.h. While two tiles of rows are multiplied by
 * a panel, the vector units finish the two before them. */
#ifndef OM_BACKENDS_CPU_INT8_AMX_PRODUCT_H
#define OM_BACKENDS_CPU_INT8_AMX_PRODUCT_H

#include "backends/cpu/amx.h"
#include "backends/cpu/int8/kernels/finish.h"
#include "core/memory.h"

enum { HALF_PANEL = PANEL / 2, SUM_BYTES = 4 * PANEL };

typedef struct unfinished {
    const int32_t *sums; /* [2 * AMX_ROWS, PANEL] */
    uint32_t wanted;     /* Of those rows. */
    int64_t row, column, columns;
} unfinished;

INLINE void finish_row(const om_qconv_target *target, const unfinished *work, const int32_t *sums,
                       int vectors) {
    int64_t at = work->row * target->stride + work->column;
    uint64_t mask = work->columns < PANEL ? first_bytes(work->columns) : UINT64_MAX;
    fvec t[TILE_VECTORS];
    UNROLL for (int64_t v = 0; v < vectors; v++) {
        t[v] =
            scaled(target, ivec_to_floats(ivec_load(sums + v * LANES)), work->column + v * LANES);
    }
    if (target->residual && work->columns == PANEL) {
        UNROLL for (int64_t v = 0; v < vectors; v++) {
            t[v] = with_residual(target, t[v], ivec_load_bytes(target->residual + at + v * LANES));
        }
    } else if (target->residual) {
        UNROLL for (int64_t v = 0; v < vectors; v++) {
            const uint8_t *from = target->residual + at + om_min(v * LANES, work->columns);
            t[v] = with_residual(target, t[v], ivec_load_masked_bytes(from, mask >> v * LANES));
        }
    }
    if (target->finish.swish_scale != 0) {
        UNROLL for (int v = 0; v < vectors; v++) {
            t[v] = swished(target, t[v]);
        }
    }
    bvec bytes = ivec_pack(ivec_round(t[0]), ivec_round(t[1]), ivec_round(t[vectors - 2]),
                           ivec_round(t[vectors - 1]));
    _mm512_mask_storeu_epi8(target->bytes + at, mask, (__m512i)clamped(target, bytes));
}

static __attribute__((noinline)) void finish_wild_row(const om_qconv_target *target, int64_t row,
                                                      int64_t column, const int32_t *sums,
                                                      int64_t columns) {
    fvec floats[TILE_VECTORS];
    for (int64_t v = 0; v * LANES < columns; v++) {
        floats[v] = ivec_to_floats(ivec_load(sums + v * LANES));
    }
    finish_slowly(target, row, column, floats, 1, TILE_VECTORS, columns);
}

/* own is a copy of the target, which the stores cannot alias. */
INLINE void finish_rows(const om_qtiles *args, const om_qconv_target *own, unfinished *work,
                        int64_t count) {
    for (; count > 0 && work->wanted; count--, work->row++) {
        const int32_t *sums = work->sums + (int64_t)__builtin_ctz(work->wanted) * PANEL;
        work->wanted &= work->wanted - 1;
        if (__builtin_expect(!own->tame, 0)) {
            finish_wild_row(&args->target, work->row, work->column, sums, work->columns);
        } else if (work->columns > HALF_PANEL) {
            finish_row(own, work, sums, TILE_VECTORS);
        } else {
            finish_row(own, work, sums, TILE_VECTORS / 2);
        }
    }
}

typedef struct tile_run {
    om_qconv_target target;
    unfinished last;
    int64_t rows_per_step;
    uintptr_t ahead;
    int64_t lines_per_step;
} tile_run;

INLINE void multiply_half(const om_qtiles *args, const om_qtile *pair, const int8_t *b,
                          tile_run *run) {
    const uint8_t *upper = args->a + pair[0].offset;
    const uint8_t *lower = args->a + pair[1].offset;
    int64_t tile_bytes = args->step_words * AMX_BYTES;
    for (int64_t step = 0; step < args->steps; step++, b += 2 * tile_bytes) {
        int64_t offset = args->offsets[step];
        AMX_MULTIPLY(tdpbusd, upper + offset, lower + offset, args->a_stride, AMX_STREAM, b,
                     b + tile_bytes, AMX_BYTES);
        for (int64_t i = 0; i < run->lines_per_step; i++, run->ahead += OM_CACHE_LINE) {
            __builtin_prefetch((const void *)run->ahead, 0, 2); // NOLINT(performance-no-int-to-ptr)
        }
        finish_rows(args, &run->target, &run->last, run->rows_per_step);
    }
}

static void tile_product(const om_qtiles *args) {
    _Alignas(OM_CACHE_LINE) int32_t sums[2][2 * AMX_ROWS * PANEL];
    int64_t half_bytes = 2 * args->steps * args->step_words * AMX_BYTES;
    tile_run run = {.target = args->target};
    amx_configure(args->height, args->step_words);
    for (int64_t first = 0; first < args->count; first += args->pass) {
        int64_t end = om_min(args->count, first + args->pass);
        for (int64_t column = 0; column < args->columns; column += PANEL) {
            int64_t columns = om_min(PANEL, args->columns - column);
            int64_t halves = columns > HALF_PANEL ? 2 : 1;
            const int8_t *b = args->b + column / HALF_PANEL * half_bytes;
            bool is_last = column + PANEL >= args->columns;
            run.ahead = (uintptr_t)(is_last ? args->next_b : b + 2 * half_bytes);
            run.lines_per_step =
                args->next_b && !first ? om_ceil_div(4 * args->step_words, end - first) : 0;
            run.rows_per_step = om_ceil_div(2 * args->height, halves * args->steps);
            for (const om_qtile *pair = args->tiles + first; pair < args->tiles + end; pair += 2) {
                int32_t *to = sums[run.last.sums == sums[0]];
                for (int64_t half = 0; half < halves; half++) {
                    const int32_t *start = run.target.start + column + half * HALF_PANEL;
                    int32_t *upper = to + half * HALF_PANEL;
                    amx_load_sums(start, start, 0);
                    multiply_half(args, pair, b + half * half_bytes, &run);
                    amx_store_sums(upper, upper + (int64_t)AMX_ROWS * PANEL, SUM_BYTES);
                }
                run.last = (unfinished){to, pair[0].wanted | pair[1].wanted << AMX_ROWS,
                                        pair->first_row, column, columns};
            }
        }
    }
    AMX_RELEASE();
    finish_rows(args, &run.target, &run.last, INT64_MAX);
}

#endif
