/* Choosing an instruction set, for the kernels and the image code alike. */
#ifndef OM_CORE_ISA_H
#define OM_CORE_ISA_H

#include <ommat/status.h>

/* A processor that runs one of these also runs those before it. */
typedef enum om_isa {
    OM_ISA_GENERIC,
#if defined(__x86_64__)
    OM_ISA_AVX2,
    OM_ISA_AVX512,
#elif defined(__aarch64__)
    OM_ISA_NEON,
#endif
    OM_ISA_COUNT
} om_isa;

om_isa om_best_isa(void);

/* The best, or the one that OMMAT_ISA names. */
om_status om_select_isa(om_isa *isa);

/* What some processors of an instruction set add to it. */
enum {
    OM_AVX_VNNI = 1,
    OM_AVX512_VNNI = 2,
    OM_NEON_DOT = 4,
    OM_AVX512_BF16 = 8,
    OM_FAST_BF16 = 16, /* Its dot product is as quick as a multiply-add. */
    OM_HALF_RATE = 32, /* It runs a 512-bit instruction as two halves, in turn. */
    OM_AMX = 64,       /* For int8 and bf16, and Linux lets this process use it. */
    OM_ADDERS = 128,   /* It starts two 512-bit additions in a cycle, beside two multiply-adds. */
};

unsigned om_isa_extensions(void);

/* Those, but OMMAT_ISA=avx2 means plain AVX2, and avx512 means no AMX and no crossed products. */
unsigned om_select_extensions(void);

#endif
