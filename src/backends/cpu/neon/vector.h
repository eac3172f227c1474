/* 64-bit Arm NEON: 32 registers of 4 floats. */
#ifndef OM_BACKENDS_CPU_NEON_VECTOR_H
#define OM_BACKENDS_CPU_NEON_VECTOR_H

#include <arm_neon.h>

#define ISA_NAME "neon"
typedef float32x4_t vec;
enum { LANES = 4, TILE_VECTORS = 4 };

static inline vec vec_splat(float value) {
    return vdupq_n_f32(value);
}

static inline vec vec_load(const float *from) {
    return vld1q_f32(from);
}

static inline void vec_store(float *to, vec value) {
    vst1q_f32(to, value);
}

static inline vec vec_load_first(const float *from, int count) {
    return (vec){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
}

static inline void vec_store_first(float *to, vec value, int count) {
    for (int i = 0; i < count; i++) {
        to[i] = value[i];
    }
}

static inline vec vec_fma(vec a, vec b, vec c) {
    return vfmaq_f32(c, a, b);
}

static inline vec vec_accumulate(vec sum, float a, vec b) {
    __asm__ volatile("fmla %0.4s, %2.4s, %1.s[0]" : "+w"(sum) : "w"(a), "w"(b));
    return sum;
}

static inline vec vec_accumulate_lanes(vec sum, vec a, vec b) {
    __asm__ volatile("fmla %0.4s, %2.4s, %1.4s" : "+w"(sum) : "w"(a), "w"(b));
    return sum;
}

static inline vec vec_swap(vec value, int bits) {
    return (vec){value[bits], value[1 ^ bits], value[2 ^ bits], value[3 ^ bits]};
}

static inline vec vec_max(vec a, vec b) {
    return vmaxq_f32(a, b);
}

static inline vec vec_relu(vec value) {
    return vmaxq_f32(value, vdupq_n_f32(0));
}

static inline vec vec_cap(vec value, vec high) {
    return vminq_f32(value, high);
}

static inline vec vec_sqrt(vec value) {
    return vsqrtq_f32(value);
}

#endif
