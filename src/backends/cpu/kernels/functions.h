/* Elementary functions of vectors. Each is within 3 ulp wherever its result is a normal float, and
 * treats NaN and infinities as the C library does. */
#ifndef OM_BACKENDS_CPU_KERNELS_FUNCTIONS_H
#define OM_BACKENDS_CPU_KERNELS_FUNCTIONS_H

#include "backends/cpu/kernels/common.h"

#include <float.h>
#include <math.h>

typedef int32_t vec_int __attribute__((vector_size(sizeof(vec))));
typedef uint32_t vec_bits __attribute__((vector_size(sizeof(vec))));

/* condition comes from a comparison of vectors. */
INLINE vec vec_choose(vec_int condition, vec a, vec b) {
    return (vec)((condition & (vec_int)a) | (~condition & (vec_int)b));
}

INLINE vec vec_abs(vec x) {
    return (vec)((vec_int)x & INT32_MAX);
}

INLINE vec with_sign_of(vec x, vec magnitude) {
    return (vec)(((vec_int)x & INT32_MIN) | (vec_int)magnitude);
}

/* NaN stays NaN. */
INLINE vec capped(vec x, float high) {
    return vec_cap(x, vec_splat(high));
}

/* From 2^23 on every float is whole, so a sum that large rounds its terms. */
INLINE vec vec_round(vec x) {
    const vec whole = vec_splat(0x1p23F);
    vec size = vec_abs(x);
    return vec_choose(size < whole, with_sign_of(x, (size + whole) - whole), x);
}

INLINE vec vec_floor(vec x) {
    vec nearest = vec_round(x);
    return vec_choose(nearest > x, nearest - vec_splat(1), nearest);
}

/* The coefficients start with the constant. */
INLINE vec polynomial(vec x, const float *coefficients, int count) {
    vec sum = vec_splat(coefficients[count - 1]);
    UNROLL for (int i = count - 2; i >= 0; i--) {
        sum = vec_fma(sum, x, vec_splat(coefficients[i]));
    }
    return sum;
}

/* ln 2 in two parts. The first is short, so that its product with an exponent is exact. */
#define LN2_HIGH 0x1.62e4p-1F
#define LN2_LOW ((float)(M_LN2 - LN2_HIGH))

enum { FRACTION_BITS = FLT_MANT_DIG - 1, EXPONENT_BIAS = FLT_MAX_EXP - 1 };

INLINE vec power_of_two(vec_int exponent) {
    return (vec)((vec_bits)(exponent + EXPONENT_BIAS) << FRACTION_BITS);
}

/* exp(x) = (1 + excess) * 2^low * 2^high. One power of two would overflow before exp(x) does. */
typedef struct exp_parts {
    vec excess;
    vec_int low, high;
} exp_parts;

INLINE exp_parts exp_parts_of(vec x) {
    static const float taylor[] = {1.0F / 2,   1.0F / 6,   1.0F / 24,
                                   1.0F / 120, 1.0F / 720, 1.0F / 5040};
    const vec rounder = vec_splat(0x1.8p23F); /* Leaves a sum's integer in its lowest bits. */
    x = vec_choose(x < vec_splat(-104), vec_splat(-104), capped(x, 89));
    vec rounded = vec_fma(x, vec_splat((float)M_LOG2E), rounder);
    vec n = rounded - rounder;
    vec r = vec_fma(n, vec_splat(-LN2_LOW), vec_fma(n, vec_splat(-LN2_HIGH), x));
    vec_int exponent = (vec_int)((vec_bits)rounded - (vec_bits)rounder);
    return (exp_parts){vec_fma(r * r, polynomial(r, taylor, OM_COUNT(taylor)), r), exponent >> 1,
                       exponent - (exponent >> 1)};
}

INLINE vec vec_exp(vec x) {
    exp_parts parts = exp_parts_of(x);
    vec low = power_of_two(parts.low);
    return vec_fma(parts.excess, low, low) * power_of_two(parts.high);
}

INLINE vec vec_expm1(vec x) {
    exp_parts parts = exp_parts_of(x);
    vec low = power_of_two(parts.low);
    return vec_fma(parts.excess, low, low - power_of_two(-parts.high)) * power_of_two(parts.high);
}

/* log(x) + correction. For x = 2^n * (1 + f), log(1 + f) is 2 atanh(s), with s = f / (2 + f). */
INLINE vec corrected_log(vec x, vec correction) {
    static const float taylor[] = {2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9};
    vec_int denormal = x < vec_splat(FLT_MIN);
    vec_bits bits = (vec_bits)vec_choose(denormal, x * vec_splat(1 << FRACTION_BITS), x);
    vec_int exponent = (vec_int)(bits - (vec_bits)vec_splat((float)M_SQRT1_2)) >> FRACTION_BITS;
    vec f = (vec)(bits - ((vec_bits)exponent << FRACTION_BITS)) - vec_splat(1);
    vec n = __builtin_convertvector(exponent - (denormal & FRACTION_BITS), vec);
    vec s = f / (f + vec_splat(2));
    vec tail = vec_fma(s * s, polynomial(s * s, taylor, OM_COUNT(taylor)), -f);
    vec small = vec_fma(s, tail, vec_fma(n, vec_splat(LN2_LOW), correction));
    vec finite = vec_fma(n, vec_splat(LN2_HIGH), f + small);
    vec edge = vec_choose(x == vec_splat(0), vec_splat(-INFINITY), vec_splat(NAN));
    return vec_choose(x > vec_splat(0), vec_choose(x < vec_splat(INFINITY), finite, x), edge);
}

INLINE vec vec_log(vec x) {
    return corrected_log(x, vec_splat(0));
}

/* The correction makes up for what the sum rounds off. */
INLINE vec vec_log1p(vec x) {
    vec sum = x + vec_splat(1);
    return corrected_log(sum, (x - (sum - vec_splat(1))) / sum);
}

INLINE vec vec_tanh(vec x) {
    vec grown = vec_expm1(capped(vec_abs(x + x), 20));
    return with_sign_of(x, grown / (grown + vec_splat(2)));
}

INLINE vec vec_sigmoid(vec x) {
    return vec_splat(1) / (vec_splat(1) + vec_exp(-x));
}

/* Both polynomials minimize the largest error in the result. */
INLINE vec vec_erf(vec x) {
    /* erf(a) / a in a^2, up to a = 1. */
    static const float inner[] = {1.12837917F,    -0.37612626F,     0.112835854F,   -0.0268538091F,
                                  0.00518832263F, -0.000801014481F, 7.85367956e-05F};
    /* log(1 - erf(a)) in a - 1, up to a = 4, where erf rounds to 1. */
    static const float outer[] = {-1.84960556F,   -2.63896561F,  -0.843135297F,  -0.0414246917F,
                                  0.00974955596F, -0.001713751F, 0.000154257825F};
    const vec one = vec_splat(1);
    vec a = capped(vec_abs(x), 4);
    vec near = a * polynomial(a * a, inner, OM_COUNT(inner));
    vec far = one - vec_exp(polynomial(a - one, outer, OM_COUNT(outer)));
    return with_sign_of(x, vec_choose(a > one, far, near));
}

#endif
