/* NEON with the dot product: 32 registers of 4 lanes. */
#ifndef OM_BACKENDS_CPU_INT8_NEON_VECTOR_H
#define OM_BACKENDS_CPU_INT8_NEON_VECTOR_H

#include <arm_neon.h>
#include <string.h>

#define ISA_NAME "neon_dot"
enum { LANES = 4, TILE_ROWS = 6, TILE_VECTORS = 4, SIGNED_DOT = 1 };

#include "backends/cpu/int8/types.h"

INLINE fvec fvec_min(fvec a, fvec b) {
    return vminnmq_f32(a, b);
}

INLINE fvec fvec_max(fvec a, fvec b) {
    return vmaxnmq_f32(a, b);
}

INLINE bvec bvec_min(bvec a, bvec b) {
    return vminq_u8(a, b);
}

INLINE bvec bvec_max(bvec a, bvec b) {
    return vmaxq_u8(a, b);
}

INLINE ivec ivec_round(fvec value) {
    return vcvtnq_s32_f32(value);
}

INLINE ivec ivec_load_bytes(const uint8_t *from) {
    uint32_t bytes = 0;
    memcpy(&bytes, from, sizeof bytes);
    return (ivec)vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(bytes))));
}

INLINE svec svec_load_bytes(const uint8_t *from) {
    return (svec)vmovl_u8(vld1_u8(from));
}

INLINE bvec ivec_pack(ivec a, ivec b, ivec c, ivec d) {
    return vqmovun_high_s16(vqmovun_s16(vqmovn_high_s32(vqmovn_s32(a), b)),
                            vqmovn_high_s32(vqmovn_s32(c), d));
}

INLINE void ivec_store_bytes(uint8_t *to, ivec value) {
    bvec bytes = ivec_pack(value, value, value, value);
    memcpy(to, &bytes, LANES);
}

#endif
