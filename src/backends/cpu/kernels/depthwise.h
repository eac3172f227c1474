/* Sums of products in which each channel keeps to itself. Vectors run along channels. */
#ifndef OM_BACKENDS_CPU_KERNELS_DEPTHWISE_H
#define OM_BACKENDS_CPU_KERNELS_DEPTHWISE_H

#include "backends/cpu/kernels/smooth.h"

/* Vectors at a time: enough independent chains to hide a multiply-add's latency. */
enum { DEPTHWISE_VECTORS = 4, DEPTHWISE_FLOATS = DEPTHWISE_VECTORS * LANES };

/* vectors is a constant, and count, the floats in each, is LANES unless it is 1. */
INLINE void sum_channels(const om_taps *taps, const om_depthwise_weights *weights,
                         const om_target *target, int64_t channel, int vectors, int64_t count) {
    vec sums[DEPTHWISE_VECTORS];
    const float *filters[DEPTHWISE_VECTORS];
    UNROLL for (int64_t v = 0; v < vectors; v++) {
        int64_t c = channel + v * LANES;
        sums[v] = vec_splat(0);
        filters[v] = weights->first + c / PANEL * weights->panel_stride + c % PANEL;
    }
    for (int64_t r = 0; r < taps->rows; r++) {
        for (int64_t s = 0; s < taps->columns; s++) {
            const float *pixel = taps->first + r * taps->row_stride + s * taps->column_stride;
            int64_t tap = r * weights->row_stride + s * weights->column_stride;
            UNROLL for (int64_t v = 0; v < vectors; v++) {
                sums[v] = vec_fma(load_up_to(pixel + channel + v * LANES, count),
                                  load_up_to(filters[v] + tap, count), sums[v]);
            }
        }
    }
    UNROLL for (int64_t v = 0; v < vectors; v++) {
        finish(target, 0, channel + v * LANES, sums[v], count);
    }
}

static void depthwise_sums(const om_taps *taps, const om_depthwise_weights *weights,
                           const om_target *target) {
    int64_t channel = 0;
    for (; channel + DEPTHWISE_FLOATS <= taps->channels; channel += DEPTHWISE_FLOATS) {
        sum_channels(taps, weights, target, channel, DEPTHWISE_VECTORS, LANES);
    }
    for (; channel < taps->channels; channel += LANES) {
        sum_channels(taps, weights, target, channel, 1, taps->channels - channel);
    }
    smooth_target(target, 1, taps->channels);
}

#endif
