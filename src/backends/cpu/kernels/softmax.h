/* Softmax along a row. */
#ifndef OM_BACKENDS_CPU_KERNELS_SOFTMAX_H
#define OM_BACKENDS_CPU_KERNELS_SOFTMAX_H

#include "backends/cpu/kernels/functions.h"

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
        store_up_to(out + i, vec_exp(load_up_to(x + i, length - i) - vec_splat(largest)),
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
