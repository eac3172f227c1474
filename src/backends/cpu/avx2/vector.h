/* AVX2 with FMA: 16 registers of 8 floats. */
#ifndef OM_BACKENDS_CPU_AVX2_VECTOR_H
#define OM_BACKENDS_CPU_AVX2_VECTOR_H

#include <immintrin.h>
#include <stdint.h>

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

static inline vec vec_accumulate_lanes(vec sum, vec a, vec b) {
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
    return sum;
}

static inline vec vec_accumulate(vec sum, float a, vec b) {
    return vec_accumulate_lanes(sum, vec_splat(a), b);
}

static inline vec vec_swap(vec value, int bits) {
    __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    return _mm256_permutevar8x32_ps(value, _mm256_xor_si256(lanes, _mm256_set1_epi32(bits)));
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

#define HAS_SKIPPING_PRODUCTS

static inline unsigned vec_nonzero(vec value) {
    __m256i sizes = _mm256_slli_epi32(_mm256_castps_si256(value), 1);
    __m256i zeros = _mm256_cmpeq_epi32(sizes, _mm256_setzero_si256());
    return (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(zeros)) ^ 0xffU;
}

/* For each mask, the numbers of its lanes, in four bits each. */
#define LANE_IN(m, i) (((m) >> (i)&1U) * (i) << 4 * __builtin_popcount((m) & ((1U << (i)) - 1)))
#define LANES_1(m)                                                                                 \
    LANE_IN(m, 1) | LANE_IN(m, 2) | LANE_IN(m, 3) | LANE_IN(m, 4) | LANE_IN(m, 5) |                \
        LANE_IN(m, 6) | LANE_IN(m, 7)
#define LANES_4(m) LANES_1(m), LANES_1((m) + 1), LANES_1((m) + 2), LANES_1((m) + 3)
#define LANES_16(m) LANES_4(m), LANES_4((m) + 4), LANES_4((m) + 8), LANES_4((m) + 12)
#define LANES_64(m) LANES_16(m), LANES_16((m) + 16), LANES_16((m) + 32), LANES_16((m) + 48)

static inline vec vec_compress(vec value, unsigned mask) {
    static const uint32_t lanes[] = {LANES_64(0U), LANES_64(64U), LANES_64(128U), LANES_64(192U)};
    __m256i shifts = _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28);
    return _mm256_permutevar8x32_ps(value,
                                    _mm256_srlv_epi32(_mm256_set1_epi32((int)lanes[mask]), shifts));
}

#endif
