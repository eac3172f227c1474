/* The input and output transforms of the forms in winograd_form.c. Vectors run along channels. */
#ifndef OM_BACKENDS_CPU_KERNELS_WINOGRAD_H
#define OM_BACKENDS_CPU_KERNELS_WINOGRAD_H

#include "backends/cpu/kernels/common.h"

#include <math.h>

INLINE vec plus_times(vec a, double factor, vec b) {
    return vec_fma(vec_splat((float)factor), b, a);
}

INLINE void transform_inputs(om_winograd_kind kind, const vec *d, vec *t) {
    if (kind == OM_WINOGRAD_2) {
        t[0] = d[0] - d[2];
        t[1] = d[1] + d[2];
        t[2] = d[2] - d[1];
        t[3] = d[3] - d[1];
    } else if (kind == OM_WINOGRAD_4) {
        vec near_even = plus_times(d[4], -2, d[2]);
        vec near_odd = plus_times(d[3], -2, d[1]);
        vec far_even = plus_times(d[4], -0.5, d[2]);
        vec far_odd = plus_times(d[3], -0.5, d[1]);
        t[0] = plus_times(d[0] + d[4], -2.5, d[2]);
        t[1] = plus_times(near_even, M_SQRT1_2, near_odd);
        t[2] = plus_times(near_even, -M_SQRT1_2, near_odd);
        t[3] = plus_times(far_even, M_SQRT2, far_odd);
        t[4] = plus_times(far_even, -M_SQRT2, far_odd);
        t[5] = plus_times(d[1] + d[5], -2.5, d[3]);
    } else if (kind == OM_WINOGRAD_2_STRIDED) {
        t[0] = d[0] - d[2];
        t[1] = d[2];
        t[2] = d[4] - d[2];
        t[3] = d[1];
        t[4] = d[3];
    } else {
        t[3] = d[6] - d[2];
        t[0] = plus_times(t[3], 0.5, d[0] - d[4]);
        t[1] = plus_times(d[6], 0.5, d[4] - d[2]);
        t[2] = plus_times(plus_times(d[6], -1.5, d[4]), 0.5, d[2]);
        t[4] = plus_times(d[8] - d[4], -0.5, t[3]);
        UNROLL for (int i = 0; i < 4; i++) {
            t[5 + i] = d[2 * i + 1];
        }
    }
}

INLINE void transform_sums(om_winograd_kind kind, const vec *m, vec *y) {
    if (kind == OM_WINOGRAD_2) {
        y[0] = m[0] + m[1] + m[2];
        y[1] = m[1] - m[2] + m[3];
    } else if (kind == OM_WINOGRAD_4) {
        vec near_even = m[1] + m[2];
        vec near_odd = (m[1] - m[2]) * vec_splat((float)M_SQRT1_2);
        vec far_even = m[3] + m[4];
        vec far_odd = m[3] - m[4];
        y[0] = m[0] + near_even + far_even;
        y[1] = plus_times(near_odd, M_SQRT2, far_odd);
        y[2] = plus_times(far_even + far_even, 0.5, near_even);
        y[3] = plus_times(plus_times(m[5], 0.5, near_odd), 2 * M_SQRT2, far_odd);
    } else if (kind == OM_WINOGRAD_2_STRIDED) {
        y[0] = m[0] + m[1] + m[3];
        y[1] = m[1] + m[2] + m[4];
    } else {
        vec even = m[1] + m[2];
        vec odd = m[1] - m[2];
        y[0] = m[0] + m[3] + even + m[5];
        y[1] = plus_times(odd + m[6], 0.5, m[3]);
        y[2] = plus_times(even + m[7], 0.25, m[3]);
        y[3] = plus_times(odd + m[8] + m[4], 0.125, m[3]);
    }
}

/* A tile's rows are more streams than the hardware follows. The address may be past the scratch. */
INLINE void prefetch_along_row(const float *at, int64_t channel) {
    if (channel % OM_LINE_FLOATS == 0) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        __builtin_prefetch((const void *)((uintptr_t)at + sizeof(float) * 2 * OM_LINE_FLOATS));
    }
}

INLINE void input_vector(om_winograd_kind kind, int span, const float *const *pixels,
                         int64_t channel, int64_t count, float *out, const int32_t *offsets) {
    vec columns[OM_MAX_SPAN][OM_MAX_SPAN];
    vec line[OM_MAX_SPAN];
    for (int x = 0; x < span; x++) {
        UNROLL for (int y = 0; y < span; y++) {
            line[y] = load_up_to(pixels[y * span + x] + channel, count);
        }
        transform_inputs(kind, line, columns[x]);
    }
    for (int y = 0; y < span; y++) {
        vec transformed[OM_MAX_SPAN];
        UNROLL for (int x = 0; x < span; x++) {
            line[x] = columns[x][y];
        }
        transform_inputs(kind, line, transformed);
        UNROLL for (int x = 0; x < span; x++) {
            float *at = out + channel + offsets[y * span + x];
            prefetch_along_row(at, channel);
            vec_store(at, transformed[x]);
        }
    }
}

INLINE void input_tile(om_winograd_kind kind, int span, const float *const *pixels,
                       int64_t channels, float *out, const int32_t *offsets) {
    int64_t channel = 0;
    for (; channel + LANES <= channels; channel += LANES) {
        input_vector(kind, span, pixels, channel, LANES, out, offsets);
    }
    if (channel < channels) {
        input_vector(kind, span, pixels, channel, channels - channel, out, offsets);
    }
}

INLINE void output_vector(om_winograd_kind kind, int span, int outputs,
                          const om_winograd_output *args, int64_t channel, int64_t count) {
    const om_target *target = &args->target;
    vec columns[OM_MAX_SPAN][OM_MAX_TILE];
    vec line[OM_MAX_SPAN];
    for (int x = 0; x < span; x++) {
        UNROLL for (int y = 0; y < span; y++) {
            const float *at = args->sums + channel + args->offsets[y * span + x];
            prefetch_along_row(at, channel);
            line[y] = vec_load(at);
        }
        transform_sums(kind, line, columns[x]);
    }
    vec bias = vec_splat(0);
    if (target->bias) {
        bias = load_up_to(target->bias + channel, count);
    }
    for (int64_t y = 0; y < outputs && y < args->height; y++) {
        vec pixels[OM_MAX_TILE];
        UNROLL for (int x = 0; x < span; x++) {
            line[x] = columns[x][y];
        }
        transform_sums(kind, line, pixels);
        UNROLL for (int x = 0; x < outputs; x++) {
            if (x < args->width) {
                int64_t at = y * args->line_stride + x * target->stride + channel;
                vec sum = pixels[x] + bias;
                if (target->residual) {
                    sum += load_up_to(target->residual + at, count);
                }
                store_up_to(target->data + at, target->relu ? vec_relu(sum) : sum, count);
            }
        }
    }
}

INLINE void output_tile(om_winograd_kind kind, int span, int outputs, om_winograd_output args) {
    int64_t channel = 0;
    for (; channel + LANES <= args.channels; channel += LANES) {
        output_vector(kind, span, outputs, &args, channel, LANES);
    }
    if (channel < args.channels) {
        output_vector(kind, span, outputs, &args, channel, args.channels - channel);
    }
}

#define DEFINE_TRANSFORMS(input_name, output_name, kind, span, outputs)                            \
    static void input_name(const float *const *pixels, int64_t channels, float *out,               \
                           const int32_t *offsets) {                                               \
        input_tile(kind, span, pixels, channels, out, offsets);                                    \
    }                                                                                              \
    static void output_name(const om_winograd_output *args) {                                      \
        output_tile(kind, span, outputs, *args);                                                   \
    }
DEFINE_TRANSFORMS(input_2, output_2, OM_WINOGRAD_2, 4, 2)
DEFINE_TRANSFORMS(input_4, output_4, OM_WINOGRAD_4, 6, 4)
DEFINE_TRANSFORMS(input_2_strided, output_2_strided, OM_WINOGRAD_2_STRIDED, 5, 2)
DEFINE_TRANSFORMS(input_4_strided, output_4_strided, OM_WINOGRAD_4_STRIDED, 9, 4)

#endif
