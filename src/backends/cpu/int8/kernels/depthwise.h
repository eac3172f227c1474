/* Depthwise convolution. Its sums are short, so floats hold them exactly, and a multiply-add of
 * floats needs no pairing of neighbouring pixels. Vectors run along channels. */
#ifndef OM_BACKENDS_CPU_INT8_KERNELS_DEPTHWISE_H
#define OM_BACKENDS_CPU_INT8_KERNELS_DEPTHWISE_H

#include "backends/cpu/int8/kernels/finish.h"

enum { SLAB = OM_QDEPTHWISE_VECTORS * LANES, RUN = OM_QDEPTHWISE_RUN, WIDEST_UNROLLED = 5 };

/* A slab's bytes are too far apart for the processor to see a stream. The address may be past the
 * memory's end. */
INLINE void prefetch(const uint8_t *at, int64_t ahead) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch((const void *)((uintptr_t)at + (uintptr_t)ahead), 0, 2);
}

INLINE void convert_pixels(float *line, const uint8_t *from, int64_t stride, int64_t pixels,
                           int64_t ahead, int vectors) {
    for (int64_t x = 0; x < pixels; x++) {
        prefetch(from + x * stride, ahead);
        UNROLL for (int64_t v = 0; v < vectors; v++) {
            fvec_store(line + x * SLAB + v * LANES,
                       ivec_to_floats(ivec_load_bytes(from + x * stride + v * LANES)));
        }
    }
}

static void depthwise_input(float *line, const uint8_t *from, int64_t stride, int64_t pixels,
                            int64_t channels, int64_t ahead) {
    if (channels == SLAB) {
        convert_pixels(line, from, stride, pixels, ahead, OM_QDEPTHWISE_VECTORS);
        return;
    }
    int64_t c = 0;
    for (; c + LANES <= channels; c += LANES) {
        convert_pixels(line + c, from + c, stride, pixels, ahead, 1);
    }
    for (int64_t x = 0; c < channels && x < pixels; x++) {
        uint8_t rest[LANES] = {0};
        memcpy(rest, from + x * stride + c, (size_t)(channels - c));
        convert_pixels(line + x * SLAB + c, rest, 0, 1, 0, 1);
    }
}

/* Each input is loaded once, for all the outputs that see it. */
INLINE void add_known_row(fvec *sums, const float *line, const float *weights, int taps,
                          int stride) {
    OPAQUE(line);
    fvec filter[WIDEST_UNROLLED];
    UNROLL for (int64_t tap = 0; tap < taps; tap++) {
        filter[tap] = fvec_load(weights + tap * LANES);
    }
    UNROLL for (int64_t x = 0; x < (RUN - 1) * stride + taps; x++) {
        fvec input = fvec_load(line + x * SLAB);
        UNROLL for (int64_t tap = 0; tap < taps; tap++) {
            if (x >= tap && (x - tap) % stride == 0 && (x - tap) / stride < RUN) {
                sums[(x - tap) / stride] =
                    fvec_add_product(sums[(x - tap) / stride], input, filter[tap]);
            }
        }
    }
}

INLINE void add_any_row(fvec *sums, const float *line, const float *weights,
                        const om_qdepthwise *args) {
    for (int64_t tap = 0; tap < args->taps; tap++) {
        fvec weight = fvec_load(weights + tap * LANES);
        UNROLL for (int64_t x = 0; x < RUN; x++) {
            const float *input = line + (x * args->stride + tap * args->dilation) * SLAB;
            sums[x] = fvec_add_product(sums[x], fvec_load(input), weight);
        }
    }
}

/* The window is square, with taps and stride as constants; or taps is 0. */
INLINE void sum_line(const om_qdepthwise *args, int taps, int stride) {
    int64_t row_floats = (taps ? taps : args->taps) * LANES;
    int64_t rows = taps ? taps : args->rows;
    for (int64_t x = 0; x < args->outputs; x += RUN) {
        UNROLL for (int64_t i = 0; i < RUN; i++) {
            prefetch(args->target.bytes, (x + i) * args->target.stride + args->ahead);
        }
        const float *weights = args->weights;
        for (int64_t c = 0; c < args->channels; c += LANES) {
            int64_t at = x * (taps ? stride : args->stride) * SLAB + c;
            fvec sums[RUN];
            UNROLL for (int i = 0; i < RUN; i++) {
                sums[i] = ivec_to_floats(ivec_load(args->target.start + c));
            }
            OPAQUE(args);
            for (int64_t row = 0; row < rows; row++, weights += row_floats) {
                if (taps) {
                    add_known_row(sums, args->lines[row] + at, weights, taps, stride);
                } else {
                    add_any_row(sums, args->lines[row] + at, weights, args);
                }
            }
            finish(&args->target, x, c, sums, RUN, 1, args->outputs - x, args->channels - c);
        }
    }
}

static void depthwise_line(const om_qdepthwise *args) {
    int64_t side = args->rows == args->taps && args->dilation == 1 ? args->taps : 0;
    if (side == 3 && args->stride == 1) {
        sum_line(args, 3, 1);
    } else if (side == 3 && args->stride == 2) {
        sum_line(args, 3, 2);
    } else if (side == 5 && args->stride == 1) {
        sum_line(args, 5, 1);
    } else if (side == 5 && args->stride == 2) {
        sum_line(args, 5, 2);
    } else {
        sum_line(args, 0, 0);
    }
}

#endif
