/* SIMDe's portable intrinsics, in place of those of AVX-512F. */
#ifndef OM_TESTS_BACKENDS_EMULATED_AVX512_H
#define OM_TESTS_BACKENDS_EMULATED_AVX512_H

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#include <string.h>

/* Older releases of SIMDe lack these two, whose masked-off lanes must not touch memory. */
static inline simde__m512 masked_load(uint16_t mask, const float *from) {
    float lanes[16] = {0};
    for (int i = 0; i < 16; i++) {
        if (mask >> i & 1) {
            memcpy(&lanes[i], (const char *)from + i * sizeof(float), sizeof(float));
        }
    }
    return simde_mm512_loadu_ps(lanes);
}

static inline void masked_store(float *to, uint16_t mask, simde__m512 value) {
    for (int i = 0; i < 16; i++) {
        if (mask >> i & 1) {
            to[i] = value[i];
        }
    }
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#undef _mm512_maskz_loadu_ps
#undef _mm512_mask_storeu_ps
#define _mm512_maskz_loadu_ps masked_load
#define _mm512_mask_storeu_ps masked_store
#ifndef _CMP_ORD_Q
#define _CMP_ORD_Q SIMDE_CMP_ORD_Q
#endif
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

#define OM_EMULATED_AVX512

#endif
