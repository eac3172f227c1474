/* The image code's loops are plain C, which the compiler vectorizes. Each is inlined into a
 * function for the baseline, which is NEON on Arm, and into one with WIDE_VECTORS. Both give the
 * same bits.
 */
#ifndef OM_DATA_VECTORS_H
#define OM_DATA_VECTORS_H

#include "data/scratch.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

#ifdef __x86_64__
#define WIDE_VECTORS __attribute__((target("avx2")))
#else
#define WIDE_VECTORS
#endif

static inline bool om_has_wide_vectors(const om_scratch *scratch) {
    return scratch->isa != OM_ISA_GENERIC;
}

#endif
