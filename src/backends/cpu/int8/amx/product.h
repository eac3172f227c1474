/* The product of bytes on AMX, behind AVX-512's vector.h. While two tiles of rows are multiplied by
 * a panel, the vector units finish the two before them. */
#ifndef OM_BACKENDS_CPU_INT8_AMX_PRODUCT_H
#define OM_BACKENDS_CPU_INT8_AMX_PRODUCT_H

#include "backends/cpu/amx.h"
#include "backends/cpu/int8/kernels/finish.h"
#include "core/memory.h"

enum { HALF_PANEL = PANEL / 2, SUM_BYTES = 4 * PANEL };

/* A plain panel is whole, and has no swish and no clamp. A narrow one is half of one, and a
 * wild one is not tame. */
typedef enum ending { PLAIN, PLAIN_SUM, WIDE, NARROW, WILD } ending;

/* The sums that wait, and copies of what they need, which the stores cannot alias. */
typedef struct unfinished {
    const int32_t *sums; /* [2 * AMX_ROWS, PANEL] */
    uint32_t wanted;     /* Of those rows. */
    int64_t at, column, columns;
    om_qconv_target target;
    fvec scale[TILE_VECTORS], offset[TILE_VECTORS];
} unfinished;

static __attribute__((noinline)) void finish_wild(const om_qconv_target *target, int64_t at,
                                                  const int32_t *sums, int64_t columns) {
    fvec floats[TILE_VECTORS];
    for (int64_t v = 0; v * LANES < columns; v++) {
        floats[v] = ivec_to_floats(ivec_load(sums + v * LANES));
    }
    finish_slowly(target, at / target->stride, at % target->stride, floats, 1, TILE_VECTORS,
                  columns);
}

INLINE void finish_row(ending kind, const unfinished *work, const int32_t *sums) {
    const om_qconv_target *target = &work->target;
    bool plain = kind <= PLAIN_SUM;
    int vectors = kind == NARROW ? TILE_VECTORS / 2 : TILE_VECTORS;
    uint64_t mask = plain || work->columns == PANEL ? UINT64_MAX : first_bytes(work->columns);
    ivec rounded[TILE_VECTORS];
    UNROLL for (int64_t v = 0; v < vectors; v++) {
        fvec t = ivec_to_floats(ivec_load(sums + v * LANES)) * work->scale[v] + work->offset[v];
        if (kind == PLAIN_SUM) {
            t = with_residual(target, t, ivec_load_bytes(target->residual + work->at + v * LANES));
        } else if (!plain && target->residual) {
            const uint8_t *from = target->residual + work->at + om_min(v * LANES, work->columns);
            t = with_residual(target, t, ivec_load_masked_bytes(from, mask >> v * LANES));
        }
        rounded[v] = ivec_round(!plain && target->finish.swish_scale != 0 ? swished(target, t) : t);
    }
    bvec bytes = ivec_pack(rounded[0], rounded[1], rounded[vectors - 2], rounded[vectors - 1]);
    if (plain) {
        bvec_store(target->bytes + work->at, bytes);
    } else {
        _mm512_mask_storeu_epi8(target->bytes + work->at, mask, (__m512i)clamped(target, bytes));
    }
}

INLINE void finish_rows(ending kind, const om_qtiles *args, unfinished *work, int64_t count) {
    OPAQUE(count); /* Or the loop is unrolled, at every call. */
    for (; count > 0 && work->wanted; count--, work->at += work->target.stride) {
        const int32_t *sums = work->sums + (int64_t)__builtin_ctz(work->wanted) * PANEL;
        work->wanted &= work->wanted - 1;
        if (kind == WILD) {
            finish_wild(&args->target, work->at, sums, work->columns);
        } else {
            finish_row(kind, work, sums);
        }
    }
}

typedef struct tile_run {
    unfinished last;
    int64_t rows_per_step;
    uintptr_t ahead;
    int64_t lines_per_step;
} tile_run;

/* A tile's load or store keeps the processor's front end busy, so the vector units work meanwhile
 * only on what was issued just before it. */
enum { ROWS_BETWEEN = 2 };

INLINE void multiply_half(ending kind, const om_qtiles *args, const om_qtile *pair, const int8_t *b,
                          const int32_t *start, int32_t *sums, tile_run *run) {
    const uint8_t *upper = args->a + pair[0].offset;
    const uint8_t *lower = args->a + pair[1].offset;
    int64_t tile_bytes = args->step_words * AMX_BYTES;
    AMX_LOAD(0, start, 0);
    AMX_LOAD(1, start + LANES, 0);
    finish_rows(kind, args, &run->last, ROWS_BETWEEN);
    AMX_LOAD(2, start, 0);
    AMX_LOAD(3, start + LANES, 0);
    finish_rows(kind, args, &run->last, ROWS_BETWEEN);
    for (int64_t step = 0; step < args->steps; step++, b += 2 * tile_bytes) {
        int64_t offset = args->offsets[step];
        AMX_MULTIPLY(tdpbusd, upper + offset, lower + offset, args->a_stride, AMX_STREAM, b,
                     b + tile_bytes, AMX_BYTES);
        for (int64_t i = run->lines_per_step; i > 0; i--, run->ahead += OM_CACHE_LINE) {
            __builtin_prefetch((const void *)run->ahead, 0, 2); // NOLINT(performance-no-int-to-ptr)
        }
        finish_rows(kind, args, &run->last, run->rows_per_step);
    }
    AMX_STORE(0, sums, SUM_BYTES);
    finish_rows(kind, args, &run->last, ROWS_BETWEEN);
    AMX_STORE(1, sums + LANES, SUM_BYTES);
    finish_rows(kind, args, &run->last, ROWS_BETWEEN);
    AMX_STORE(2, sums + (int64_t)AMX_ROWS * PANEL, SUM_BYTES);
    finish_rows(kind, args, &run->last, ROWS_BETWEEN);
    AMX_STORE(3, sums + (int64_t)AMX_ROWS * PANEL + LANES, SUM_BYTES);
    finish_rows(kind, args, &run->last, ROWS_BETWEEN);
}

INLINE void multiply_panels(ending kind, const om_qtiles *args, int64_t first_column,
                            int64_t end_column) {
    _Alignas(OM_CACHE_LINE) int32_t sums[2][2 * AMX_ROWS * PANEL];
    int64_t half_bytes = 2 * args->steps * args->step_words * AMX_BYTES;
    int64_t halves = kind == NARROW ? 1 : 2;
    int64_t lines_per_step = args->next_b ? om_ceil_div(4 * args->step_words, args->pass) : 0;
    int64_t in_steps =
        (int64_t)2 * AMX_ROWS / halves - (int64_t)(args->steps < 4 ? 6 : 2) * ROWS_BETWEEN;
    tile_run run = {.last.target = args->target,
                    .rows_per_step = om_ceil_div(in_steps, args->steps)};
    for (int64_t first = 0; first < args->count; first += args->pass) {
        int64_t end = om_min(args->count, first + args->pass);
        run.lines_per_step = first ? 0 : lines_per_step;
        for (int64_t column = first_column; column < end_column; column += PANEL) {
            const int8_t *b = args->b + column / HALF_PANEL * half_bytes;
            bool is_last = column + PANEL >= args->columns;
            run.ahead = (uintptr_t)(is_last ? args->next_b : b + 2 * half_bytes);
            for (const om_qtile *pair = args->tiles + first; pair < args->tiles + end; pair += 2) {
                int32_t *to = sums[run.last.sums == sums[0]];
                for (int64_t half = 0; half < halves; half++) {
                    multiply_half(kind, args, pair, b + half * half_bytes,
                                  args->target.start + column + half * HALF_PANEL,
                                  to + half * HALF_PANEL, &run);
                }
                unfinished *last = &run.last;
                last->sums = to;
                last->wanted = pair[0].wanted | pair[1].wanted << AMX_ROWS;
                last->at = pair->first_row * last->target.stride + column;
                last->columns = om_min(PANEL, args->columns - column);
                UNROLL for (int64_t v = 0; v < TILE_VECTORS; v++) {
                    last->scale[v] = fvec_load(last->target.scale + column + v * LANES);
                    last->offset[v] = fvec_load(last->target.offset + column + v * LANES);
                }
            }
        }
    }
    finish_rows(kind, args, &run.last, (int64_t)2 * AMX_ROWS);
}

static void tile_product(const om_qtiles *args) {
    const om_qconv_target *target = &args->target;
    const om_qconv_finish *steps = &target->finish;
    bool plain = steps->swish_scale == 0 && steps->low == 0 && steps->high == UINT8_MAX;
    int64_t whole = plain && target->tame ? args->columns / PANEL * PANEL : 0;
    int64_t wide = om_ceil_div(args->columns + HALF_PANEL, PANEL) * PANEL - PANEL;
    amx_configure(args->height, args->step_words);
    if (whole && target->residual) {
        multiply_panels(PLAIN_SUM, args, 0, whole);
    } else if (whole) {
        multiply_panels(PLAIN, args, 0, whole);
    }
    if (!target->tame) {
        multiply_panels(WILD, args, 0, args->columns);
    } else {
        if (whole < wide) {
            multiply_panels(WIDE, args, whole, wide);
        }
        if (wide < args->columns) {
            multiply_panels(NARROW, args, wide, args->columns);
        }
    }
    AMX_RELEASE();
}

#endif
