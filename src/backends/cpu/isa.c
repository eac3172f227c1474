#include "backends/cpu/isa.h"

#include "backends/cpu/bf16/kernels.h"
#include "backends/cpu/int8/kernels.h"
#include "core/arithmetic.h"
#include "core/error.h"
#include "core/isa.h"

typedef struct variant {
    om_isa isa;
    unsigned extensions;
    om_cpu_settings settings;
} variant;

/* Best first. */
static const variant variants[] = {
#if defined(__x86_64__)
    {OM_ISA_AVX512, OM_AVX512_VNNI | OM_AMX, {.kernels = &om_kernels_avx512, .int8 = &om_int8_amx}},
    {OM_ISA_AVX512,
     OM_AVX512_VNNI | OM_HALF_RATE,
     {.kernels = &om_kernels_avx512, .int8 = &om_int8_avx512_vnni, .half_rate = true}},
    {OM_ISA_AVX512,
     OM_AVX512_VNNI | OM_ADDERS,
     {.kernels = &om_kernels_avx512, .int8 = &om_int8_avx512_vnni, .has_adders = true}},
    {OM_ISA_AVX512, OM_AVX512_VNNI, {.kernels = &om_kernels_avx512, .int8 = &om_int8_avx512_vnni}},
    {OM_ISA_AVX512, 0, {.kernels = &om_kernels_avx512, .int8 = &om_int8_avx2}},
    {OM_ISA_AVX2, OM_AVX_VNNI, {.kernels = &om_kernels_avx2, .int8 = &om_int8_avx_vnni}},
    {OM_ISA_AVX2, 0, {.kernels = &om_kernels_avx2, .int8 = &om_int8_avx2}},
#elif defined(__aarch64__)
    {OM_ISA_NEON, OM_NEON_DOT, {.kernels = &om_kernels_neon, .int8 = &om_int8_neon_dot}},
    {OM_ISA_NEON, 0, {.kernels = &om_kernels_neon, .int8 = &om_int8_generic}},
#endif
    {OM_ISA_GENERIC, 0, {.kernels = &om_kernels_generic, .int8 = &om_int8_generic}},
};

static const om_cpu_settings *best_within(om_isa isa, unsigned extensions) {
    const variant *at = variants;
    while (at->isa != isa || at->extensions & ~extensions) {
        at++;
    }
    return &at->settings;
}

const om_cpu_settings *om_cpu_available(int index) {
    int level = (int)om_best_isa() - index;
    return level >= 0 ? best_within((om_isa)level, om_isa_extensions()) : NULL;
}

const om_int8_kernels *om_int8_available(int index) {
    const om_int8_kernels *previous = NULL;
    for (size_t i = 0; i < OM_COUNT(variants); i++) {
        const variant *at = &variants[i];
        bool runs = at->isa <= om_best_isa() && !(at->extensions & ~om_isa_extensions());
        if (runs && at->settings.int8 != previous) {
            previous = at->settings.int8;
            if (index-- == 0) {
                return previous;
            }
        }
    }
    return NULL;
}

om_status om_cpu_select(const om_cpu_settings **settings) {
    om_isa isa = OM_ISA_GENERIC;
    OM_TRY(om_select_isa(&isa));
    *settings = best_within(isa, om_select_extensions());
    return OM_OK;
}

const om_cpu_settings *om_cpu_with_bf16(const om_cpu_settings *settings) {
#if defined(__x86_64__)
    /* Every processor that has it has VNNI too. */
#define WITH_BF16(table, half)                                                                     \
    { &om_kernels_avx512, NULL, &om_int8_avx512_vnni, &(table), .half_rate = (half) }
    static const om_cpu_settings slow = WITH_BF16(om_bf16_avx512_slow, false);
    static const om_cpu_settings fast[] = {WITH_BF16(om_bf16_avx512_fast, false),
                                           WITH_BF16(om_bf16_avx512_fast, true)};
    static const om_cpu_settings amx = {&om_kernels_avx512, NULL, &om_int8_amx,
                                        .bf16 = &om_bf16_amx};
    unsigned extensions = om_isa_extensions();
    if (settings->int8 == amx.int8 && extensions & OM_AVX512_BF16) {
        return &amx;
    }
    if (settings->int8 == slow.int8 && extensions & OM_AVX512_BF16) {
        return extensions & OM_FAST_BF16 ? &fast[settings->half_rate] : &slow;
    }
#endif
    (void)settings;
    return NULL;
}
