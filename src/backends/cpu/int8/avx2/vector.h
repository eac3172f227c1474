/* AVX2: 16 registers of 8 lanes. avx_vnni/kernels.c defines AVX_VNNI for its dot products. */
#ifndef OM_BACKENDS_CPU_INT8_AVX2_VECTOR_H
#define OM_BACKENDS_CPU_INT8_AVX2_VECTOR_H

#include <immintrin.h>

#ifdef AVX_VNNI
#define ISA_NAME "avx_vnni"
enum { LANES = 8, TILE_ROWS = 6, TILE_VECTORS = 2, SIGNED_DOT = 0 };
#else
#define ISA_NAME "avx2"
enum { LANES = 8, TILE_ROWS = 4, TILE_VECTORS = 2, SIGNED_DOT = 0 };
#endif

#include "backends/cpu/int8/types.h"

INLINE fvec fvec_min(fvec a, fvec b) {
    return _mm256_min_ps(a, b);
}

INLINE fvec fvec_max(fvec a, fvec b) {
    return _mm256_max_ps(a, b);
}

INLINE bvec bvec_min(bvec a, bvec b) {
    return (bvec)_mm256_min_epu8((__m256i)a, (__m256i)b);
}

INLINE bvec bvec_max(bvec a, bvec b) {
    return (bvec)_mm256_max_epu8((__m256i)a, (__m256i)b);
}

#define BYTE_SHUFFLE

INLINE bvec bvec_load_repeated(const uint8_t *from) {
    return (bvec)_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)from));
}

INLINE bvec bvec_shuffle(bvec repeated, bvec index) {
    return (bvec)_mm256_shuffle_epi8((__m256i)repeated, (__m256i)index);
}

INLINE ivec ivec_round(fvec value) {
    return (ivec)_mm256_cvtps_epi32(value);
}

INLINE ivec ivec_load_bytes(const uint8_t *from) {
    return (ivec)_mm256_cvtepu8_epi32(_mm_loadu_si64(from));
}

INLINE svec svec_load_bytes(const uint8_t *from) {
    return (svec)_mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)from));
}

INLINE bvec ivec_pack(ivec a, ivec b, ivec c, ivec d) {
    __m256i by_halves = _mm256_packus_epi16(_mm256_packs_epi32((__m256i)a, (__m256i)b),
                                            _mm256_packs_epi32((__m256i)c, (__m256i)d));
    return (bvec)_mm256_permutevar8x32_epi32(by_halves, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

INLINE void ivec_store_bytes(uint8_t *to, ivec value) {
    __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128((__m256i)value),
                                     _mm256_extracti128_si256((__m256i)value, 1));
    _mm_storeu_si64(to, _mm_packus_epi16(halves, halves));
}

#endif
