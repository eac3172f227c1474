/* The vectors of the integer kernels, for a vector.h that has defined LANES. */
#ifndef OM_BACKENDS_CPU_INT8_TYPES_H
#define OM_BACKENDS_CPU_INT8_TYPES_H

#include "backends/cpu/unroll.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { VECTOR_BYTES = 4 * LANES, WORDS = 2 * LANES };

typedef float fvec __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t ivec __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t uvec __attribute__((vector_size(VECTOR_BYTES))); /* For sums that may wrap. */
typedef int16_t svec __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t bvec __attribute__((vector_size(VECTOR_BYTES)));

INLINE ivec splat_four_bytes(const uint8_t *from) {
    int32_t bytes = 0;
    memcpy(&bytes, from, sizeof bytes);
    return bytes - (ivec){0};
}

#endif
