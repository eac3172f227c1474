#include "backends/cpu/isa.h"

#include "core/arithmetic.h"
#include "core/error.h"

#include <ommat/device.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#ifdef __x86_64__
#include <cpuinfo.h>
#endif

/* A processor that runs one of these also runs those after it. */
static const om_cpu_settings levels[] = {
#if defined(__x86_64__)
    {.kernels = &om_kernels_avx512},
    {.kernels = &om_kernels_avx2},
#elif defined(__aarch64__)
    {.kernels = &om_kernels_neon},
#endif
    {.kernels = &om_kernels_generic},
};

static size_t best_level(void) {
#ifdef __x86_64__
    if (!cpuinfo_initialize() || !cpuinfo_has_x86_avx2() || !cpuinfo_has_x86_fma3()) {
        return 2;
    }
    return cpuinfo_has_x86_avx512f() ? 0 : 1;
#else
    return 0; /* Every 64-bit Arm processor has NEON. */
#endif
}

const om_cpu_settings *om_cpu_available(int index) {
    size_t level = best_level() + (size_t)index;
    return level < OM_COUNT(levels) ? &levels[level] : NULL;
}

om_status om_cpu_select(const om_cpu_settings **settings) {
    const char *wanted = getenv("OMMAT_ISA"); // NOLINT(concurrency-mt-unsafe)
    char names[64] = "";
    for (int i = 0; (*settings = om_cpu_available(i)) != NULL; i++) {
        const char *isa = (*settings)->kernels->isa;
        if (!wanted || !wanted[0] || strcasecmp(wanted, isa) == 0) {
            return OM_OK;
        }
        size_t length = strlen(names);
        (void)snprintf(names + length, sizeof names - length, "%s%s", i ? ", " : "", isa);
    }
    return OM_FAIL(OM_ERROR_UNSUPPORTED, "OMMAT_ISA is \"%s\", but this processor has: %s", wanted,
                   names);
}

om_status om_cpu_isa(const char **isa) {
    if (!isa) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_cpu_isa: isa is NULL");
    }
    const om_cpu_settings *settings = NULL;
    OM_TRY(om_cpu_select(&settings));
    *isa = settings->kernels->isa;
    return OM_OK;
}
