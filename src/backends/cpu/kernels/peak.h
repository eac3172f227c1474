/* Multiply-adds and nothing else, to measure the arithmetic peak. */
#ifndef OM_BACKENDS_CPU_KERNELS_PEAK_H
#define OM_BACKENDS_CPU_KERNELS_PEAK_H

#include "backends/cpu/kernels/gemm.h"

static float multiply_adds(int64_t rounds, float factor) {
    tile t;
    FOR_TILE(OM_TILE_ROWS, r, v) {
        t.sum[r][v] = vec_splat(factor * (float)(r * TILE_VECTORS + v));
    }
    for (int64_t round = 0; round < rounds; round++) {
        FOR_TILE(OM_TILE_ROWS, r, v) {
            t.sum[r][v] = vec_fma(t.sum[r][v], vec_splat(factor), vec_splat(factor));
        }
    }
    vec total = vec_splat(0);
    FOR_TILE(OM_TILE_ROWS, r, v) {
        total += t.sum[r][v];
    }
    return total[0];
}

#endif
