/* From a convolution's sums to its target. */
#ifndef OM_BACKENDS_CPU_INT8_KERNELS_FINISH_H
#define OM_BACKENDS_CPU_INT8_KERNELS_FINISH_H

#include "backends/cpu/int8/conv_kernels.h"
#include "backends/cpu/int8/kernels/common.h"

enum { PANEL = TILE_VECTORS * LANES, MOST_FINISHED = 24 };

INLINE fvec scaled(const om_qconv_target *target, fvec sum, int64_t column) {
    return sum * fvec_load(target->scale + column) + fvec_load(target->offset + column);
}

INLINE fvec with_residual(const om_qconv_target *target, fvec t, ivec residual) {
    return t + ivec_to_floats(residual) * target->finish.residual_scale;
}

INLINE fvec swished(const om_qconv_target *target, fvec t) {
    fvec gate = fvec_min(fvec_max(t + 3, fvec_splat(0)), fvec_splat(6));
    return t * gate * target->finish.swish_scale + target->finish.swish_offset;
}

INLINE bvec clamped(const om_qconv_target *target, bvec bytes) {
    if (__builtin_expect(target->finish.low > 0 || target->finish.high < UINT8_MAX, 0)) {
        bytes = bvec_min(bvec_max(bytes, bvec_splat((uint8_t)target->finish.low)),
                         bvec_splat((uint8_t)target->finish.high));
    }
    return bytes;
}

/* For any target, and any number of columns up to a vector's. */
static void finish_vector(const om_qconv_target *target, int64_t row, int64_t column,
                          const fvec *sum, int64_t columns) {
    int64_t at = row * target->stride + column;
    size_t count = (size_t)om_min(columns, LANES);
    uint8_t bytes[LANES] = {0};
    fvec t = scaled(target, *sum, column);
    if (target->residual) {
        memcpy(bytes, target->residual + at, count);
        t = with_residual(target, t, ivec_load_bytes(bytes));
    }
    t = target->finish.swish_scale != 0 ? swished(target, t) : t;
    if (target->floats && count == LANES) {
        fvec_store(target->floats + at, t);
    } else if (target->floats) {
        memcpy(target->floats + at, &t, count * sizeof(float));
    } else {
        ivec_store_bytes(bytes, round_within(t, fvec_splat((float)target->finish.low),
                                             fvec_splat((float)target->finish.high)));
        memcpy(target->bytes + at, bytes, count);
    }
}

/* sums is [rows, vectors]. */
static __attribute__((noinline)) void finish_slowly(const om_qconv_target *target, int64_t row,
                                                    int64_t column, const fvec *sums, int64_t rows,
                                                    int64_t vectors, int64_t columns) {
    for (int64_t r = 0; r < rows; r++) {
        for (int64_t v = 0; v < vectors && v * LANES < columns; v++) {
            finish_vector(target, row + r, column + v * LANES, &sums[r * vectors + v],
                          columns - v * LANES);
        }
    }
}

/* A mask has a bit for each column of a tile that is wanted, or is 0 for all. */
#ifndef MASKS
#define ivec_load_masked_bytes(from, mask) ivec_load_bytes(from)
#define bvec_store_masked_quarters(to, value, first, mask) ((void)0)
#endif

INLINE void store_tame(const om_qconv_target *target, int64_t at, const fvec *t, int rows,
                       int vectors, uint64_t mask) {
    int count = rows * vectors;
    om_qconv_target own = *target; /* A copy, which the stores cannot alias. */
    uint8_t *to = own.bytes + at;
    UNROLL for (int i = 0; i < count; i += 4) {
        bvec bytes = ivec_pack(ivec_round(t[i]), ivec_round(t[om_min(i + 1, count - 1)]),
                               ivec_round(t[om_min(i + 2, count - 1)]),
                               ivec_round(t[om_min(i + 3, count - 1)]));
        bytes = clamped(&own, bytes);
        UNROLL for (int64_t part = 0; part < om_min(4, count - i); part += vectors) {
            if (mask) {
                bvec_store_masked_quarters(to, bytes, part, mask);
            } else {
                bvec_store_quarters(to, bytes, part, vectors);
            }
            to += own.stride;
        }
    }
}

INLINE void finish_tame(const om_qconv_target *target, int64_t row, int64_t column,
                        const fvec *sums, int rows, int vectors, uint64_t mask) {
    int64_t at = row * target->stride + column;
    fvec t[MOST_FINISHED];
    UNROLL for (int64_t i = 0; i < (int64_t)rows * vectors; i++) {
        t[i] = scaled(target, sums[i], column + i % vectors * LANES);
    }
    if (target->residual) {
        UNROLL for (int64_t i = 0; i < (int64_t)rows * vectors; i++) {
            int64_t first = i % vectors * LANES;
            const uint8_t *from = target->residual + at + i / vectors * target->stride + first;
            t[i] = with_residual(target, t[i],
                                 // NOLINTNEXTLINE(bugprone-branch-clone): alike without MASKS.
                                 mask ? ivec_load_masked_bytes(from, mask >> first)
                                      : ivec_load_bytes(from));
        }
    }
    if (target->finish.swish_scale != 0) {
        UNROLL for (int i = 0; i < rows * vectors; i++) {
            t[i] = swished(target, t[i]);
        }
    }
    store_tame(target, at, t, rows, vectors, mask);
}

/* Finishes sums [rows, vectors], both constants, of which wanted_rows and columns are stored.
 * vectors is 1, 2 or 4. */
INLINE void finish(const om_qconv_target *target, int64_t row, int64_t column, const fvec *sums,
                   int rows, int vectors, int64_t wanted_rows, int64_t columns) {
    if (__builtin_expect(!target->tame || wanted_rows < rows || columns < (int64_t)vectors * LANES,
                         0)) {
        fvec spilled[MOST_FINISHED];
        UNROLL for (int i = 0; i < rows * vectors; i++) {
            spilled[i] = sums[i];
        }
        finish_slowly(target, row, column, spilled, om_min(rows, wanted_rows), vectors, columns);
        return;
    }
    finish_tame(target, row, column, sums, rows, vectors, 0);
}

#endif
