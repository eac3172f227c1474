/* AVX-512F: 32 registers of 16 floats. */
#ifndef OM_BACKENDS_CPU_AVX512_VECTOR_H
#define OM_BACKENDS_CPU_AVX512_VECTOR_H

#ifndef OM_EMULATED_AVX512 /* Tests supply the intrinsics on processors without them. */
#include <immintrin.h>
#endif
#include <stdint.h>

#define ISA_NAME "avx512"
typedef __m512 vec;
enum { LANES = 16, TILE_VECTORS = 4 };

static inline uint16_t first_lanes(int count) {
    return (uint16_t)((1U << count) - 1);
}

static inline vec vec_splat(float value) {
    return _mm512_set1_ps(value);
}

static inline vec vec_load(const float *from) {
    return _mm512_loadu_ps(from);
}

static inline void vec_store(float *to, vec value) {
    _mm512_storeu_ps(to, value);
}

static inline vec vec_load_first(const float *from, int count) {
    return _mm512_maskz_loadu_ps(first_lanes(count), from);
}

static inline void vec_store_first(float *to, vec value, int count) {
    _mm512_mask_storeu_ps(to, first_lanes(count), value);
}

static inline vec vec_fma(vec a, vec b, vec c) {
    return _mm512_fmadd_ps(a, b, c);
}

static inline vec vec_accumulate(vec sum, float a, vec b) {
#ifdef OM_EMULATED_AVX512
    return vec_fma(vec_splat(a), b, sum);
#else
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(vec_splat(a)), "v"(b));
    return sum;
#endif
}

static inline vec vec_max(vec a, vec b) {
    /* The instruction returns its second operand if either is NaN. */
    return _mm512_mask_max_ps(b, _mm512_cmp_ps_mask(b, b, _CMP_ORD_Q), b, a);
}

static inline vec vec_relu(vec value) {
    return _mm512_max_ps(_mm512_setzero_ps(), value);
}

static inline vec vec_cap(vec value, vec high) {
    return _mm512_min_ps(high, value);
}

static inline vec vec_sqrt(vec value) {
    return _mm512_sqrt_ps(value);
}

#endif
