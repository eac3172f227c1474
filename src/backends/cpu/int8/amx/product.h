/* The product of bytes on AMX, behind AVX-512's vector.h. While two tiles of rows are multiplied by
 * a panel, the vector units finish the two before them. */
#ifndef OM_BACKENDS_CPU_INT8_AMX_PRODUCT_H
#define OM_BACKENDS_CPU_INT8_AMX_PRODUCT_H

#include "backends/cpu/amx.h"
#include "backends/cpu/int8/kernels/finish.h"
#include "core/memory.h"

enum { HALF_PANEL = PANEL / 2, SUM_BYTES = 4 * PANEL };

typedef struct unfinished unfinished;
typedef void finish_fn(const om_qconv_target *target, unfinished *work, int64_t count);

struct unfinished {
    const int32_t *sums; /* [2 * AMX_ROWS, PANEL] */
    uint32_t wanted;     /* Of those rows. */
    int64_t row, column, columns;
    finish_fn *finish; /* Takes up to count rows. */
};

INLINE const int32_t *take_row(const int32_t *sums, uint32_t *wanted) {
    sums += (int64_t)__builtin_ctz(*wanted) * PANEL;
    *wanted &= *wanted - 1;
    return sums;
}

/* A plain target has no swish and no clamp. */
INLINE void finish_rows(const om_qconv_target *given, unfinished *work, int64_t count, int vectors,
                        bool whole, bool residual, bool plain) {
    const om_qconv_target target = *given; /* Copies, which the stores cannot alias. */
    const int32_t *all_sums = work->sums;
    uint32_t wanted = work->wanted;
    int64_t columns = work->columns;
    uint64_t mask = whole || columns == PANEL ? UINT64_MAX : first_bytes(columns);
    fvec scale[TILE_VECTORS];
    fvec offset[TILE_VECTORS];
    UNROLL for (int64_t v = 0; v < vectors; v++) {
        scale[v] = fvec_load(target.scale + work->column + v * LANES);
        offset[v] = fvec_load(target.offset + work->column + v * LANES);
    }
    int64_t at = work->row * target.stride + work->column;
    work->row += count;
    for (; count > 0 && wanted; count--, at += target.stride) {
        const int32_t *sums = take_row(all_sums, &wanted);
        ivec rounded[TILE_VECTORS];
        UNROLL for (int64_t v = 0; v < vectors; v++) {
            fvec t = ivec_to_floats(ivec_load(sums + v * LANES)) * scale[v] + offset[v];
            if (residual) {
                const uint8_t *from =
                    target.residual + at + (whole ? v * LANES : om_min(v * LANES, columns));
                t = with_residual(&target, t,
                                  whole ? ivec_load_bytes(from)
                                        : ivec_load_masked_bytes(from, mask >> v * LANES));
            }
            rounded[v] =
                ivec_round(!plain && target.finish.swish_scale != 0 ? swished(&target, t) : t);
        }
        bvec bytes = ivec_pack(rounded[0], rounded[1], rounded[vectors - 2], rounded[vectors - 1]);
        bytes = plain ? bytes : clamped(&target, bytes);
        if (whole) {
            bvec_store(target.bytes + at, bytes);
        } else {
            _mm512_mask_storeu_epi8(target.bytes + at, mask, (__m512i)bytes);
        }
    }
    work->wanted = wanted;
}

#define DEFINE_FINISH(name, ...)                                                                   \
    static void name(const om_qconv_target *target, unfinished *work, int64_t count) {             \
        finish_rows(target, work, count, __VA_ARGS__);                                             \
    }
DEFINE_FINISH(finish_plain, TILE_VECTORS, true, false, true)
DEFINE_FINISH(finish_plain_sum, TILE_VECTORS, true, true, true)
DEFINE_FINISH(finish_wide, TILE_VECTORS, false, target->residual != NULL, false)
DEFINE_FINISH(finish_narrow, TILE_VECTORS / 2, false, target->residual != NULL, false)

static void finish_wild(const om_qconv_target *target, unfinished *work, int64_t count) {
    for (; count > 0 && work->wanted; count--, work->row++) {
        const int32_t *sums = take_row(work->sums, &work->wanted);
        fvec floats[TILE_VECTORS];
        for (int64_t v = 0; v * LANES < work->columns; v++) {
            floats[v] = ivec_to_floats(ivec_load(sums + v * LANES));
        }
        finish_slowly(target, work->row, work->column, floats, 1, TILE_VECTORS, work->columns);
    }
}

INLINE finish_fn *finish_for(const om_qconv_target *target, int64_t columns) {
    const om_qconv_finish *steps = &target->finish;
    bool plain = steps->swish_scale == 0 && steps->low == 0 && steps->high == UINT8_MAX;
    return !target->tame               ? finish_wild
           : columns <= HALF_PANEL     ? finish_narrow
           : columns < PANEL || !plain ? finish_wide
           : target->residual          ? finish_plain_sum
                                       : finish_plain;
}

typedef struct tile_run {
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
        uintptr_t ahead = run->ahead;
        for (int64_t i = run->lines_per_step; i > 0; i--, ahead += OM_CACHE_LINE) {
            __builtin_prefetch((const void *)ahead, 0, 2); // NOLINT(performance-no-int-to-ptr)
        }
        run->ahead = ahead;
        if (run->last.wanted) {
            run->last.finish(&args->target, &run->last, run->rows_per_step);
        }
    }
}

static void tile_product(const om_qtiles *args) {
    _Alignas(OM_CACHE_LINE) int32_t sums[2][2 * AMX_ROWS * PANEL];
    int64_t half_bytes = 2 * args->steps * args->step_words * AMX_BYTES;
    int64_t rows_per_step = om_ceil_div(args->height, args->steps);
    int64_t lines_per_step = args->next_b ? om_ceil_div(4 * args->step_words, args->pass) : 0;
    tile_run run = {0};
    amx_configure(args->height, args->step_words);
    for (int64_t first = 0; first < args->count; first += args->pass) {
        int64_t end = om_min(args->count, first + args->pass);
        for (int64_t column = 0; column < args->columns; column += PANEL) {
            int64_t columns = om_min(PANEL, args->columns - column);
            int64_t halves = columns > HALF_PANEL ? 2 : 1;
            const int8_t *b = args->b + column / HALF_PANEL * half_bytes;
            bool is_last = column + PANEL >= args->columns;
            run.ahead = (uintptr_t)(is_last ? args->next_b : b + 2 * half_bytes);
            run.lines_per_step = first ? 0 : lines_per_step;
            run.rows_per_step = halves == 2 ? rows_per_step : 2 * rows_per_step;
            finish_fn *finisher = finish_for(&args->target, columns);
            for (const om_qtile *pair = args->tiles + first; pair < args->tiles + end; pair += 2) {
                int32_t *to = sums[run.last.sums == sums[0]];
                for (int64_t half = 0; half < halves; half++) {
                    const int32_t *start = args->target.start + column + half * HALF_PANEL;
                    int32_t *upper = to + half * HALF_PANEL;
                    amx_load_sums(start, start, 0);
                    multiply_half(args, pair, b + half * half_bytes, &run);
                    amx_store_sums(upper, upper + (int64_t)AMX_ROWS * PANEL, SUM_BYTES);
                }
                run.last = (unfinished){to,
                                        pair[0].wanted | pair[1].wanted << AMX_ROWS,
                                        pair->first_row,
                                        column,
                                        columns,
                                        finisher};
            }
        }
    }
    AMX_RELEASE();
    if (run.last.wanted) {
        run.last.finish(&args->target, &run.last, (int64_t)2 * AMX_ROWS);
    }
}

#endif
