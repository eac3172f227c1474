/* AVX-512F: 32 registers of 16 floats. */
#ifndef OM_BACKENDS_CPU_AVX512_VECTOR_H
#define OM_BACKENDS_CPU_AVX512_VECTOR_H

#ifndef OM_EMULATED_AVX512 /* Tests supply the intrinsics on processors without them. */
#include <immintrin.h>
#endif
#include <stdbool.h>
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

static inline vec vec_accumulate_lanes(vec sum, vec a, vec b) {
#ifdef OM_EMULATED_AVX512
    return vec_fma(a, b, sum);
#else
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#endif
}

static inline vec vec_accumulate(vec sum, float a, vec b) {
    return vec_accumulate_lanes(sum, vec_splat(a), b);
}

static inline vec vec_swap(vec value, int bits) {
    __m512i lanes = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
    return _mm512_permutexvar_ps(_mm512_xor_si512(lanes, _mm512_set1_epi32(bits)), value);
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

#define HAS_WIDE_TRANSPOSE

static inline vec vec_zip(vec a, vec b, bool high) {
    __m512i low = _mm512_set_epi32(23, 7, 22, 6, 21, 5, 20, 4, 19, 3, 18, 2, 17, 1, 16, 0);
    return _mm512_permutex2var_ps(a, _mm512_add_epi32(low, _mm512_set1_epi32(high ? 8 : 0)), b);
}

#define HAS_SKIPPING_PRODUCTS

static inline unsigned vec_nonzero(vec value) {
    return _mm512_test_epi32_mask(_mm512_castps_si512(value), _mm512_set1_epi32(INT32_MAX));
}

/* The form that zeroes the other lanes waits, on a Zen 5, for its register's last result. */
static inline vec vec_compress(vec value, unsigned mask) {
    return _mm512_mask_compress_ps(value, (uint16_t)mask, value);
}

#define HAS_CROSSED_PRODUCTS

/* These two keep bound if value is NaN. */
static inline vec vec_raise(vec bound, vec value) {
    return _mm512_max_ps(value, bound);
}

static inline vec vec_lower(vec bound, vec value) {
    return _mm512_min_ps(value, bound);
}

/* sum + (a0 + b1) * (a1 + b0), or sum + (a0 - b1) * (b0 - a1), as vec_accumulate is written. */
static inline vec vec_cross(vec sum, float a0, float a1, vec b0, vec b1, bool subtracts) {
#ifdef OM_EMULATED_AVX512
    return subtracts ? vec_fma(vec_splat(a0) - b1, b0 - vec_splat(a1), sum)
                     : vec_fma(vec_splat(a0) + b1, vec_splat(a1) + b0, sum);
#else
#define CROSS(op)                                                                                  \
    __asm__ volatile(op " %6, %3, %1\n\t" op " %4, %5, %2\n\tvfmadd231ps %2, %1, %0"               \
                     : "+v"(sum), "=&v"(left), "=&v"(right)                                        \
                     : "v"(vec_splat(a0)), "v"(vec_splat(a1)), "v"(b0), "v"(b1))
    vec left;
    vec right;
    if (subtracts) {
        CROSS("vsubps");
    } else {
        CROSS("vaddps");
    }
    return sum;
#endif
}

#endif
