/* One window of a pooling's derivative. Vectors run along channels. */
#ifndef OM_BACKENDS_CPU_KERNELS_POOL_H
#define OM_BACKENDS_CPU_KERNELS_POOL_H

#include "backends/cpu/kernels/blend.h"
#include "backends/cpu/kernels/functions.h"
#include "backends/cpu/kernels/window.h"

/* Two vectors fill a cache line or more, and leave registers for what each one carries. */
enum { POOL_CHAINS = 2, POOL_CHAIN_FLOATS = POOL_CHAINS * LANES };

/* Where value takes over as the maximum, largest becomes it and kept becomes offered. */
INLINE void contest(vec *largest, vec value, vec_int *kept, vec_int offered) {
    // NOLINTNEXTLINE(misc-redundant-expression): finds NaN.
    vec_int wins = (vec_int)((value > *largest) | (value != value));
    *largest = vec_max(*largest, value);
    *kept = (wins & offered) | (~wins & *kept);
}

/* In these, vectors is a constant, and count, the floats in each, is LANES unless it is 1. */
INLINE void pick_vectors(const om_taps *image, const float *seed, float *out, int64_t channel,
                         int vectors, int64_t count) {
    vec largest[POOL_CHAINS];
    vec_int picked[POOL_CHAINS];
    UNROLL for (int64_t v = 0; v < vectors; v++) {
        largest[v] = vec_splat(-INFINITY);
        picked[v] = (vec_int)load_up_to(seed + channel + v * LANES, count);
    }
    for (int64_t r = 0; r < image->rows; r++) {
        for (int64_t s = 0; s < image->columns; s++) {
            UNROLL for (int64_t v = 0; v < vectors; v++) {
                const float *tap = tap_at(image, r, s, channel + v * LANES);
                contest(&largest[v], load_up_to(tap, count), &picked[v],
                        (vec_int)load_up_to(seed + (tap - image->first), count));
            }
        }
    }
    UNROLL for (int64_t v = 0; v < vectors; v++) {
        store_up_to(out + channel + v * LANES, (vec)picked[v], count);
    }
}

INLINE void scatter_vectors(const om_taps *image, const float *seed, int64_t first_row,
                            int64_t end_row, float *out, int64_t channel, int vectors,
                            int64_t count) {
    vec largest[POOL_CHAINS];
    vec_int winner[POOL_CHAINS];
    vec_int gain[POOL_CHAINS];
    vec_int number = {0};
    UNROLL for (int64_t v = 0; v < vectors; v++) {
        largest[v] = vec_splat(-INFINITY);
        winner[v] = number;
        gain[v] = (vec_int)load_up_to(seed + channel + v * LANES, count);
    }
    for (int64_t r = 0; r < image->rows; r++) {
        for (int64_t s = 0; s < image->columns; s++, number += 1) {
            UNROLL for (int64_t v = 0; v < vectors; v++) {
                contest(&largest[v], load_up_to(tap_at(image, r, s, channel + v * LANES), count),
                        &winner[v], number);
            }
        }
    }
    number = (vec_int){0} + (int32_t)(first_row * image->columns);
    for (int64_t r = 0; r < end_row - first_row; r++) {
        for (int64_t s = 0; s < image->columns; s++, number += 1) {
            UNROLL for (int64_t v = 0; v < vectors; v++) {
                float *at = out + (tap_at(image, r, s, channel + v * LANES) - image->first);
                vec added = (vec)((vec_int)(winner[v] == number) & gain[v]);
                store_up_to(at, load_up_to(at, count) + added, count);
            }
        }
    }
}

static void pool_pick(const om_taps *given, const float *seed, float *out) {
    om_taps image = *given; /* A copy, which the stores cannot alias. */
    int64_t channel = 0;
    for (; channel + POOL_CHAIN_FLOATS <= image.channels; channel += POOL_CHAIN_FLOATS) {
        pick_vectors(&image, seed, out, channel, POOL_CHAINS, LANES);
    }
    for (; channel < image.channels; channel += LANES) {
        pick_vectors(&image, seed, out, channel, 1, image.channels - channel);
    }
}

static void pool_scatter(const om_taps *given, const float *seed, int64_t first_row,
                         int64_t end_row, float *out) {
    om_taps image = *given;
    int64_t channel = 0;
    for (; channel + POOL_CHAIN_FLOATS <= image.channels; channel += POOL_CHAIN_FLOATS) {
        scatter_vectors(&image, seed, first_row, end_row, out, channel, POOL_CHAINS, LANES);
    }
    for (; channel < image.channels; channel += LANES) {
        scatter_vectors(&image, seed, first_row, end_row, out, channel, 1,
                        image.channels - channel);
    }
}

static void pool_spread(const om_taps *given, const float *seed, float share, int64_t rows,
                        float *out) {
    om_taps window = *given;
    for (int64_t channel = 0; channel < window.channels; channel += LANES) {
        int64_t count = window.channels - channel;
        vec added = load_up_to(seed + channel, count) * vec_splat(share);
        for (int64_t r = 0; r < rows; r++) {
            for (int64_t s = 0; s < window.columns; s++) {
                float *at = out + r * window.row_stride + s * window.column_stride + channel;
                store_up_to(at, load_up_to(at, count) + added, count);
            }
        }
    }
}

#define POOL_KERNELS                                                                               \
    { .pick = pool_pick, .scatter = pool_scatter, .spread = pool_spread, .blend = blend_line }

#endif
