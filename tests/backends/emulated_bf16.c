/* The kernels of AVX-512 BF16 and AMX over portable stand-ins, for processors that lack them. */
#include "backends/emulated_avx512.h"
#include "ops/bf16.h"

/* As Intel describes the instruction: the high halves first, and each sum rounded. The products are
 * exact, and the kernels' floating-point mode flushes denormals. */
static __attribute__((noinline)) simde__m512 add_dots(simde__m512 sum, simde__m512bh a,
                                                      simde__m512bh b) {
    typedef uint32_t words __attribute__((vector_size(sizeof sum)));
    sum += (simde__m512)((words)a >> 16 << 16) * (simde__m512)((words)b >> 16 << 16);
    return sum + (simde__m512)((words)a << 16) * (simde__m512)((words)b << 16);
}

static inline simde__m512i round_two(simde__m512 high, simde__m512 low) {
    simde__m512i_private result;
    for (int i = 0; i < 32; i++) {
        float rounded = om_round_to_bf16(i < 16 ? low[i] : high[i - 16]);
        uint32_t bits = 0;
        memcpy(&bits, &rounded, sizeof bits);
        result.u16[i] = (uint16_t)(bits >> 16);
    }
    return simde__m512i_from_private(result);
}

static inline void masked_store_halves(uint16_t *to, uint32_t mask, simde__m512i value) {
    for (int i = 0; i < 32; i++) {
        if (mask >> i & 1) {
            uint16_t half = simde__m512i_to_private(value).u16[i];
            memcpy(to + i, &half, sizeof half);
        }
    }
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#undef _mm512_dpbf16_ps
#undef _mm512_cvtne2ps_pbh
#undef _mm512_mask_storeu_epi16
#define _mm512_dpbf16_ps add_dots
#define _mm512_cvtne2ps_pbh round_two
#define _mm512_mask_storeu_epi16 masked_store_halves
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

#include "backends/cpu/bf16/avx512/vector.h"

#include "backends/cpu/bf16/table.h"
#include "backends/emulated_amx.h"

#include "backends/cpu/bf16/amx/gemm.h"
#include "backends/cpu/bf16/amx/outer.h"

extern const om_bf16_kernels emulated_bf16, emulated_bf16_amx;
const om_bf16_kernels emulated_bf16_amx =
    BF16_KERNELS_WITH(0.125, true, tile_gemm, tile_outer_products);
const om_bf16_kernels emulated_bf16 = BF16_KERNEL_TABLE(1);
