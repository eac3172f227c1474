/* Packing the operands of the filter gradient's products. */
#ifndef OM_BACKENDS_CPU_KERNELS_BANDS_H
#define OM_BACKENDS_CPU_KERNELS_BANDS_H

#include "backends/cpu/kernels/functions.h"

static void pack_bands(float *to, int64_t band_stride, const float *from, int64_t from_stride,
                       int64_t rows, int64_t length) {
    for (int64_t r = 0; r < rows; r++) {
        const float *in = from + r * from_stride;
        float *out = to + r * OM_BAND;
        int64_t left = length;
        for (; left >= OM_BAND; left -= OM_BAND, in += OM_BAND, out += band_stride) {
            prefetch_lines_on(out, 2);
            UNROLL for (int i = 0; i < OM_BAND; i += LANES) {
                vec_store(out + i, vec_load(in + i));
            }
        }
        for (int64_t i = 0; i < left; i += LANES) {
            vec_store(out + i, load_up_to(in + i, left - i));
        }
    }
}

/* q holds the lower and upper half of an even row, and then those of an odd one. */
INLINE void store_strassen_sums(bool right, const vec *q, float *to, int64_t stride) {
    const vec left_sums[] = {q[0] + q[3], q[1] + q[3], q[0],       q[3],
                             q[0] + q[2], q[1] - q[0], q[2] - q[3]};
    const vec right_sums[] = {q[0] + q[3], q[0],        q[1] - q[3], q[2] - q[0],
                              q[3],        q[0] + q[1], q[2] + q[3]};
    UNROLL for (size_t m = 0; m < OM_COUNT(left_sums); m++) {
        vec_store(to + (int64_t)m * stride, right ? right_sums[m] : left_sums[m]);
    }
}

INLINE void strassen_band(bool right, const om_strassen_bands *args, int64_t column) {
    enum { VECTORS = OM_BAND / LANES };
    vec peaks[2][VECTORS];
    UNROLL for (int64_t i = 0; i < OM_BAND; i += LANES) {
        peaks[0][i / LANES] = vec_load(args->peaks + column + i);
        peaks[1][i / LANES] = vec_load(args->peaks + args->half + column + i);
    }
    float *to = args->to + om_band_offset(column, args->band_stride);
    for (int64_t pair = 0; pair < args->pairs; pair++, to += OM_BAND) {
        UNROLL for (int64_t m = 0; m < OM_COMBINED_ROWS; m++) {
            prefetch_lines_on(to + m * args->product_stride, 4);
        }
        UNROLL for (int64_t i = 0; i < OM_BAND; i += LANES) {
            vec q[4];
            UNROLL for (int j = 0; j < 4; j++) {
                const float *from = args->rows[2 * pair + j / 2] + j % 2 * args->half + column + i;
                if (i == 0) {
                    prefetch_lines_on(from, 1);
                }
                q[j] = vec_load(from);
                peaks[j % 2][i / LANES] = vec_max(peaks[j % 2][i / LANES], vec_abs(q[j]));
            }
            q[1] *= vec_load(args->ratios + column + i);
            q[3] *= vec_load(args->ratios + column + i);
            store_strassen_sums(right, q, to + i, args->product_stride);
        }
    }
    UNROLL for (int64_t i = 0; i < OM_BAND; i += LANES) {
        vec_store(args->peaks + column + i, peaks[0][i / LANES]);
        vec_store(args->peaks + args->half + column + i, peaks[1][i / LANES]);
    }
}

static void strassen_bands(const om_strassen_bands *given) {
    om_strassen_bands args = *given;
    for (int64_t column = 0; column < args.half; column += OM_BAND) {
        if (args.right) {
            strassen_band(true, &args, column);
        } else {
            strassen_band(false, &args, column);
        }
    }
}

#endif
