/* Winograd's F(4x4, 3x3) in integers, at the points 0, 1, -1, 2, -2 and infinity. */
#ifndef OM_BACKENDS_CPU_INT8_KERNELS_WINOGRAD_H
#define OM_BACKENDS_CPU_INT8_KERNELS_WINOGRAD_H

#include "backends/cpu/int8/kernels/gemm.h"

enum { SIDE = OM_QWINOGRAD_INPUTS, RESULTS = OM_QWINOGRAD_OUTPUTS };

/* Each pass grows magnitudes tenfold at most, so bytes stay within 25,500. */
INLINE void transform_inputs(const svec *x, svec *y) {
    svec inner = x[4] - x[2];
    svec outer = x[3] - x[1];
    svec even = x[4] - x[2] * 4;
    svec odd = x[3] - x[1] * 4;
    y[0] = (x[0] - x[2]) * 4 + inner;
    y[1] = even + odd;
    y[2] = even - odd;
    y[3] = inner + (outer + outer);
    y[4] = inner - (outer + outer);
    y[5] = x[5] - x[3] - outer * 4;
}

INLINE void transform_pixels(int16_t *slots, int64_t slot_stride, const uint8_t *const *pixels,
                             int64_t channel) {
    svec across[SIDE][SIDE];
    svec in[SIDE];
    svec out[SIDE];
    for (int64_t y = 0; y < SIDE; y++) {
        UNROLL for (int x = 0; x < SIDE; x++) {
            in[x] = svec_load_bytes(pixels[y * SIDE + x] + channel);
        }
        transform_inputs(in, across[y]);
    }
    for (int64_t x = 0; x < SIDE; x++) {
        UNROLL for (int y = 0; y < SIDE; y++) {
            in[y] = across[y][x];
        }
        transform_inputs(in, out);
        UNROLL for (int64_t y = 0; y < SIDE; y++) {
            svec_store(slots + (y * SIDE + x) * slot_stride + channel, out[y]);
        }
    }
}

/* A last vector overlaps the one before. */
static void winograd_input(int16_t *slots, int64_t slot_stride, const uint8_t *const *pixels,
                           int64_t count) {
    for (int64_t channel = 0; channel < count; channel += WORDS) {
        transform_pixels(slots, slot_stride, pixels, om_min(channel, count - WORDS));
    }
}

INLINE void slot_tile(int rows, const om_qgemm *args, const uint8_t *a, const int8_t *b,
                      int32_t *to, walk *ahead) {
    ivec sums[TILE_ROWS * TILE_VECTORS];
    UNROLL for (int i = 0; i < rows * TILE_VECTORS; i++) {
        sums[i] = ivec_splat(0);
    }
    multiply_tile(sums, rows, TILE_VECTORS, OF_WORDS, a, args->a_stride, b, args->depth, ahead);
    UNROLL for (int64_t i = 0; i < (int64_t)rows * TILE_VECTORS; i++) {
        ivec_store(to + i / TILE_VECTORS * OM_QWINOGRAD_SLOTS * PANEL + i % TILE_VECTORS * LANES,
                   sums[i]);
    }
}

static void winograd_products(const om_qgemm *args, const om_slot_rows *slots, int32_t *sums) {
    const int short_rows = 4;
    const int64_t row_sums = (int64_t)OM_QWINOGRAD_SLOTS * PANEL;
    int64_t panel_bytes = args->depth * PANEL;
    for (int64_t slot = 0; slot < OM_QWINOGRAD_SLOTS; slot++) {
        const uint8_t *a = args->a + slot * slots->bytes;
        const int8_t *b = args->b + slot * panel_bytes;
        int32_t *to = sums + slot * PANEL;
        int64_t row = slot % SIDE == SIDE - 1 ? slots->first_wide : 0;
        int64_t end = slot / SIDE == SIDE - 1   ? slots->end_tall
                      : slot % SIDE == SIDE - 1 ? slots->end_wide
                                                : args->rows;
        walk ahead = {(uintptr_t)(slot + 1 < OM_QWINOGRAD_SLOTS ? b + panel_bytes : args->next_b),
                      !args->next_b ? 0
                                    : walk_depth(om_max(1, end - row), panel_bytes, args->depth)};
        for (; row + TILE_ROWS <= end && end - row != 2 * (int64_t)short_rows; row += TILE_ROWS) {
            slot_tile(TILE_ROWS, args, a + row * args->a_stride, b, to + row * row_sums, &ahead);
        }
        for (; row + short_rows <= end; row += short_rows) {
            slot_tile(short_rows, args, a + row * args->a_stride, b, to + row * row_sums, &ahead);
        }
        for (; row < end; row++) {
            slot_tile(1, args, a + row * args->a_stride, b, to + row * row_sums, &ahead);
        }
    }
}

/* The last slot's weights are a quarter of their due, so that they fit 16 bits. */
INLINE void transform_sums(const uvec *m, uvec *y) {
    uvec near_sum = m[1] + m[2];
    uvec near_difference = m[1] - m[2];
    uvec far_sum = m[3] + m[4];
    uvec far_difference = (m[3] - m[4]) * 2;
    y[0] = m[0] + near_sum + far_sum;
    y[1] = near_difference + far_difference;
    y[2] = near_sum + far_sum * 4;
    y[3] = near_difference + (far_difference + m[5]) * 4;
}

/* Multiplying by the inverse of 9 modulo 2^32 leaves 64 times the sum. */
INLINE fvec unscale(uvec result, uvec start) {
    const uint32_t ninth = 0x38E38E39;
    return ivec_to_floats((ivec)(result * ninth + start * 64) >> 6);
}

static void winograd_output(const int32_t *sums, const om_qconv_target *target, int64_t line_pixels,
                            int64_t height, int64_t width, int64_t columns) {
    for (int64_t column = 0; column < columns; column += LANES) {
        uvec down[RESULTS][SIDE];
        uvec in[SIDE];
        uvec out[RESULTS];
        for (int64_t x = 0; x < SIDE; x++) {
            UNROLL for (int64_t y = 0; y < SIDE; y++) {
                in[y] = (uvec)ivec_load(sums + (y * SIDE + x) * PANEL + column);
            }
            transform_sums(in, out);
            UNROLL for (int y = 0; y < RESULTS; y++) {
                down[y][x] = out[y];
            }
        }
        uvec start = (uvec)ivec_load(target->start + column);
        for (int64_t y = 0; y < height; y++) {
            transform_sums(down[y], out);
            fvec line[RESULTS];
            UNROLL for (int x = 0; x < RESULTS; x++) {
                line[x] = unscale(out[x], start);
            }
            if (width == RESULTS) {
                finish(target, y * line_pixels, column, line, RESULTS, 1, width, columns - column);
                continue;
            }
            UNROLL for (int x = 0; x < RESULTS - 1; x++) {
                if (x < width) {
                    finish(target, y * line_pixels + x, column, &line[x], 1, 1, 1,
                           columns - column);
                }
            }
        }
    }
}

#endif
