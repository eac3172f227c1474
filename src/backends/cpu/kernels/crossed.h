/* See crossed_kernels.h. It takes 32 registers. */
#ifndef OM_BACKENDS_CPU_KERNELS_CROSSED_H
#define OM_BACKENDS_CPU_KERNELS_CROSSED_H

#include "backends/cpu/crossed_kernels.h"
#include "backends/cpu/kernels/gemm.h"

enum { CROSSED_VECTORS = TILE_VECTORS / 2, CROSSED_COLUMNS = PANEL / 2 };

INLINE vec across_sum(vec x) {
    UNROLL for (int bit = LANES / 2; bit > 0; bit /= 2) {
        x += vec_swap(x, bit);
    }
    return x;
}

INLINE vec across_peak(vec x) {
    UNROLL for (int bit = LANES / 2; bit > 0; bit /= 2) {
        x = vec_raise(x, vec_swap(x, bit));
    }
    return x;
}

/* The power of two nearest to a magnitude, as long as that has an inverse; or 0. */
INLINE vec power_near(vec size) {
    const int32_t exponent = 0x7f800000;
    return (vec)((vec_int)capped(size * vec_splat(1.4142F), 0x1p126F) & exponent);
}

/* Of 0 it is finite, so the zeros that it scales stay zeros. */
INLINE vec inverse_of_power(vec power) {
    return (vec)(0x7f000000 - (vec_int)power);
}

static void prepare_crossed_rows(const om_crossed_rows *given) {
    om_crossed_rows args = *given;
    const int64_t rows_ahead = 4;
    uintptr_t ahead = (uintptr_t)(rows_ahead * args.a_stride / OM_LINE_FLOATS);
    for (int64_t row = 0; row < args.rows; row++) {
        const float *from = args.a + row * args.a_stride;
        float *to = args.to + row * args.to_stride;
        vec peak = vec_splat(0);
        for (int64_t k = 0; k < args.depth; k += LANES) {
            vec x = vec_load(from + k) * vec_load(args.levels + k);
            prefetch_lines_on(from + k, ahead);
            vec_store(to + k, x);
            peak = vec_raise(peak, vec_abs(x));
        }
        to[args.depth + 1] = power_near(across_peak(peak))[0];
    }
    for (int64_t row = 0; row < args.rows; row++) {
        float *to = args.to + row * args.to_stride;
        vec inverse = inverse_of_power(vec_splat(to[args.depth + 1]));
        vec twice = vec_splat(0);
        for (int64_t k = 0; k < args.depth; k += LANES) {
            vec x = vec_load(to + k) * inverse;
            vec_store(to + k, x);
            twice = vec_fma(x, vec_swap(x, 1), twice);
        }
        to[args.depth] = across_sum(twice)[0] * -0.5F;
    }
}

/* A level is a row's sum of its shares of the columns, so no column counts for more than another,
 * and one that is not finite spoils no other. Returns whether the weights are dense, apart from
 * whole rows and columns of zeros. */
static bool find_levels(const om_crossed_weights *args) {
    const float least_density = 0.9F;
    vec inverses[OM_CROSSED_PANELS][TILE_VECTORS];
    vec_int live_columns = {0}; /* A comparison that holds is -1. */
    vec_int live_weights = {0};
    int live_rows = 0;
    for (int64_t p = 0; p < args->panels; p++) {
        vec peaks[TILE_VECTORS] = {0};
        for (int64_t k = 0; k < args->depth; k++) {
            UNROLL for (int64_t v = 0; v < TILE_VECTORS; v++) {
                const float *at = args->b + p * args->b_step + k * PANEL + v * LANES;
                peaks[v] = vec_raise(peaks[v], vec_abs(vec_load(at)));
            }
        }
        UNROLL for (int64_t v = 0; v < TILE_VECTORS; v++) {
            inverses[p][v] = inverse_of_power(power_near(peaks[v]));
            live_columns -= peaks[v] > 0;
        }
    }
    for (int64_t k = 0; k < args->depth; k++) {
        vec shares[TILE_VECTORS] = {0};
        for (int64_t p = 0; p < args->panels; p++) {
            UNROLL for (int64_t v = 0; v < TILE_VECTORS; v++) {
                vec size = vec_abs(vec_load(args->b + p * args->b_step + k * PANEL + v * LANES));
                live_weights -= size > 0;
                shares[v] += vec_lower(vec_splat(2), size * inverses[p][v]);
            }
        }
        UNROLL for (int64_t v = 1; v < TILE_VECTORS; v++) {
            shares[0] += shares[v];
        }
        float level = power_near(across_sum(shares[0]) * vec_splat(1.0F / PANEL))[0];
        args->levels[k] = k % 2 && __builtin_parityll((uint64_t)k) ? -level : level;
        live_rows += level != 0;
    }
    return across_sum(__builtin_convertvector(live_weights, vec))[0] >=
           least_density * (float)live_rows *
               across_sum(__builtin_convertvector(live_columns, vec))[0];
}

INLINE vec inverse_of_level(float level) {
    return with_sign_of(vec_splat(level), inverse_of_power(vec_abs(vec_splat(level))));
}

static void cross_panel(float *b, int64_t depth, const float *levels, float *notes) {
    vec peaks[CROSSED_VECTORS] = {0};
    for (int64_t k = 0; k < depth; k++) {
        vec inverse = inverse_of_level(levels[k]);
        UNROLL for (int64_t v = 0; v < CROSSED_VECTORS; v++) {
            peaks[v] = vec_raise(peaks[v], vec_abs(vec_load(b + k * PANEL + v * LANES) * inverse));
        }
    }
    vec inverses[CROSSED_VECTORS];
    UNROLL for (int64_t v = 0; v < CROSSED_VECTORS; v++) {
        vec_store(notes + CROSSED_COLUMNS + v * LANES, power_near(peaks[v]));
        inverses[v] = inverse_of_power(power_near(peaks[v]));
    }
    vec sums[CROSSED_VECTORS] = {0};
    for (int64_t k = 0; k < depth; k += 2, b += 2 * (int64_t)PANEL) {
        vec by[] = {inverse_of_level(levels[k]), inverse_of_level(levels[k + 1])};
        UNROLL for (int64_t v = 0; v < TILE_VECTORS; v++) {
            vec first = vec_load(b + v * LANES) * by[0];
            vec second = vec_load(b + PANEL + v * LANES) * by[1];
            if (v < CROSSED_VECTORS) {
                first *= inverses[v];
                second *= inverses[v];
                sums[v] = vec_fma(first, second, sums[v]);
            }
            vec_store(b + v * LANES, first);
            vec_store(b + PANEL + v * LANES, second);
        }
    }
    UNROLL for (int64_t v = 0; v < CROSSED_VECTORS; v++) {
        vec_store(notes + v * LANES, -sums[v]);
    }
}

static void prepare_crossed_weights(const om_crossed_weights *args) {
    bool dense = find_levels(args);
    args->levels[0] = dense ? args->levels[0] : NAN;
    for (int64_t at = 0; at < args->panels * args->b_step; at += args->b_step) {
        if (dense) {
            cross_panel(args->b + at, args->depth, args->levels, args->notes + at);
        }
        for (int64_t k = 0; k < args->depth; k += LANES) {
            vec_store(args->levels + at + k, vec_load(args->levels + k));
        }
    }
}

INLINE void add_crossed_row(vec *sums, float a0, float a1, const vec *b0, const vec *b1,
                            bool subtracts) {
    UNROLL for (int v = CROSSED_VECTORS; v < TILE_VECTORS; v++) {
        sums[v] = vec_accumulate(sums[v], a0, b0[v]);
    }
    UNROLL for (int v = 0; v < CROSSED_VECTORS; v++) {
        sums[v] = vec_cross(sums[v], a0, a1, b0[v], b1[v], subtracts);
    }
    UNROLL for (int v = CROSSED_VECTORS; v < TILE_VECTORS; v++) {
        sums[v] = vec_accumulate(sums[v], a1, b1[v]);
    }
}

INLINE void add_crossed_pair(tile *t, int rows, const operands *at) {
    vec first[TILE_VECTORS];
    vec second[TILE_VECTORS];
    UNROLL for (int64_t v = 0; v < TILE_VECTORS; v++) {
        first[v] = vec_load(at->b + v * LANES);
        second[v] = vec_load(at->b + PANEL + v * LANES);
    }
    UNROLL for (int r = 0; r < rows; r++) {
        const float *a = at->a[r] + at->offset;
        add_crossed_row(t->sum[r], a[0], a[1], first, second, false);
    }
}

INLINE void crossed_tile(int rows, const om_gemm *args, int64_t row, walks *ahead) {
    prefetch_tile(rows, args, row);
    operands at = operands_of(rows, args, row);
    tile t;
    FOR_TILE(rows, r, v) {
        t.sum[r][v] = vec_splat(0);
        if (v < CROSSED_VECTORS) {
            t.sum[r][v] = vec_splat(at.a[r][0]) + vec_load(args->notes + v * LANES);
        }
    }
    do {
        if (at.offset < ahead->weights_until) {
            fetch_lines(&ahead->weights, WEIGHT_FETCHES);
        }
        fetch_span(&ahead->other);
        do {
            add_crossed_pair(&t, rows, &at);
            advance(&at, rows, 2);
        } while (at.offset & (DEPTH_UNROLL - 1));
    } while (at.offset);
    FOR_TILE(rows, r, v) {
        t.sum[r][v] *= vec_splat(at.a[r][1]);
        if (v < CROSSED_VECTORS) {
            t.sum[r][v] *= vec_load(args->notes + CROSSED_COLUMNS + v * LANES);
        }
    }
    finish_tile(&t, rows, args, row);
}

DEFINE_TILES(crossed, 1)
DEFINE_TILES(crossed, 2)
DEFINE_TILES(crossed, 3)
DEFINE_TILES(crossed, 4)
DEFINE_TILES(crossed, 5)

static void crossed_gemm(const om_gemm *args) {
    static tiles_fn *const tiles_of[] = {
        NULL, crossed_tiles_1, crossed_tiles_2, crossed_tiles_3, crossed_tiles_4, crossed_tiles_5};
    multiply_panels(args, tiles_of, OM_CROSSED_TILE_ROWS);
}

#endif
