/* Pooling bytes. */
#ifndef OM_BACKENDS_CPU_INT8_KERNELS_POOL_H
#define OM_BACKENDS_CPU_INT8_KERNELS_POOL_H

#include "backends/cpu/int8/kernels/runs.h"
#include "ops/integer.h"

INLINE void max_columns(const uint8_t *in, int64_t rows, int64_t row_stride, int64_t count,
                        uint8_t *out) {
    bvec largest = {0};
    for (int64_t row = 0; row < rows; row++) {
        largest = bvec_max(largest, bvec_load_some(in + row * row_stride, count));
    }
    bvec_store_some(out, largest, count);
}

static void u8_max_rows(const uint8_t *in, int64_t rows, int64_t row_stride, int64_t count,
                        uint8_t *out) {
    if (count < VECTOR_BYTES) {
        max_columns(in, rows, row_stride, count, out);
    } else if (rows == 3) {
        for (int64_t i = 0; i < count; i = next_block(i, VECTOR_BYTES, count)) {
            bvec upper = bvec_max(bvec_load(in + i), bvec_load(in + row_stride + i));
            bvec_store(out + i, bvec_max(upper, bvec_load(in + 2 * row_stride + i)));
        }
    } else {
        for (int64_t i = 0; i < count; i = next_block(i, VECTOR_BYTES, count)) {
            max_columns(in + i, rows, row_stride, VECTOR_BYTES, out + i);
        }
    }
}

/* Of this many vectors of channels from the first, each of this many lanes. */
INLINE void average_channels(const om_qavg_pool_attrs *attrs, const om_byte_taps *taps,
                             float factor, int64_t first, int vectors, int64_t lanes, bool to_bytes,
                             void *out) {
    ivec sums[4] = {0};
    for (int64_t row = 0; row < taps->rows; row++) {
        for (int64_t column = 0; column < taps->columns; column++) {
            const uint8_t *tap =
                taps->first + row * taps->row_stride + column * taps->column_stride + first;
            UNROLL for (int64_t v = 0; v < vectors; v++) {
                sums[v] += ivec_load_some_bytes(tap + v * LANES, lanes);
            }
        }
    }
    int32_t zeros = (int32_t)(taps->rows * taps->columns) * attrs->input_zero;
    UNROLL for (int64_t v = 0; v < vectors; v++) {
        fvec t = ivec_to_floats(sums[v] - zeros) * factor + attrs->offset;
        if (to_bytes) {
            ivec bytes =
                round_within(t, fvec_splat((float)attrs->low), fvec_splat((float)attrs->high));
            ivec_store_some_bytes((uint8_t *)out + first + v * LANES, bytes, lanes);
        } else {
            fvec_store_some((float *)out + first + v * LANES, t, lanes);
        }
    }
}

static void u8_average(const om_qavg_pool_attrs *attrs, const om_byte_taps *taps, float factor,
                       int64_t count, bool to_bytes, void *out) {
    if (count >= VECTOR_BYTES) {
        for (int64_t c = 0; c < count; c = next_block(c, VECTOR_BYTES, count)) {
            average_channels(attrs, taps, factor, c, 4, LANES, to_bytes, out);
        }
    } else {
        for (int64_t c = 0; c < count; c = next_block(c, LANES, count)) {
            average_channels(attrs, taps, factor, c, 1, count, to_bytes, out);
        }
    }
}

#endif
