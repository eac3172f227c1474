/* The compiler's own vectors, for any processor: SSE2 on x86-64. */
#ifndef OM_BACKENDS_CPU_GENERIC_VECTOR_H
#define OM_BACKENDS_CPU_GENERIC_VECTOR_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#define ISA_NAME "generic"
typedef float vec __attribute__((vector_size(16)));
typedef int32_t vec_mask __attribute__((vector_size(16)));
enum { LANES = 4, TILE_VECTORS = 2 };

static inline vec vec_splat(float value) {
    return (vec){value, value, value, value};
}

static inline vec vec_load(const float *from) {
    vec value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline void vec_store(float *to, vec value) {
    memcpy(to, &value, sizeof value);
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
    return a * b + c;
}

static inline vec vec_accumulate(vec sum, float a, vec b) {
    return a * b + sum;
}

static inline vec vec_accumulate_lanes(vec sum, vec a, vec b) {
    return a * b + sum;
}

static inline vec vec_swap(vec value, int bits) {
    return (vec){value[bits], value[1 ^ bits], value[2 ^ bits], value[3 ^ bits]};
}

static inline vec vec_max(vec a, vec b) {
    vec_mask keep_a = (a >= b) | (a != a); // NOLINT(misc-redundant-expression): finds NaN.
    return (vec)((keep_a & (vec_mask)a) | (~keep_a & (vec_mask)b));
}

static inline vec vec_relu(vec value) {
    return (vec)(~(value < vec_splat(0)) & (vec_mask)value);
}

static inline vec vec_cap(vec value, vec high) {
    vec_mask over = value > high;
    return (vec)((over & (vec_mask)high) | (~over & (vec_mask)value));
}

static inline vec vec_sqrt(vec value) {
    return (vec){sqrtf(value[0]), sqrtf(value[1]), sqrtf(value[2]), sqrtf(value[3])};
}

#endif
