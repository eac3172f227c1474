/* The crossed product whose depth is pixels. It has no levels: every second pair subtracts,
 *
 *   a0 b0 + a1 b1 = (a0 - b1) (b0 - a1) + a0 a1 + b0 b1,
 *
 * which keeps the sums small where an operand is all positive. Odd pixels come first, uncrossed. */
#ifndef OM_BACKENDS_CPU_KERNELS_CROSSED_OUTER_H
#define OM_BACKENDS_CPU_KERNELS_CROSSED_OUTER_H

#include "backends/cpu/kernels/crossed.h"
#include "backends/cpu/kernels/outer.h"

enum { ROUND = OM_OUTER_FETCH_DEPTH, OUTER_ROWS = OM_BAND / OM_CROSSED_BAND_TILES };
_Static_assert(ROUND == 4 && (int)LANES == (int)OM_BAND, "two pairs of vectors are a round");

static vec scale_of_band(const float *band, int64_t depth) {
    const float *rounds = band + depth % ROUND * LANES;
    vec peaks[ROUND] = {0};
    for (const float *at = band; at < rounds; at += LANES) {
        peaks[0] = vec_raise(peaks[0], vec_abs(vec_load(at)));
    }
    for (const float *at = rounds; at < band + depth * LANES; at += ROUND * (int64_t)LANES) {
        UNROLL for (int64_t k = 0; k < ROUND; k++) {
            peaks[k] = vec_raise(peaks[k], vec_abs(vec_load(at + k * LANES)));
        }
    }
    return power_near(vec_raise(vec_raise(peaks[0], peaks[1]), vec_raise(peaks[2], peaks[3])));
}

/* By the cosine between the magnitudes of each lane of a and the same lane of b. */
static bool bands_overlap(const float *a, const float *b, int64_t depth, int64_t lanes) {
    const float least_cosine = 0.125F;
    vec inverses[] = {inverse_of_power(scale_of_band(a, depth)),
                      inverse_of_power(scale_of_band(b, depth))};
    vec both = vec_splat(0);
    vec squares[2] = {0};
    for (int64_t at = 0; at < depth * LANES; at += LANES) {
        vec x = vec_load(a + at) * inverses[0];
        vec y = vec_load(b + at) * inverses[1];
        both += vec_abs(x * y);
        squares[0] += x * x;
        squares[1] += y * y;
    }
    float excess[LANES];
    vec_store(excess, both - vec_splat(least_cosine) * vec_sqrt(squares[0] * squares[1]));
    return across_sum(load_up_to(excess, lanes))[0] > 0;
}

static void prepare_crossed_band(float *band, int64_t depth) {
    float *rounds = band + depth % ROUND * LANES;
    float *end = band + depth * LANES;
    vec scale = scale_of_band(band, depth);
    vec inverse = inverse_of_power(scale);
    for (float *at = band; at < rounds; at += LANES) {
        vec_store(at, vec_load(at) * inverse);
    }
    vec sum = vec_splat(0);
    for (float *at = rounds; at < end; at += ROUND * (int64_t)LANES) {
        vec x[ROUND];
        UNROLL for (int64_t k = 0; k < ROUND; k++) {
            x[k] = vec_load(at + k * LANES) * inverse;
            vec_store(at + k * LANES, x[k]);
        }
        sum += vec_fma(x[2], x[3], -(x[0] * x[1]));
    }
    vec_store(end, sum);
    vec_store(end + LANES, scale);
}

INLINE void add_crossed_pixels(tile *t, const float *a, const float *const *b, int64_t k) {
    vec first[TILE_VECTORS];
    vec second[TILE_VECTORS];
    UNROLL for (int v = 0; v < TILE_VECTORS; v++) {
        first[v] = vec_load(b[v] + k * OM_BAND);
        second[v] = vec_load(b[v] + (k + 1) * OM_BAND);
    }
    UNROLL for (int r = 0; r < OUTER_ROWS; r++) {
        add_crossed_row(t->sum[r], a[k * OM_BAND + r], a[(k + 1) * OM_BAND + r], first, second,
                        k > 0);
    }
}

INLINE void crossed_outer_tile(const om_outer_products *args, const float *a, const float *panel,
                               float *sums, outer_walks *ahead) {
    prefetch_target(OUTER_ROWS, &(om_target){.data = sums, .stride = args->sum_stride}, 0);
    int64_t notes = args->depth * OM_BAND;
    const float *b[TILE_VECTORS];
    UNROLL for (int v = 0; v < TILE_VECTORS; v++) {
        b[v] = panel + v * args->band_stride;
    }
    tile t;
    FOR_TILE(OUTER_ROWS, r, v) {
        t.sum[r][v] = vec_splat(0);
        if (v < CROSSED_VECTORS) {
            t.sum[r][v] = vec_splat(a[notes + r]) + vec_load(b[v] + notes);
        }
    }
    for (int64_t odd = args->depth % ROUND; odd > 0; odd--) {
        add_pixel(&t, OUTER_ROWS, a, b, 0);
        advance_pixels(&a, b, 1);
    }
    while (b[0] != panel + notes) {
        fetch_span(&ahead->next);
        add_crossed_pixels(&t, a, b, 0);
        fetch_listed(&ahead->list);
        add_crossed_pixels(&t, a, b, 2);
        advance_pixels(&a, b, ROUND);
    }
    FOR_TILE(OUTER_ROWS, r, v) {
        if (v < CROSSED_VECTORS) {
            t.sum[r][v] *= vec_load(b[v] + OM_BAND);
        }
        t.sum[r][v] *= vec_splat(a[OM_BAND + r]);
    }
    if (args->adds) {
        add_rows(&t, OUTER_ROWS, sums, args->sum_stride);
    }
    store_rows(OM_ACTIVATION_NONE, &t, OUTER_ROWS, sums, args->sum_stride);
}

/* A panel stays in the first-level cache while the rows pass by. */
static void crossed_outer_products(const om_outer_products *given) {
    om_outer_products args = *given;
    outer_walks ahead = {args.next, *args.list};
    for (int64_t column = 0; column < args.columns; column += PANEL) {
        for (int64_t row = 0; row < args.rows; row += OUTER_ROWS) {
            crossed_outer_tile(&args, args.a + om_band_offset(row, args.band_stride),
                               args.b + om_band_offset(column, args.band_stride),
                               args.sums + row * args.sum_stride + column, &ahead);
        }
    }
    *args.list = ahead.list;
}

static const om_crossed_kernels crossed_kernels = {.prepare_weights = prepare_crossed_weights,
                                                   .prepare_rows = prepare_crossed_rows,
                                                   .gemm = crossed_gemm,
                                                   .bands_overlap = bands_overlap,
                                                   .prepare_band = prepare_crossed_band,
                                                   .outer_products = crossed_outer_products};

#endif
