/* AVX2 with FMA: 16 registers of 8 floats. */
#ifndef OM_BACKENDS_CPU_AVX2_VECTOR_H
#define OM_BACKENDS_CPU_AVX2_VECTOR_H

#include <immintrin.h>

#define ISA_NAME "avx2"
typedef __m256 vec;
enum { LANES = 8, TILE_VECTORS = 2 };

static inline __m256i first_lanes(int count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

static inline vec vec_splat(float value) {
    return _mm256_set1_ps(value);
}

static inline vec vec_load(const float *from) {
    return _mm256_loadu_ps(from);
}

static inline void vec_store(float *to, vec value) {
    _mm256_storeu_ps(to, value);
}

static inline vec vec_load_first(const float *from, int count) {
    return _mm256_maskload_ps(from, first_lanes(count));
}

static inline void vec_store_first(float *to, vec value, int count) {
    _mm256_maskstore_ps(to, first_lanes(count), value);
}

static inline vec vec_fma(vec a, vec b, vec c) {
    return _mm256_fmadd_ps(a, b, c);
}

static inline vec vec_accumulate(vec sum, float a, vec b) {
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(vec_splat(a)), "x"(b));
    return sum;
}

static inline vec vec_max(vec a, vec b) {
    /* The instruction returns its second operand if either is NaN. */
    return _mm256_or_ps(_mm256_max_ps(b, a), _mm256_cmp_ps(b, b, _CMP_UNORD_Q));
}

static inline vec vec_relu(vec value) {
    return _mm256_max_ps(_mm256_setzero_ps(), value);
}

static inline vec vec_cap(vec value, vec high) {
    return _mm256_min_ps(high, value);
}

static inline vec vec_sqrt(vec value) {
    return _mm256_sqrt_ps(value);
}

#endif
