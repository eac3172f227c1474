#include "core/isa.h"

#include "core/error.h"

#include <ommat/device.h>

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#if defined(__x86_64__)
#include <cpuid.h>
#include <cpuinfo.h>
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

static const char *const isa_names[OM_ISA_COUNT] = {
    [OM_ISA_GENERIC] = "generic",
#if defined(__x86_64__)
    [OM_ISA_AVX2] = "avx2",
    [OM_ISA_AVX512] = "avx512",
#elif defined(__aarch64__)
    [OM_ISA_NEON] = "neon",
#endif
};

om_isa om_best_isa(void) {
#ifdef __x86_64__
    if (!cpuinfo_initialize() || !cpuinfo_has_x86_avx2() || !cpuinfo_has_x86_fma3()) {
        return OM_ISA_GENERIC;
    }
    return cpuinfo_has_x86_avx512f() ? OM_ISA_AVX512 : OM_ISA_AVX2;
#else
    return OM_ISA_COUNT - 1; /* Every 64-bit Arm processor has NEON. */
#endif
}

#if defined(__x86_64__)
/* What Debian 12's cpuinfo does not know. Linux gives a process AMX's registers on request, unless
 * one of its threads has a signal stack too small to hold them. */
static int newer_extensions(void) {
    enum { AMX_BF16_TILE_INT8 = 1 << 22 | 1 << 24 | 1 << 25 };
    enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    unsigned leaves[2][4] = {0};
    for (unsigned i = 0; i < 2; i++) {
        __get_cpuid_count(7, i, &leaves[i][0], &leaves[i][1], &leaves[i][2], &leaves[i][3]);
    }
    bool amx = (leaves[0][3] & AMX_BF16_TILE_INT8) == AMX_BF16_TILE_INT8 &&
               syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
    return (leaves[1][0] & bit_AVXVNNI ? OM_AVX_VNNI : 0) | (amx ? OM_AMX : 0);
}
#endif

unsigned om_isa_extensions(void) {
#if defined(__x86_64__)
    static atomic_int newer = -1; /* Asking traps in a virtual machine, so ask once. */
    if (newer < 0) {
        newer = newer_extensions();
    }
    bool wide = cpuinfo_initialize() && cpuinfo_has_x86_avx512bw() && cpuinfo_has_x86_avx512vl();
    unsigned bf16 = wide && cpuinfo_has_x86_avx512bf16() ? OM_AVX512_BF16 : 0;
    if (bf16 && cpuinfo_get_core(0)->vendor == cpuinfo_vendor_amd) {
        enum { ZEN_4 = 0x19, ZEN_5 = 0x1a };
        uint32_t signature = cpuinfo_get_core(0)->cpuid;
        uint32_t family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
        bf16 |=
            OM_FAST_BF16 | (family == ZEN_4 ? OM_HALF_RATE : 0) | (family == ZEN_5 ? OM_ADDERS : 0);
    }
    return (unsigned)newer | bf16 | (wide && cpuinfo_has_x86_avx512vnni() ? OM_AVX512_VNNI : 0);
#elif defined(__aarch64__)
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP ? OM_NEON_DOT : 0;
#else
    return 0;
#endif
}

static const char *wanted_isa(void) {
    const char *name = getenv("OMMAT_ISA"); // NOLINT(concurrency-mt-unsafe)
    return name && name[0] ? name : NULL;
}

unsigned om_select_extensions(void) {
    return om_isa_extensions() & ~(wanted_isa() ? (unsigned)(OM_AVX_VNNI | OM_AMX | OM_ADDERS) : 0);
}

om_status om_select_isa(om_isa *isa) {
    const char *wanted = wanted_isa();
    char names[64] = "";
    for (int i = (int)om_best_isa(); i >= 0; i--) {
        if (!wanted || strcasecmp(wanted, isa_names[i]) == 0) {
            *isa = (om_isa)i;
            return OM_OK;
        }
        size_t length = strlen(names);
        (void)snprintf(names + length, sizeof names - length, "%s%s", length ? ", " : "",
                       isa_names[i]);
    }
    return OM_FAIL(OM_ERROR_UNSUPPORTED, "OMMAT_ISA is \"%s\", but this processor has: %s", wanted,
                   names);
}

om_status om_cpu_isa(const char **isa) {
    if (!isa) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_cpu_isa: isa is NULL");
    }
    om_isa chosen = OM_ISA_GENERIC;
    OM_TRY(om_select_isa(&chosen));
    *isa = isa_names[chosen];
    return OM_OK;
}
