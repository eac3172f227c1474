/* AVX-512 BF16. Both of its instructions round to nearest even and take denormals for zeros,
 * whatever the floating-point mode. */
#ifndef OM_BACKENDS_CPU_BF16_AVX512_VECTOR_H
#define OM_BACKENDS_CPU_BF16_AVX512_VECTOR_H

#include "backends/cpu/avx512/vector.h"

static inline vec vec_add_dots(vec sum, float pair, vec pairs) {
#ifdef OM_EMULATED_AVX512
    return _mm512_dpbf16_ps(sum, (__m512bh)vec_splat(pair), (__m512bh)pairs);
#else
    __asm__ volatile("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(vec_splat(pair)), "v"(pairs));
    return sum;
#endif
}

static inline vec vec_round_in_order(vec first, vec second) {
    return (vec)_mm512_cvtne2ps_pbh(second, first);
}

static inline vec vec_round_in_pairs(vec first, vec second) {
    static const uint16_t in_turn[2 * LANES] = {0,  16, 1,  17, 2,  18, 3,  19, 4,  20, 5,
                                                21, 6,  22, 7,  23, 8,  24, 9,  25, 10, 26,
                                                11, 27, 12, 28, 13, 29, 14, 30, 15, 31};
    return (vec)_mm512_permutexvar_epi16(_mm512_loadu_si512(in_turn),
                                         (__m512i)vec_round_in_order(first, second));
}

static inline void vec_store_halves(uint16_t *to, vec value, int count) {
    if (count == 2 * LANES) {
        _mm512_storeu_si512(to, (__m512i)value);
    } else {
        _mm512_mask_storeu_epi16(to, (UINT32_C(1) << count) - 1, (__m512i)value);
    }
}

static inline void vec_store_low_half(float *to, vec value) {
    _mm256_storeu_ps(to, _mm512_castps512_ps256(value));
}

static inline void vec_store_odd_halves(float *to, vec value) {
    _mm512_mask_storeu_epi16((void *)to, UINT32_C(0xaaaaaaaa), (__m512i)value);
}

#endif
