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
} expansion;

INLINE void expand_line(expansion how, const vec *from, vec *to) {
    if (how.of_gradients) {
        transform_gradients(how.kind, from, to);
    } else {
        transform_inputs(how.kind, from, to);
    }
}

INLINE void input_vector(expansion how, const float *const *pixels, int64_t channel, int64_t count,
                         float *out, const int32_t *offsets) {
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
            float *at = out + offsets[y * how.span + x];
            prefetch_along_row(at, channel);
            vec_store(at, transformed[x]);
        }
    }
}

INLINE void input_tile(expansion how, const float *const *pixels, int64_t channels, float *out,
                       const int32_t *offsets, int64_t band_stride) {
    int64_t channel = 0;
    for (; channel + LANES <= channels; channel += LANES) {
        input_vector(how, pixels, channel, LANES, out + om_band_offset(channel, band_stride),
                     offsets);
    }
    if (channel < channels) {
        input_vector(how, pixels, channel, channels - channel,
                     out + om_band_offset(channel, band_stride), offsets);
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
                sum = is_usually_plain(target->activation)
                          ? (target->activation ? vec_relu(sum) : sum)
                          : activated(target->activation, sum);
                store_up_to(target->data + at, sum, count);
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

#define DEFINE_EXPANSION(name, ...)                                                                \
    static void name(const float *const *pixels, int64_t channels, float *out,                     \
                     const int32_t *offsets, int64_t band_stride) {                                \
        input_tile((expansion){__VA_ARGS__}, pixels, channels, out, offsets, band_stride);         \
    }
DEFINE_EXPANSION(input_2, OM_WINOGRAD_2, false, 4, 4)
DEFINE_EXPANSION(input_4, OM_WINOGRAD_4, false, 6, 6)
DEFINE_EXPANSION(input_2_strided, OM_WINOGRAD_2_STRIDED, false, 5, 5)
DEFINE_EXPANSION(input_4_strided, OM_WINOGRAD_4_STRIDED, false, 9, 9)
DEFINE_EXPANSION(input_8_spread, OM_WINOGRAD_8_SPREAD, false, 5, 9)
DEFINE_EXPANSION(gradient_2, OM_WINOGRAD_2, true, 2, 4)
DEFINE_EXPANSION(gradient_4, OM_WINOGRAD_4, true, 4, 6)
DEFINE_EXPANSION(gradient_2_strided, OM_WINOGRAD_2_STRIDED, true, 2, 5)
DEFINE_EXPANSION(gradient_4_strided, OM_WINOGRAD_4_STRIDED, true, 4, 9)

#define DEFINE_OUTPUT(name, kind, span, outputs)                                                   \
    static void name(const om_winograd_output *args) {                                             \
        output_tile(kind, span, outputs, *args);                                                   \
    }
DEFINE_OUTPUT(output_2, OM_WINOGRAD_2, 4, 2)
DEFINE_OUTPUT(output_4, OM_WINOGRAD_4, 6, 4)
DEFINE_OUTPUT(output_2_strided, OM_WINOGRAD_2_STRIDED, 5, 2)
DEFINE_OUTPUT(output_4_strided, OM_WINOGRAD_4_STRIDED, 9, 4)
DEFINE_OUTPUT(output_8_spread, OM_WINOGRAD_8_SPREAD, 9, 8)

INLINE vec inner_product(const vec *a, const vec *b) {
    return vec_fma(a[2], b[2], vec_fma(a[1], b[1], a[0] * b[0]));
}

/* In double, so that each transformed weight is rounded once. */
static void winograd_filter(const om_winograd_form *form, const float *restrict taps, int64_t count,
                            float *restrict slots, int64_t slot_stride) {
    enum { BLOCK = 8 }; /* Divides every panel's width. */
    for (int64_t y = 0; y < form->slots; y++) {
        const double *down = form->filter[y];
        for (int64_t start = 0; start < count; start += BLOCK) {
            double row[3][BLOCK];
            for (int64_t x = 0; x < 3; x++) {
                const float *column = taps + x * count + start;
                for (int i = 0; i < BLOCK; i++) {
                    row[x][i] = down[0] * column[i] + down[1] * column[3 * count + i] +
                                down[2] * column[6 * count + i];
                }
            }
            for (int x = 0; x < form->slots; x++) {
                const double *across = form->filter[x];
                float *to = slots + (y * form->slots + x) * slot_stride + start;
                for (int i = 0; i < BLOCK; i++) {
                    to[i] = (float)(across[0] * row[0][i] + across[1] * row[1][i] +
                                    across[2] * row[2][i]);
                }
            }
        }
    }
}

static void winograd_filter_row(const om_winograd_form *form, int row, const float *taps,
                                int64_t count, float *slots, int64_t slot_stride) {
    vec factors[OM_MAX_SLOTS][3];
    int slot_count = form->slots;
    for (int i = 0; i < 3 * slot_count; i++) {
        factors[i / 3][i % 3] = vec_splat((float)form->filter[i / 3][i % 3]);
    }
    for (int64_t start = 0; start < count; start += LANES) {
        vec columns[3];
        UNROLL for (int64_t x = 0; x < 3; x++) {
            const float *column = taps + x * count + start;
            columns[x] =
                inner_product(factors[row], (vec[]){vec_load(column), vec_load(column + 3 * count),
                                                    vec_load(column + 6 * count)});
        }
        for (int x = 0; x < slot_count; x++) {
            vec_store(slots + x * slot_stride + start, inner_product(factors[x], columns));
        }
    }
}

static void winograd_taps(const om_winograd_form *form, const float *slots, int64_t slot_stride,
                          int64_t count, float *taps) {
    float factors[OM_MAX_SLOTS][3];
    for (int i = 0; i < 3 * form->slots; i++) {
        factors[i / 3][i % 3] = (float)form->filter[i / 3][i % 3];
    }
    for (int64_t start = 0; start < count; start += LANES) {
        vec sums[9] = {0};
        for (int64_t y = 0; y < form->slots; y++) {
            vec row[3] = {0};
            for (int64_t x = 0; x < form->slots; x++) {
                vec slot = vec_load(slots + (y * form->slots + x) * slot_stride + start);
                UNROLL for (int s = 0; s < 3; s++) {
                    row[s] = vec_fma(vec_splat(factors[x][s]), slot, row[s]);
                }
            }
            UNROLL for (int tap = 0; tap < 9; tap++) {
                sums[tap] = vec_fma(vec_splat(factors[y][tap / 3]), row[tap % 3], sums[tap]);
            }
        }
        UNROLL for (int64_t tap = 0; tap < 9; tap++) {
            store_up_to(taps + tap * count + start, sums[tap], count - start);
        }
    }
}

#endif
