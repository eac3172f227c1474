/* The kernels of AVX-512 VNNI and AMX over portable stand-ins, for processors that lack them. */
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#include <math.h>

/* Older releases of SIMDe lack the conversions, and the masked loads and stores. */
static inline simde__m512i round_floats(simde__m512 value) {
    simde__m512i_private result;
    for (int i = 0; i < 16; i++) {
        result.i32[i] = fabsf(value[i]) < 0x1p31F ? (int32_t)rintf(value[i]) : INT32_MIN;
    }
    return simde__m512i_from_private(result);
}

static inline simde__m512i bytes_to_32_bits(simde__m128i bytes) {
    simde__m512i_private result;
    for (int i = 0; i < 16; i++) {
        result.i32[i] = simde__m128i_to_private(bytes).u8[i];
    }
    return simde__m512i_from_private(result);
}

static inline simde__m512i bytes_to_16_bits(simde__m256i bytes) {
    simde__m512i_private result;
    for (int i = 0; i < 32; i++) {
        result.i16[i] = simde__m256i_to_private(bytes).u8[i];
    }
    return simde__m512i_from_private(result);
}

static inline simde__m128i saturate_to_bytes(simde__m512i value) {
    simde__m128i_private result;
    for (int i = 0; i < 16; i++) {
        uint32_t lane = simde__m512i_to_private(value).u32[i];
        result.u8[i] = (uint8_t)(lane < 255 ? lane : 255);
    }
    return simde__m128i_from_private(result);
}

static inline simde__m128i load_masked_bytes(uint16_t mask, const uint8_t *from) {
    simde__m128i_private result;
    for (int i = 0; i < 16; i++) {
        result.u8[i] = mask >> i & 1 ? from[i] : 0;
    }
    return simde__m128i_from_private(result);
}

static inline void store_masked_bytes(uint8_t *to, uint32_t mask, simde__m256i value) {
    for (int i = 0; i < 32; i++) {
        if (mask >> i & 1) {
            to[i] = simde__m256i_to_private(value).u8[i];
        }
    }
}

static inline void store_64_masked_bytes(uint8_t *to, uint64_t mask, simde__m512i value) {
    for (int i = 0; i < 64; i++) {
        if (mask >> i & 1) {
            to[i] = simde__m512i_to_private(value).u8[i];
        }
    }
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#undef _mm512_cvtps_epi32
#undef _mm512_cvtepu8_epi32
#undef _mm512_cvtepu8_epi16
#undef _mm512_cvtusepi32_epi8
#define _mm512_cvtps_epi32 round_floats
#define _mm512_cvtepu8_epi32 bytes_to_32_bits
#define _mm512_cvtepu8_epi16 bytes_to_16_bits
#define _mm512_cvtusepi32_epi8 saturate_to_bytes
#undef _mm_maskz_loadu_epi8
#undef _mm256_mask_storeu_epi8
#define _mm_maskz_loadu_epi8 load_masked_bytes
#define _mm256_mask_storeu_epi8 store_masked_bytes
#undef _mm512_mask_storeu_epi8
#define _mm512_mask_storeu_epi8 store_64_masked_bytes
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

#define emulated_vpdpbusd simde_mm512_dpbusd_epi32
#define emulated_vpdpwssd simde_mm512_dpwssd_epi32
#define DOT(instruction, sum, a, b)                                                                \
    (sum) = (ivec)emulated_##instruction((__m512i)(sum), (__m512i)(a), (__m512i)(b))
#define OM_EMULATED_AVX512
#include "backends/cpu/int8/avx512/vector.h"

#include "backends/emulated_amx.h"

#include "backends/cpu/int8/amx/product.h"
#include "backends/cpu/int8/kernels/table.h"

extern const om_int8_kernels emulated_avx512_vnni, emulated_int8_amx;
const om_int8_kernels emulated_avx512_vnni = INT8_KERNEL_TABLE;
const om_int8_kernels emulated_int8_amx = INT8_KERNELS_WITH("amx", tile_product);
