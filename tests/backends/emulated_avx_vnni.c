/* The AVX-VNNI kernels, with plain AVX2 in place of the two instructions. */
#include <immintrin.h>

static inline __m256i emulated_vpdpwssd(__m256i sum, __m256i a, __m256i b) {
    return _mm256_add_epi32(sum, _mm256_madd_epi16(a, b));
}

static inline __m256i emulated_vpdpbusd(__m256i sum, __m256i a, __m256i b) {
    sum = emulated_vpdpwssd(sum, _mm256_srli_epi16(a, 8), _mm256_srai_epi16(b, 8));
    return emulated_vpdpwssd(sum, _mm256_and_si256(a, _mm256_set1_epi16(255)),
                             _mm256_srai_epi16(_mm256_slli_epi16(b, 8), 8));
}

#define DOT(instruction, sum, a, b)                                                                \
    (sum) = (ivec)emulated_##instruction((__m256i)(sum), (__m256i)(a), (__m256i)(b))
#define AVX_VNNI
#include "backends/cpu/int8/avx2/vector.h"

#include "backends/cpu/int8/kernels/table.h"

extern const om_int8_kernels emulated_avx_vnni;
const om_int8_kernels emulated_avx_vnni = INT8_KERNEL_TABLE;
