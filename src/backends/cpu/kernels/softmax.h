/* Softmax along a row. */
#ifndef OM_BACKENDS_CPU_KERNELS_SOFTMAX_H
#define OM_BACKENDS_CPU_KERNELS_SOFTMAX_H

#include "backends/cpu/kernels/common.h"

#include <math.h>

typedef uint32_t vec_bits __attribute__((vector_size(sizeof(vec))));

/* exp(x) for x <= 0, as 2^n * exp(r) with |r| <= ln(2) / 2. Below about -87.7 it gives 0. */
INLINE vec exp_of_negative(vec x) {
    /* Adding this leaves round(x / ln 2) + 127, a float's exponent, in the lowest bits. */
    const vec rounder = vec_splat(0x1.8p23F + 127);
    const float ln2_high = 0x1.62e4p-1F; /* Short, so that its product with n is exact. */
    x = vec_max(vec_splat(-88), x);
    vec rounded = vec_fma(x, vec_splat((float)M_LOG2E), rounder);
    vec n = rounded - rounder;
    vec r = vec_fma(n, vec_splat((float)(ln2_high - M_LN2)), vec_fma(n, vec_splat(-ln2_high), x));
    vec series = vec_splat(1);
    UNROLL for (int power = 7; power > 0; power--) {
        series = vec_fma(series * vec_splat(1.0F / (float)power), r, vec_splat(1));
    }
    return series * (vec)((vec_bits)rounded << 23);
}

static void softmax_row(const float *x, int64_t length, float *out) {
    int64_t whole = length - length % LANES;
    vec maxima = vec_splat(-INFINITY);
    for (int64_t i = 0; i < whole; i += LANES) {
        maxima = vec_max(maxima, vec_load(x + i));
    }
    float largest = -INFINITY;
    for (int64_t i = 0; i < LANES; i++) {
        largest = maxima[i] > largest ? maxima[i] : largest;
        largest = whole + i < length && x[whole + i] > largest ? x[whole + i] : largest;
    }

    vec sums = vec_splat(0);
    for (int64_t i = 0; i < length; i += LANES) {
        store_up_to(out + i, exp_of_negative(load_up_to(x + i, length - i) - vec_splat(largest)),
                    length - i);
        sums += load_up_to(out + i, length - i);
    }
    float sum = 0;
    for (int i = 0; i < LANES; i++) {
        sum += sums[i];
    }
    for (int64_t i = 0; i < length; i += LANES) {
        store_up_to(out + i, load_up_to(out + i, length - i) * vec_splat(1 / sum), length - i);
    }
}

#endif
