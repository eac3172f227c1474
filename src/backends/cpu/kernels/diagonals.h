/* See om_diagonal_product. */
#ifndef OM_BACKENDS_CPU_KERNELS_DIAGONALS_H
#define OM_BACKENDS_CPU_KERNELS_DIAGONALS_H

#include "backends/cpu/kernels/gemm.h"

/* Each of a pixel's sums gathers one diagonal of a round, and is swapped to line up with the next
 * round's. So no lane is broadcast, and none multiplies a zero. */
INLINE void diagonal_tile(const om_diagonal_product *args, const float *const *pixels,
                          om_walk *ahead, vec *totals) {
    vec sums[OM_TILE_ROWS][TILE_VECTORS];
    FOR_TILE(OM_TILE_ROWS, r, v) {
        sums[r][v] = vec_splat(0);
    }
    for (int64_t round = args->rounds - 1;; round--) {
        const float *b = args->weights + round * args->steps * PANEL;
        for (int64_t step = 0; step < args->steps; step++, b += PANEL) {
            fetch(ahead);
            vec weights[TILE_VECTORS];
            UNROLL for (int64_t v = 0; v < TILE_VECTORS; v++) {
                weights[v] = vec_load(b + v * LANES);
            }
            UNROLL for (int r = 0; r < OM_TILE_ROWS; r++) {
                vec x = vec_load(pixels[r] + args->offsets[step]);
                UNROLL for (int v = 0; v < TILE_VECTORS; v++) {
                    sums[r][v] = vec_accumulate_lanes(sums[r][v], x, weights[v]);
                }
            }
        }
        if (!round || LANES == TILE_VECTORS) {
            break;
        }
        /* Written so that it is a constant where there can be only two rounds. */
        int bits = (int)((round ^ (round - 1)) | 1) * TILE_VECTORS & (LANES - 1);
        FOR_TILE(OM_TILE_ROWS, r, v) {
            sums[r][v] = vec_swap(sums[r][v], bits);
        }
    }
    UNROLL for (int r = 0; r < OM_TILE_ROWS; r++) {
        totals[r] = sums[r][0];
        UNROLL for (int v = 1; v < TILE_VECTORS; v++) {
            totals[r] += vec_swap(sums[r][v], v);
        }
    }
}

static void diagonal_product(const om_diagonal_product *given) {
    const om_diagonal_product args = *given; /* A copy, which the stores cannot alias. */
    om_walk ahead = args.next;
    const float *pixel = args.input;
    int64_t left = args.columns;
    for (int64_t row = 0; row < args.rows; row += OM_TILE_ROWS) {
        const float *pixels[OM_TILE_ROWS];
        UNROLL for (int r = 0; r < OM_TILE_ROWS; r++) {
            pixels[r] = pixel;
            if (row + r + 1 < args.rows) {
                pixel += --left ? args.pixel_step : args.line_step;
                left = left ? left : args.columns;
            }
        }
        vec totals[OM_TILE_ROWS];
        diagonal_tile(&args, pixels, &ahead, totals);
        int64_t stored = om_min(OM_TILE_ROWS, args.rows - row);
        /* Unrolled, the stores would be most of the code. */
        _Pragma("GCC unroll 1") for (int64_t r = 0; r < stored; r++) {
            finish(&args.target, (row + r) * args.target.stride, 0, totals[r], args.channels);
        }
    }
    smooth_target(&args.target, args.rows, args.channels);
}

#endif
