/* One output pixel of a pooling. Vectors run along channels. */
#ifndef OM_BACKENDS_CPU_KERNELS_WINDOW_H
#define OM_BACKENDS_CPU_KERNELS_WINDOW_H

#include "backends/cpu/kernels/common.h"

#include <math.h>

/* Vectors at a time: enough independent chains to hide an operation's latency. */
enum { CHAINS = 4, CHAIN_FLOATS = CHAINS * LANES };

INLINE const float *tap_at(const om_taps *taps, int64_t row, int64_t column, int64_t channel) {
    return taps->first + row * taps->row_stride + column * taps->column_stride + channel;
}

/* In these two, vectors is a constant, and count, the floats in each, is LANES unless it is 1. */
INLINE void max_vectors(const om_taps *taps, float *out, int64_t channel, int vectors,
                        int64_t count) {
    vec largest[CHAINS];
    UNROLL for (int v = 0; v < vectors; v++) {
        largest[v] = vec_splat(-INFINITY);
    }
    for (int64_t r = 0; r < taps->rows; r++) {
        for (int64_t s = 0; s < taps->columns; s++) {
            UNROLL for (int64_t v = 0; v < vectors; v++) {
                largest[v] =
                    vec_max(largest[v], load_up_to(tap_at(taps, r, s, channel + v * LANES), count));
            }
        }
    }
    UNROLL for (int64_t v = 0; v < vectors; v++) {
        store_up_to(out + channel + v * LANES, largest[v], count);
    }
}

/* Sums row by row, which keeps the rounding error of a large window small. */
INLINE void mean_vectors(const om_taps *taps, float divisor, float *out, int64_t channel,
                         int vectors, int64_t count) {
    vec total[CHAINS];
    vec row[CHAINS];
    UNROLL for (int v = 0; v < vectors; v++) {
        total[v] = row[v] = vec_splat(0);
    }
    for (int64_t r = 0; r < taps->rows; r++) {
        for (int64_t s = 0; s < taps->columns; s++) {
            UNROLL for (int64_t v = 0; v < vectors; v++) {
                row[v] += load_up_to(tap_at(taps, r, s, channel + v * LANES), count);
            }
        }
        UNROLL for (int v = 0; v < vectors; v++) {
            total[v] += row[v];
            row[v] = vec_splat(0);
        }
    }
    UNROLL for (int64_t v = 0; v < vectors; v++) {
        store_up_to(out + channel + v * LANES, total[v] * vec_splat(1 / divisor), count);
    }
}

static void max_pool(const om_taps *taps, float *out) {
    int64_t channel = 0;
    for (; channel + CHAIN_FLOATS <= taps->channels; channel += CHAIN_FLOATS) {
        max_vectors(taps, out, channel, CHAINS, LANES);
    }
    for (; channel < taps->channels; channel += LANES) {
        max_vectors(taps, out, channel, 1, taps->channels - channel);
    }
}

static void avg_pool(const om_taps *taps, float divisor, float *out) {
    int64_t channel = 0;
    for (; channel + CHAIN_FLOATS <= taps->channels; channel += CHAIN_FLOATS) {
        mean_vectors(taps, divisor, out, channel, CHAINS, LANES);
    }
    for (; channel < taps->channels; channel += LANES) {
        mean_vectors(taps, divisor, out, channel, 1, taps->channels - channel);
    }
}

#endif
