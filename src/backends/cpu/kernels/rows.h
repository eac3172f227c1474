/* Kernels that walk rows of floats once. */
#ifndef OM_BACKENDS_CPU_KERNELS_ROWS_H
#define OM_BACKENDS_CPU_KERNELS_ROWS_H

#include "backends/cpu/kernels/smooth.h"

static void copy_rows(float *to, int64_t to_stride, const float *from, int64_t from_stride,
                      int64_t rows, int64_t length) {
    for (int64_t r = 0; length > 0 && r < rows; r++) {
        float *out = to + r * to_stride;
        const float *in = from + r * from_stride;
        if (length < LANES) {
            store_up_to(out, load_up_to(in, length), length);
            continue;
        }
        /* The last vector overlaps the one before, which costs less than a mask. */
        for (int64_t i = 0; i < length - LANES; i += LANES) {
            vec_store(out + i, vec_load(in + i));
        }
        vec_store(out + length - LANES, vec_load(in + length - LANES));
    }
}

static void scale_row(const float *x, const float *scale, int64_t length, const om_target *target) {
    om_target to = *target; /* A copy, which the stores cannot alias. */
    for (int64_t i = 0; i < length; i += LANES) {
        vec value = load_up_to(x + i, length - i);
        if (scale) {
            value *= load_up_to(scale + i, length - i);
        }
        finish(&to, 0, i, value, length - i);
    }
    smooth_target(&to, 1, length);
}

INLINE void combine_vector(const float *const *rows, const vec *factors, int64_t i, int64_t count,
                           const om_target *target) {
    vec sum = factors[0] * load_up_to(rows[0] + i, count);
    UNROLL for (int r = 1; r < OM_COMBINED_ROWS; r++) {
        sum = vec_fma(factors[r], load_up_to(rows[r] + i, count), sum);
    }
    finish(target, 0, i, sum, count);
}

static void combine_rows(const float *const *rows, const float *factors, int64_t length,
                         const om_target *target) {
    om_target to = *target;
    const float *from[OM_COMBINED_ROWS];
    vec times[OM_COMBINED_ROWS];
    UNROLL for (int r = 0; r < OM_COMBINED_ROWS; r++) {
        from[r] = rows[r];
        times[r] = vec_splat(factors[r]);
    }
    int64_t i = 0;
    for (; i + LANES <= length; i += LANES) {
        combine_vector(from, times, i, LANES, &to);
    }
    if (i < length) {
        combine_vector(from, times, i, length - i, &to);
    }
    smooth_target(&to, 1, length);
}

INLINE float sum_of_lanes(vec x) {
    float lanes[LANES];
    vec_store(lanes, x);
    UNROLL for (int half = LANES / 2; half > 0; half /= 2) {
        UNROLL for (int i = 0; i < half; i++) {
            lanes[i] += lanes[i + half];
        }
    }
    return lanes[0];
}

/* Distances are from the first element, so that a large mean costs no digits. */
static void normalize_row(const float *x, int64_t length, float epsilon, const float *gamma,
                          const float *beta, float *out) {
    int64_t whole = length / LANES * LANES;
    float first = x[0];
    vec sums = vec_splat(0);
    float sum = 0;
    for (int64_t i = 0; i < whole; i += LANES) {
        sums += vec_load(x + i) - vec_splat(first);
    }
    for (int64_t i = whole; i < length; i++) {
        OPAQUE(i);
        sum += x[i] - first;
    }
    float mean = first + (sum + sum_of_lanes(sums)) / (float)length;
    sums = vec_splat(0);
    sum = 0;
    for (int64_t i = 0; i < whole; i += LANES) {
        vec distance = vec_load(x + i) - vec_splat(mean);
        sums = vec_fma(distance, distance, sums);
    }
    for (int64_t i = whole; i < length; i++) {
        OPAQUE(i);
        sum += (x[i] - mean) * (x[i] - mean);
    }
    vec scale = vec_splat(1 / sqrtf((sum + sum_of_lanes(sums)) / (float)length + epsilon));
    for (int64_t i = 0; i < length; i += LANES) {
        int64_t left = length - i;
        vec normal = (load_up_to(x + i, left) - vec_splat(mean)) * scale;
        store_up_to(out + i,
                    vec_fma(normal, load_up_to(gamma + i, left), load_up_to(beta + i, left)), left);
    }
}

INLINE void sum_quarters(const om_quarter_sums *args, int64_t pair, bool has_odd_row, int64_t k,
                         int64_t count) {
    const float *even = args->a + 2 * pair * args->a_stride + k;
    vec a11 = load_up_to(even, count);
    vec balance = load_up_to(args->balance + k, count);
    vec a12 = balance * load_up_to(even + args->half, count);
    vec a21 = has_odd_row ? load_up_to(even + args->a_stride, count) : vec_splat(0);
    vec a22 = has_odd_row ? load_up_to(even + args->a_stride + args->half, count) : vec_splat(0);
    vec s1 = vec_fma(balance, a22, a21);
    vec s2 = s1 - a11;
    int64_t at = pair * args->sum_stride + k;
    store_up_to(args->sums[0] + at, s1, count);
    store_up_to(args->sums[1] + at, s2, count);
    store_up_to(args->sums[2] + at, a11 - a21, count);
    store_up_to(args->sums[3] + at, a12 - s2, count);
}

INLINE void sum_pair(const om_quarter_sums *args, int64_t pair, bool has_odd_row) {
    int64_t k = 0;
    for (; k + LANES <= args->half; k += LANES) {
        sum_quarters(args, pair, has_odd_row, k, LANES);
    }
    if (k < args->half) {
        sum_quarters(args, pair, has_odd_row, k, args->half - k);
    }
}

static void quarter_sums(const om_quarter_sums *given) {
    om_quarter_sums args = *given;
    for (int64_t pair = 0; pair < args.rows / 2; pair++) {
        sum_pair(&args, pair, true);
    }
    if (args.rows % 2) {
        sum_pair(&args, args.rows / 2, false);
    }
}

#endif
