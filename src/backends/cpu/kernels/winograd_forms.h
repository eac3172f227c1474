/* The input and output transforms of the forms in winograd_form.c. Vectors run along channels. */
#ifndef OM_BACKENDS_CPU_KERNELS_WINOGRAD_FORMS_H
#define OM_BACKENDS_CPU_KERNELS_WINOGRAD_FORMS_H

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
        int64_t step = kind == OM_WINOGRAD_4_STRIDED ? 2 : 1;
        t[3] = d[3 * step] - d[step];
        t[0] = plus_times(t[3], 0.5, d[0] - d[2 * step]);
        t[1] = plus_times(d[3 * step], 0.5, d[2 * step] - d[step]);
        t[2] = plus_times(plus_times(d[3 * step], -1.5, d[2 * step]), 0.5, d[step]);
        t[4] = plus_times(d[4 * step] - d[2 * step], -0.5, t[3]);
        UNROLL for (int i = 0; i < 4; i++) {
            t[5 + i] = d[step * i + step - 1];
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
    } else if (kind == OM_WINOGRAD_4_STRIDED) {
        vec even = m[1] + m[2];
        vec odd = m[1] - m[2];
        y[0] = m[0] + m[3] + even + m[5];
        y[1] = plus_times(odd + m[6], 0.5, m[3]);
        y[2] = plus_times(even + m[7], 0.25, m[3]);
        y[3] = plus_times(odd + m[8] + m[4], 0.125, m[3]);
    } else {
        vec even = m[1] + m[2];
        vec odd = m[1] - m[2];
        y[1] = m[0] + m[3] + even;
        y[3] = plus_times(odd, 0.5, m[3]);
        y[5] = plus_times(even, 0.25, m[3]);
        y[7] = plus_times(odd + m[4], 0.125, m[3]);
        UNROLL for (int64_t i = 0; i < 4; i++) {
            y[2 * i] = m[5 + i];
        }
    }
}

/* The transpose of transform_sums. */
INLINE void transform_gradients(om_winograd_kind kind, const vec *y, vec *m) {
    m[0] = y[0];
    if (kind == OM_WINOGRAD_2) {
        m[1] = y[0] + y[1];
        m[2] = y[0] - y[1];
        m[3] = y[1];
    } else if (kind == OM_WINOGRAD_4) {
        vec near_even = plus_times(y[0], 0.5, y[2]);
        vec near_odd = plus_times(y[1], 0.5, y[3]);
        vec far_even = plus_times(y[0], 2, y[2]);
        vec far_odd = plus_times(y[1], 2, y[3]);
        m[1] = plus_times(near_even, M_SQRT1_2, near_odd);
        m[2] = plus_times(near_even, -M_SQRT1_2, near_odd);
        m[3] = plus_times(far_even, M_SQRT2, far_odd);
        m[4] = plus_times(far_even, -M_SQRT2, far_odd);
        m[5] = y[3];
    } else if (kind == OM_WINOGRAD_2_STRIDED) {
        m[1] = y[0] + y[1];
        m[3] = y[0];
        m[2] = m[4] = y[1];
    } else {
        m[1] = (y[0] + y[2]) + (y[1] + y[3]);
        m[2] = (y[0] + y[2]) - (y[1] + y[3]);
        m[3] = plus_times(plus_times(y[0], 0.5, y[1]), 0.25, plus_times(y[2], 0.5, y[3]));
        m[4] = y[3];
        UNROLL for (int i = 0; i < 4; i++) {
            m[5 + i] = y[i];
        }
    }
}

/* A tile's rows are more streams than the hardware follows. */
INLINE void prefetch_along_row(const float *at, int64_t channel) {
    if (channel % OM_LINE_FLOATS == 0) {
        prefetch_lines_on(at, 2);
    }
}

/* A transform from side by side pixels to span by span positions. All of it is constant. */
typedef struct expansion {
    om_winograd_kind kind;
    bool of_gradients;
    int side, span;
    bool paired; /* See om_bf16_kernels. */
} expansion;

/* The file that includes this one defines it, in its own precision. */
INLINE void store_position(bool paired, float *out, int32_t offset, int64_t channel,
                           int64_t band_stride, vec value);

INLINE void expand_line(expansion how, const vec *from, vec *to) {
    if (how.of_gradients) {
        transform_gradients(how.kind, from, to);
    } else {
        transform_inputs(how.kind, from, to);
    }
}

INLINE void input_vector(expansion how, const float *const *pixels, int64_t channel, int64_t count,
                         float *out, const int32_t *offsets, int64_t band_stride) {
    vec columns[OM_MAX_SPAN][OM_MAX_SPAN];
    vec line[OM_MAX_SPAN];
    for (int x = 0; x < how.side; x++) {
        UNROLL for (int y = 0; y < how.side; y++) {
            line[y] = load_up_to(pixels[y * how.side + x] + channel, count);
        }
        expand_line(how, line, columns[x]);
    }
    for (int y = 0; y < how.span; y++) {
        vec transformed[OM_MAX_SPAN];
        UNROLL for (int x = 0; x < how.side; x++) {
            line[x] = columns[x][y];
        }
        expand_line(how, line, transformed);
        UNROLL for (int x = 0; x < how.span; x++) {
            store_position(how.paired, out, offsets[y * how.span + x], channel, band_stride,
                           transformed[x]);
        }
    }
}

INLINE void input_tile(expansion how, const float *const *pixels, int64_t channels, float *out,
                       const int32_t *offsets, int64_t band_stride) {
    int64_t channel = 0;
    for (; channel + LANES <= channels; channel += LANES) {
        input_vector(how, pixels, channel, LANES, out, offsets, band_stride);
    }
    if (channel < channels) {
        input_vector(how, pixels, channel, channels - channel, out, offsets, band_stride);
    }
}

INLINE vec inner_product(const vec *a, const vec *b) {
    return vec_fma(a[2], b[2], vec_fma(a[1], b[1], a[0] * b[0]));
}

#define DEFINE_EXPANSION(name, ...)                                                                \
    static void name(const float *const *pixels, int64_t channels, float *out,                     \
                     const int32_t *offsets, int64_t band_stride) {                                \
        input_tile((expansion){__VA_ARGS__}, pixels, channels, out, offsets, band_stride);         \
    }

#endif
