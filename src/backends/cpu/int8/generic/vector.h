/* The compiler's own vectors, for any processor. */
#ifndef OM_BACKENDS_CPU_INT8_GENERIC_VECTOR_H
#define OM_BACKENDS_CPU_INT8_GENERIC_VECTOR_H

#include <string.h>

#define ISA_NAME "generic"
enum {
    LANES = 4,
    TILE_ROWS = 4,
    TILE_VECTORS = 2,
    DOT_BYTES = 4,
    BYTE_BIAS = 0,
    NEEDS_HEADROOM = 0
};
#define BYTE_CYCLES 5
#define WORD_CYCLES 4

#include "backends/cpu/int8/types.h"

typedef uint8_t quarter_bvec __attribute__((vector_size(LANES)));
typedef uint8_t half_bvec __attribute__((vector_size(2 * LANES)));
typedef uint16_t usvec __attribute__((vector_size(VECTOR_BYTES)));

#define BLEND(type, mask, a, b) ((type)(((ivec)(mask) & (ivec)(a)) | (~(ivec)(mask) & (ivec)(b))))

INLINE fvec fvec_min(fvec a, fvec b) {
    return BLEND(fvec, a < b, a, b);
}

INLINE fvec fvec_max(fvec a, fvec b) {
    return BLEND(fvec, a > b, a, b);
}

INLINE bvec bvec_min(bvec a, bvec b) {
    return BLEND(bvec, a < b, a, b);
}

INLINE bvec bvec_max(bvec a, bvec b) {
    return BLEND(bvec, a > b, a, b);
}

/* Adding 2^23 leaves no fraction. Larger floats have none, and so need nothing added. */
INLINE ivec ivec_round(fvec value) {
    const fvec whole = 0x1p23F - (fvec){0};
    fvec size = (fvec)((ivec)value & INT32_MAX);
    fvec shift = (fvec)((size < whole) & ((ivec)whole | ((ivec)value & INT32_MIN)));
    return __builtin_convertvector(value + shift - shift, ivec);
}

INLINE svec svec_load_bytes(const uint8_t *from) {
    half_bvec bytes;
    memcpy(&bytes, from, sizeof bytes);
    return __builtin_convertvector(bytes, svec);
}

INLINE ivec ivec_load_bytes(const uint8_t *from) {
    quarter_bvec bytes;
    memcpy(&bytes, from, sizeof bytes);
    return __builtin_convertvector(bytes, ivec);
}

INLINE void ivec_store_bytes(uint8_t *to, ivec value) {
    quarter_bvec bytes =
        __builtin_convertvector((value & (value > 0)) | (value > 255), quarter_bvec);
    memcpy(to, &bytes, sizeof bytes);
}

INLINE bvec ivec_pack(ivec a, ivec b, ivec c, ivec d) {
    const ivec parts[] = {a, b, c, d};
    bvec bytes = {0};
    UNROLL for (int64_t i = 0; i < 4; i++) {
        ivec_store_bytes((uint8_t *)&bytes + i * LANES, parts[i]);
    }
    return bytes;
}

INLINE uvec low_halves(svec value) {
    return (uvec)((ivec)((uvec)value << 16) >> 16);
}

INLINE uvec high_halves(svec value) {
    return (uvec)((ivec)value >> 16);
}

INLINE void dot_words(ivec *sums, int vectors, const uint8_t *a, const int8_t *b) {
    svec pair = (svec)splat_four_bytes(a);
    UNROLL for (int v = 0; v < vectors; v++) {
        svec weights = ((const svec *)b)[v];
        sums[v] = (ivec)((uvec)sums[v] + low_halves(pair) * low_halves(weights) +
                         high_halves(pair) * high_halves(weights));
    }
}

/* A single product fits 16 bits. */
INLINE void dot_bytes(ivec *sums, int vectors, const uint8_t *a, const int8_t *b) {
    usvec quad = (usvec)splat_four_bytes(a);
    UNROLL for (int v = 0; v < vectors; v++) {
        svec weights = ((const svec *)b)[v];
        svec even = (svec)(quad & 255) * ((svec)((usvec)weights << 8) >> 8);
        svec odd = (svec)(quad >> 8) * (weights >> 8);
        sums[v] = (ivec)((uvec)sums[v] + low_halves(even) + high_halves(even) + low_halves(odd) +
                         high_halves(odd));
    }
}

INLINE fvec fvec_add_product(fvec sum, fvec a, fvec b) {
    return sum + a * b;
}

INLINE void bvec_store_quarters(uint8_t *to, bvec value, int64_t first, int count) {
    memcpy(to, (const uint8_t *)&value + first * LANES, (size_t)count * LANES);
}

#endif
