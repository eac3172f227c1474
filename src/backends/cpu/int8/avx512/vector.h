/* AVX-512 with VNNI: 32 registers of 16 lanes. */
#ifndef OM_BACKENDS_CPU_INT8_AVX512_VECTOR_H
#define OM_BACKENDS_CPU_INT8_AVX512_VECTOR_H

#ifndef OM_EMULATED_AVX512 /* Tests supply the intrinsics on processors without them. */
#include <immintrin.h>
#endif

#define ISA_NAME "avx512_vnni"
enum {
    LANES = 16,
    TILE_ROWS = 6,
    TILE_VECTORS = 4,
    DOT_BYTES = 4,
    BYTE_BIAS = 0,
    NEEDS_HEADROOM = 0
};
#define BYTE_CYCLES 0.5
#define WORD_CYCLES 0.5

#include "backends/cpu/int8/types.h"

INLINE fvec fvec_min(fvec a, fvec b) {
    return _mm512_min_ps(a, b);
}

INLINE fvec fvec_max(fvec a, fvec b) {
    return _mm512_max_ps(a, b);
}

INLINE bvec bvec_min(bvec a, bvec b) {
    return (bvec)_mm512_min_epu8((__m512i)a, (__m512i)b);
}

INLINE bvec bvec_max(bvec a, bvec b) {
    return (bvec)_mm512_max_epu8((__m512i)a, (__m512i)b);
}

#define BYTE_SHUFFLE

INLINE bvec bvec_load_repeated(const uint8_t *from) {
    return (bvec)_mm512_broadcast_i32x4(_mm_loadu_si128((const void *)from));
}

INLINE bvec bvec_shuffle(bvec repeated, bvec index) {
    return (bvec)_mm512_shuffle_epi8((__m512i)repeated, (__m512i)index);
}

INLINE ivec ivec_round(fvec value) {
    return (ivec)_mm512_cvtps_epi32(value);
}

INLINE ivec ivec_load_bytes(const uint8_t *from) {
    return (ivec)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)from));
}

INLINE svec svec_load_bytes(const uint8_t *from) {
    return (svec)_mm512_cvtepu8_epi16(_mm256_loadu_si256((const void *)from));
}

INLINE bvec bvec_zip(bvec a, bvec b, bool high) {
    return (bvec)(high ? _mm512_unpackhi_epi8((__m512i)a, (__m512i)b)
                       : _mm512_unpacklo_epi8((__m512i)a, (__m512i)b));
}

INLINE svec svec_zip(svec a, svec b, bool high) {
    return (svec)(high ? _mm512_unpackhi_epi16((__m512i)a, (__m512i)b)
                       : _mm512_unpacklo_epi16((__m512i)a, (__m512i)b));
}

INLINE bvec ivec_pack_zipped(ivec a, ivec b, ivec c, ivec d) {
    return (bvec)_mm512_packus_epi16(_mm512_packs_epi32((__m512i)a, (__m512i)b),
                                     _mm512_packs_epi32((__m512i)c, (__m512i)d));
}

INLINE bvec bvec_load_halves(const uint8_t *low, const uint8_t *high) {
    return (bvec)_mm512_inserti64x4(_mm512_castsi256_si512(_mm256_loadu_si256((const void *)low)),
                                    _mm256_loadu_si256((const void *)high), 1);
}

INLINE bvec ivec_pack(ivec a, ivec b, ivec c, ivec d) {
    const ivec order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return (bvec)_mm512_permutexvar_epi32((__m512i)order, (__m512i)ivec_pack_zipped(a, b, c, d));
}

INLINE void ivec_store_bytes(uint8_t *to, ivec value) {
    __m512i positive = _mm512_max_epi32((__m512i)value, _mm512_setzero_si512());
    _mm_storeu_si128((void *)to, _mm512_cvtusepi32_epi8(positive));
}

INLINE void bvec_store_quarters(uint8_t *to, bvec value, int64_t first, int count) {
    memcpy(to, (const uint8_t *)&value + first * LANES, (size_t)count * LANES);
}

#define MASKS

INLINE uint64_t first_bytes(int64_t count) {
    return ((UINT64_C(1) << count) - 1) | 1; /* The compiler can see that it is not 0. */
}

INLINE ivec ivec_load_masked_bytes(const uint8_t *from, uint64_t mask) {
    return (ivec)_mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8((uint16_t)mask, from));
}

/* The mask has at most two quarters. */
INLINE void bvec_store_masked_quarters(uint8_t *to, bvec value, int64_t first, uint64_t mask) {
    __m256i half = first < 2 ? _mm512_castsi512_si256((__m512i)value)
                             : _mm512_extracti64x4_epi64((__m512i)value, 1);
    _mm256_mask_storeu_epi8(to, (uint32_t)mask,
                            first % 2 ? _mm256_permute4x64_epi64(half, 0xee) : half);
}

INLINE fvec fvec_add_product(fvec sum, fvec a, fvec b) {
    return _mm512_fmadd_ps(a, b, sum);
}

/* With intrinsics, GCC 12 moves the sums about and spills them. */
#ifndef DOT
#define DOT(instruction, sum, a, b)                                                                \
    __asm__ volatile(#instruction " %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))
#endif
#include "backends/cpu/int8/vnni.h"

#endif
