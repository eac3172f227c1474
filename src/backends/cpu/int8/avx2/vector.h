/* AVX2: 16 registers of 8 lanes. avx_vnni/kernels.c defines AVX_VNNI for its dot products. */
#ifndef OM_BACKENDS_CPU_INT8_AVX2_VECTOR_H
#define OM_BACKENDS_CPU_INT8_AVX2_VECTOR_H

#include <immintrin.h>

#ifdef AVX_VNNI
#define ISA_NAME "avx_vnni"
enum {
    LANES = 8,
    TILE_ROWS = 6,
    TILE_VECTORS = 2,
    DOT_BYTES = 4,
    BYTE_BIAS = 0,
    NEEDS_HEADROOM = 0
};
#define BYTE_CYCLES 0.5
#define WORD_CYCLES 0.5
#else
#define ISA_NAME "avx2"
enum {
    LANES = 8,
    TILE_ROWS = 4,
    TILE_VECTORS = 2,
    DOT_BYTES = 8,
    BYTE_BIAS = 0,
    NEEDS_HEADROOM = 1
};
#define BYTE_CYCLES 0.9
#define PAIR_CYCLES 1.1
#define WORD_CYCLES 0.75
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

INLINE bvec bvec_zip(bvec a, bvec b, bool high) {
    return (bvec)(high ? _mm256_unpackhi_epi8((__m256i)a, (__m256i)b)
                       : _mm256_unpacklo_epi8((__m256i)a, (__m256i)b));
}

INLINE svec svec_zip(svec a, svec b, bool high) {
    return (svec)(high ? _mm256_unpackhi_epi16((__m256i)a, (__m256i)b)
                       : _mm256_unpacklo_epi16((__m256i)a, (__m256i)b));
}

INLINE bvec ivec_pack_zipped(ivec a, ivec b, ivec c, ivec d) {
    return (bvec)_mm256_packus_epi16(_mm256_packs_epi32((__m256i)a, (__m256i)b),
                                     _mm256_packs_epi32((__m256i)c, (__m256i)d));
}

INLINE bvec bvec_load_halves(const uint8_t *low, const uint8_t *high) {
    return (bvec)_mm256_loadu2_m128i((const void *)high, (const void *)low);
}

INLINE bvec ivec_pack(ivec a, ivec b, ivec c, ivec d) {
    return (bvec)_mm256_permutevar8x32_epi32((__m256i)ivec_pack_zipped(a, b, c, d),
                                             _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

INLINE void ivec_store_bytes(uint8_t *to, ivec value) {
    __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128((__m256i)value),
                                     _mm256_extracti128_si256((__m256i)value, 1));
    _mm_storeu_si64(to, _mm_packus_epi16(halves, halves));
}

INLINE void bvec_store_quarters(uint8_t *to, bvec value, int64_t first, int count) {
    __m128i half = first < 2 ? _mm256_castsi256_si128((__m256i)value)
                             : _mm256_extracti128_si256((__m256i)value, 1);
    if (count == 4) {
        _mm256_storeu_si256((void *)to, (__m256i)value);
    } else if (count == 2) {
        _mm_storeu_si128((void *)to, half);
    } else {
        double bytes = _mm_castsi128_pd(half)[first % 2];
        memcpy(to, &bytes, sizeof bytes);
    }
}

/* What follows is assembly, which keeps its order and its registers. With intrinsics, GCC 12 moves
 * the sums about and spills them. */
#define INTO(instruction, sum, a, b)                                                               \
    __asm__ volatile(instruction " %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b))

INLINE fvec fvec_add_product(fvec sum, fvec a, fvec b) {
    INTO("vfmadd231ps", sum, a, b);
    return sum;
}

#ifdef AVX_VNNI
#ifndef DOT /* Tests supply it on processors without the instructions. */
#define DOT(instruction, sum, a, b) INTO("%{vex%} " #instruction, sum, a, b)
#endif
#include "backends/cpu/int8/vnni.h"
#else
#define MAKE(instruction, result, a, b)                                                            \
    __asm__ volatile(instruction " %2, %1, %0" : "=x"(result) : "x"(a), "x"(b))
#define APPLY(instruction, value, b)                                                               \
    __asm__ volatile(instruction " %1, %0, %0" : "+x"(value) : "x"(b))

INLINE void dot_words(ivec *sums, int vectors, const uint8_t *a, const int8_t *b) {
    ivec pair = splat_four_bytes(a);
    UNROLL for (int v = 0; v < vectors; v++) {
        ivec products;
        MAKE("vpmaddwd", products, pair, ((const ivec *)b)[v]);
        APPLY("vpaddd", sums[v], products);
    }
}

INLINE void dot_pairs(ivec *sums, int vectors, const uint8_t *a, const int8_t *b) {
    ivec quad = splat_four_bytes(a);
    UNROLL for (int v = 0; v < vectors; v++) {
        ivec products;
        MAKE("vpmaddubsw", products, quad, ((const ivec *)b)[v]);
        APPLY("vpmaddwd", products, _mm256_set1_epi16(1));
        APPLY("vpaddd", sums[v], products);
    }
}

/* Four products share each 16-bit sum: five instructions for eight bytes, where pairs take six. */
INLINE void dot_bytes(ivec *sums, int vectors, const uint8_t *a, const int8_t *b) {
    const ivec *weights = (const ivec *)b;
    ivec short_sums[TILE_VECTORS];
    ivec quad = splat_four_bytes(a);
    UNROLL for (int v = 0; v < vectors; v++) {
        __asm__ volatile("vpmaddubsw %2, %1, %0"
                         : "=x"(short_sums[v])
                         : "x"(quad), "m"(weights[v]));
    }
    quad = splat_four_bytes(a + 4);
    UNROLL for (int v = 0; v < vectors; v++) {
        ivec products;
        __asm__ volatile("vpmaddubsw %2, %1, %0"
                         : "=x"(products)
                         : "x"(quad), "m"(weights[TILE_VECTORS + v]));
        APPLY("vpaddw", short_sums[v], products);
    }
    UNROLL for (int v = 0; v < vectors; v++) {
        APPLY("vpmaddwd", short_sums[v], _mm256_set1_epi16(1));
        APPLY("vpaddd", sums[v], short_sums[v]);
    }
}
#endif

#endif
