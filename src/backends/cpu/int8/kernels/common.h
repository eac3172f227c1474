/* What the integer kernel templates share. Each file of this folder is compiled once for each
 * instruction set, behind its vector.h, which defines ISA_NAME, LANES, the types of types.h, and:
 *
 *   fvec_min, fvec_max: the second operand if the first is NaN; bvec_min, bvec_max
 *   if BYTE_SHUFFLE is defined, bvec_load_repeated: 16 bytes, over and over; and bvec_shuffle: the
 *   one of its own 16 at each index's low 4 bits, or 0 if its top bit is set
 *   ivec_round: half to even, for floats that an int32 holds
 *   ivec_load_bytes, svec_load_bytes: as many unsigned bytes as the vector has elements
 *   ivec_store_bytes: LANES bytes, saturated; ivec_pack: those of four vectors, in order
 *   bvec_store_quarters: 1, 2 or 4 quarters of a vector, from a multiple of that
 *   if MASKS is defined, first_bytes, ivec_load_masked_bytes and bvec_store_masked_quarters
 *   fvec_add_product: sum + a * b, fused or not, for whole numbers that need no rounding
 *   dot_bytes: to each of a row's sums, the products of DOT_BYTES activations, less BYTE_BIAS, with
 * that column's weights in a panel, wrapping; dot_words: likewise for two 16-bit words
 *   with NEEDS_HEADROOM, dot_pairs and PAIR_CYCLES: likewise for four bytes
 *   TILE_ROWS, TILE_VECTORS, NEEDS_HEADROOM, BYTE_CYCLES, WORD_CYCLES: see conv_kernels.h */
#ifndef OM_BACKENDS_CPU_INT8_KERNELS_COMMON_H
#define OM_BACKENDS_CPU_INT8_KERNELS_COMMON_H

#include "core/arithmetic.h"

#include <stdbool.h>
#include <string.h>

/* NAME_load, NAME_store and NAME_splat, at any alignment. */
#define DEFINE_ACCESS(type, element)                                                               \
    INLINE type type##_load(const void *from) {                                                    \
        type value;                                                                                \
        memcpy(&value, from, sizeof value);                                                        \
        return value;                                                                              \
    }                                                                                              \
    INLINE void type##_store(void *to, type value) {                                               \
        memcpy(to, &value, sizeof value);                                                          \
    }                                                                                              \
    INLINE type type##_splat(element value) {                                                      \
        return value - (type){0};                                                                  \
    }
DEFINE_ACCESS(fvec, float)
DEFINE_ACCESS(ivec, int32_t)
DEFINE_ACCESS(svec, int16_t)
DEFINE_ACCESS(bvec, uint8_t)

INLINE fvec ivec_to_floats(ivec value) {
    return __builtin_convertvector(value, fvec);
}

/* om_round_to_byte, still in 32 bits. */
INLINE ivec round_within(fvec value, fvec low, fvec high) {
    return ivec_round(fvec_min(fvec_max(value, low), high));
}

#endif
