/* NEON with the dot product: 32 registers of 4 lanes. */
#ifndef OM_BACKENDS_CPU_INT8_NEON_VECTOR_H
#define OM_BACKENDS_CPU_INT8_NEON_VECTOR_H

#include <arm_neon.h>
#include <string.h>

#define ISA_NAME "neon_dot"
enum {
    LANES = 4,
    TILE_ROWS = 4,
    TILE_VECTORS = 4,
    DOT_BYTES = 8,
    BYTE_BIAS = 128,
    NEEDS_HEADROOM = 0
};
#define BYTE_CYCLES 0.55
#define WORD_CYCLES 2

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

INLINE void bvec_store_quarters(uint8_t *to, bvec value, int64_t first, int count) {
    memcpy(to, (const uint8_t *)&value + first * LANES, (size_t)count * LANES);
}

INLINE fvec fvec_add_product(fvec sum, fvec a, fvec b) {
    return vfmaq_f32(sum, a, b);
}

INLINE void dot_words(ivec *sums, int vectors, const uint8_t *a, const int8_t *b) {
    svec pair = (svec)splat_four_bytes(a);
    UNROLL for (int v = 0; v < vectors; v++) {
        svec weights = ((const svec *)b)[v];
        ivec low = vmull_s16(vget_low_s16(pair), vget_low_s16(weights));
        sums[v] = (ivec)((uvec)sums[v] + (uvec)vpaddq_s32(low, vmull_high_s16(pair, weights)));
    }
}

/* The instruction takes signed bytes on both sides. */
INLINE void dot_bytes(ivec *sums, int vectors, const uint8_t *a, const int8_t *b) {
    const int8x16_t *weights = (const int8x16_t *)b;
    int8x8_t quads = vreinterpret_s8_u8(veor_u8(vld1_u8(a), vdup_n_u8(BYTE_BIAS)));
    UNROLL for (int v = 0; v < vectors; v++) {
        sums[v] = vdotq_lane_s32(sums[v], weights[v], quads, 0);
    }
    UNROLL for (int v = 0; v < vectors; v++) {
        sums[v] = vdotq_lane_s32(sums[v], weights[TILE_VECTORS + v], quads, 1);
    }
}

#define QUADS
#define ivec_pack_zipped ivec_pack

INLINE bvec bvec_zip(bvec a, bvec b, bool high) {
    return high ? vzip2q_u8(a, b) : vzip1q_u8(a, b);
}

INLINE svec svec_zip(svec a, svec b, bool high) {
    return high ? vzip2q_s16(a, b) : vzip1q_s16(a, b);
}

INLINE bvec bvec_load_halves(const uint8_t *low, const uint8_t *high) {
    return vcombine_u8(vld1_u8(low), vld1_u8(high));
}

INLINE ivec dot_quads(ivec sum, ivec activations, ivec weights) {
    return vdotq_s32(sum, (int8x16_t)((bvec)activations ^ (uint8_t)BYTE_BIAS), (int8x16_t)weights);
}

#endif
