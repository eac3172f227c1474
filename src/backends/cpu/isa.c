#include "backends/cpu/isa.h"

#include "core/error.h"
#include "core/isa.h"

static const om_cpu_settings levels[OM_ISA_COUNT] = {
    [OM_ISA_GENERIC] = {.kernels = &om_kernels_generic},
#if defined(__x86_64__)
    [OM_ISA_AVX2] = {.kernels = &om_kernels_avx2},
    [OM_ISA_AVX512] = {.kernels = &om_kernels_avx512},
#elif defined(__aarch64__)
    [OM_ISA_NEON] = {.kernels = &om_kernels_neon},
#endif
};

const om_cpu_settings *om_cpu_available(int index) {
    int level = (int)om_best_isa() - index;
    return level >= 0 ? &levels[level] : NULL;
}

om_status om_cpu_select(const om_cpu_settings **settings) {
    om_isa isa = OM_ISA_GENERIC;
    OM_TRY(om_select_isa(&isa));
    *settings = &levels[isa];
    return OM_OK;
}
