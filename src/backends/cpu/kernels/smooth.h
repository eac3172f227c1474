/* SiLU and GELU. They need too many registers for a tile's last steps, so a kernel stores its sums,
 * and passes over them again while they are in the first-level cache. Both are within 3e-7 of the
 * larger of 1 and their result. */
#ifndef OM_BACKENDS_CPU_KERNELS_SMOOTH_H
#define OM_BACKENDS_CPU_KERNELS_SMOOTH_H

#include "backends/cpu/kernels/functions.h"

/* Rows at a time: each vector's steps are one long chain. */
enum { SMOOTH_ROWS = 4 };

#define FOR_SMOOTH(i) UNROLL for (int64_t i = 0; (i) < rows; (i)++)

/* The coefficients start with the constant. */
INLINE void polynomials(vec *x, int rows, const float *coefficients, int count) {
    vec sums[SMOOTH_ROWS];
    FOR_SMOOTH(i) {
        sums[i] = vec_splat(coefficients[count - 1]);
    }
    UNROLL for (int power = count - 2; power >= 0; power--) {
        FOR_SMOOTH(i) {
            sums[i] = vec_fma(sums[i], x[i], vec_splat(coefficients[power]));
        }
    }
    FOR_SMOOTH(i) {
        x[i] = sums[i];
    }
}

/* 2^x, for x from -125 to 128, which gives infinity. */
INLINE void powers_of_two(vec *x, int rows) {
    static const float fraction[] = {
        1, 0.693146978F, 0.24022242F, 0.0555073375F, 0.00967151667F, 0.00132647387F};
    const vec rounder = vec_splat(0x1.8p23F);
    vec_bits exponents[SMOOTH_ROWS];
    FOR_SMOOTH(i) {
        vec rounded = x[i] + rounder;
        exponents[i] = (vec_bits)rounded << FRACTION_BITS;
        x[i] -= rounded - rounder;
    }
    polynomials(x, rows, fraction, OM_COUNT(fraction));
    FOR_SMOOTH(i) {
        x[i] = (vec)((vec_bits)x[i] + exponents[i]);
    }
}

INLINE void silu_of_rows(float *data, int64_t stride, int rows, int64_t count) {
    vec powers[SMOOTH_ROWS];
    FOR_SMOOTH(i) {
        vec x = capped(load_up_to(data + i * stride, count), 80);
        powers[i] = capped(x * vec_splat((float)-M_LOG2E), 128);
    }
    powers_of_two(powers, rows);
    FOR_SMOOTH(i) {
        float *at = data + i * stride;
        store_up_to(at, load_up_to(at, count) / (vec_splat(1) + powers[i]), count);
    }
}

/* relu(x) - |x| * the normal distribution's tail beyond |x|. */
INLINE void gelu_of_rows(float *data, int64_t stride, int rows, int64_t count) {
    enum { FAR = 6 };
    static const float log2_tail[] = {-1,
                                      -1.15112184F,
                                      -0.459041522F,
                                      -0.0530276573F,
                                      0.00782349881F,
                                      -0.00068933976F,
                                      2.38614349e-05F};
    vec sizes[SMOOTH_ROWS];
    vec tails[SMOOTH_ROWS];
    FOR_SMOOTH(i) {
        tails[i] = sizes[i] = capped(vec_abs(load_up_to(data + i * stride, count)), FAR);
    }
    polynomials(tails, rows, log2_tail, OM_COUNT(log2_tail));
    powers_of_two(tails, rows);
    FOR_SMOOTH(i) {
        float *at = data + i * stride;
        store_up_to(at, vec_fma(-sizes[i], tails[i], vec_relu(load_up_to(at, count))), count);
    }
}

INLINE void smooth_rows(om_activation activation, float *data, int64_t stride, int rows,
                        int64_t count) {
    if (activation == OM_ACTIVATION_SILU) {
        silu_of_rows(data, stride, rows, count);
    } else {
        gelu_of_rows(data, stride, rows, count);
    }
}

static __attribute__((noinline)) void apply_smooth(om_activation activation, float *data,
                                                   int64_t stride, int64_t rows, int64_t columns) {
    for (int64_t row = 0; row < rows; row += SMOOTH_ROWS) {
        int64_t end = om_min(rows, row + SMOOTH_ROWS);
        int64_t whole = end - row == SMOOTH_ROWS ? columns / LANES * LANES : 0;
        for (int64_t c = 0; c < whole; c += LANES) {
            smooth_rows(activation, data + row * stride + c, stride, SMOOTH_ROWS, LANES);
        }
        for (int64_t r = row; whole < columns && r < end; r++) {
            for (int64_t c = whole; c < columns; c += LANES) {
                smooth_rows(activation, data + r * stride + c, 0, 1, columns - c);
            }
        }
    }
}

/* Every kernel that writes a target ends with this. */
INLINE void smooth_target(const om_target *target, int64_t rows, int64_t columns) {
    if (__builtin_expect(target->activation >= OM_ACTIVATION_SILU, 0)) {
        apply_smooth(target->activation, target->data, target->stride, rows, columns);
    }
}

#endif
