/* Sums, products and tables, of each byte by itself. */
#ifndef OM_BACKENDS_CPU_INT8_KERNELS_BYTEWISE_H
#define OM_BACKENDS_CPU_INT8_KERNELS_BYTEWISE_H

#include "backends/cpu/int8/kernels/runs.h"
#include "ops/integer.h"

typedef bvec bytewise_fn(const void *constants, const uint8_t *a, const uint8_t *b);

/* The last vector overlaps the others, so it is read before they are written. */
INLINE void map_bytes(bytewise_fn *map, const void *constants, const uint8_t *a, const uint8_t *b,
                      int64_t count, uint8_t *out) {
    int64_t last = om_max(0, count - VECTOR_BYTES);
    bvec ends[] = {bvec_load_some(a + last, count), bvec_load_some(b + last, count)};
    bvec end = map(constants, (const uint8_t *)&ends[0], (const uint8_t *)&ends[1]);
    for (int64_t i = 0; i < last; i += VECTOR_BYTES) {
        bvec_store(out + i, map(constants, a + i, b + i));
    }
    bvec_store_some(out + last, end, count);
}

INLINE bvec combine_bytes(const om_qpair_attrs *attrs, bool multiplies, const uint8_t *a,
                          const uint8_t *b) {
    ivec parts[4];
    UNROLL for (int64_t part = 0; part < 4; part++) {
        fvec x = ivec_to_floats(ivec_load_bytes(a + part * LANES));
        fvec y = ivec_to_floats(ivec_load_bytes(b + part * LANES));
        /* Floats hold the integer product exactly. */
        fvec t = multiplies ? (x - (float)attrs->zeros[0]) * (y - (float)attrs->zeros[1]) *
                                      attrs->scales[0] +
                                  attrs->offset
                            : x * attrs->scales[0] + attrs->offset + y * attrs->scales[1];
        parts[part] =
            round_within(t, fvec_splat((float)attrs->low), fvec_splat((float)attrs->high));
    }
    return ivec_pack(parts[0], parts[1], parts[2], parts[3]);
}

INLINE bvec add_bytes(const void *attrs, const uint8_t *a, const uint8_t *b) {
    return combine_bytes(attrs, false, a, b);
}

INLINE bvec multiply_bytes(const void *attrs, const uint8_t *a, const uint8_t *b) {
    return combine_bytes(attrs, true, a, b);
}

/* Stores through out cannot change a copy of the attributes, so it stays in registers. */
static void u8_add(const om_qpair_attrs *attrs, const uint8_t *a, const uint8_t *b, int64_t count,
                   uint8_t *out) {
    const om_qpair_attrs copy = *attrs;
    map_bytes(add_bytes, &copy, a, b, count, out);
}

static void u8_mul(const om_qpair_attrs *attrs, const uint8_t *a, const uint8_t *b, int64_t count,
                   uint8_t *out) {
    const om_qpair_attrs copy = *attrs;
    map_bytes(multiply_bytes, &copy, a, b, count, out);
}

#ifdef BYTE_SHUFFLE
enum { TABLE_ROW = 16, HALF_TABLE_ROWS = 8 };

/* Each half of the table holds its rows as differences, by exclusive or. An index falls by 16 at
 * each row, and picks from those up to its own, after which it is negative. */
INLINE bvec look_up_bytes(const void *rows, const uint8_t *in, const uint8_t *unused) {
    typedef int8_t signed_bvec __attribute__((vector_size(VECTOR_BYTES)));
    (void)unused;
    bvec result = {0};
    UNROLL for (int half = 0; half < 2; half++) {
        bvec index = bvec_load(in) ^ (uint8_t)(half * 0x80);
        index |= (bvec)((signed_bvec)index < 0);
        UNROLL for (int row = 0; row < HALF_TABLE_ROWS; row++) {
            result ^= bvec_shuffle(((const bvec *)rows)[half * HALF_TABLE_ROWS + row], index);
            index -= TABLE_ROW;
        }
    }
    return result;
}

static void u8_look_up(const uint8_t *table, const uint8_t *in, int64_t count, uint8_t *out) {
    bvec rows[2 * HALF_TABLE_ROWS];
    for (int64_t row = 0; row < 2L * HALF_TABLE_ROWS; row++) {
        rows[row] = bvec_load_repeated(table + row * TABLE_ROW);
        if (row % HALF_TABLE_ROWS) {
            rows[row] ^= bvec_load_repeated(table + (row - 1) * TABLE_ROW);
        }
    }
    map_bytes(look_up_bytes, rows, in, in, count, out);
}
#else
static void u8_look_up(const uint8_t *table, const uint8_t *in, int64_t count, uint8_t *out) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < count; i++) {
        out[i] = table[in[i]];
    }
}
#endif

#endif
