/* om_transpose_rows by squares as wide as a cache line, so that rows whose lines fall in one set of
 * the cache are each read once. It takes vec_zip, which alternates the lanes of two halves. */
#ifndef OM_BACKENDS_CPU_KERNELS_TRANSPOSE_H
#define OM_BACKENDS_CPU_KERNELS_TRANSPOSE_H

#include "backends/cpu/kernels/common.h"

INLINE void turn_square(vec *x) {
    UNROLL for (int round = 1; round < LANES; round *= 2) {
        vec zipped[LANES];
        UNROLL for (int i = 0; i < LANES; i++) {
            zipped[i] = vec_zip(x[i / 2], x[i / 2 + LANES / 2], i % 2);
        }
        UNROLL for (int i = 0; i < LANES; i++) {
            x[i] = zipped[i];
        }
    }
}

static void transpose_rows(float *to, int64_t to_stride, const float *from, int64_t from_stride,
                           int64_t rows, int64_t length) {
    for (int64_t first = 0; first < length; first += LANES) {
        int across = (int)om_min(LANES, length - first);
        for (int64_t row = 0; row < rows; row += LANES) {
            int down = (int)om_min(LANES, rows - row);
            vec x[LANES];
            const float *source = from + first * from_stride + row;
            UNROLL for (int i = 0; i < LANES; i++) {
                source += i && i < across ? from_stride : 0;
                OPAQUE(source);
                x[i] = vec_load_first(source, down);
            }
            turn_square(x);
            float *target = to + row * to_stride + first;
            UNROLL for (int i = 0; i < LANES; i++) {
                if (i < down) {
                    target += i ? to_stride : 0;
                    OPAQUE(target);
                    vec_store_first(target, x[i], across);
                }
            }
        }
    }
}

#endif
