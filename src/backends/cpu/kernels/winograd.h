/* Winograd's kernels in f32. */
#ifndef OM_BACKENDS_CPU_KERNELS_WINOGRAD_H
#define OM_BACKENDS_CPU_KERNELS_WINOGRAD_H

#include "backends/cpu/kernels/smooth.h"
#include "backends/cpu/kernels/winograd_forms.h"

INLINE void store_position(bool paired, float *out, int32_t offset, int64_t channel,
                           int64_t band_stride, vec value) {
    (void)paired;
    float *at = out + om_band_offset(channel, band_stride) + offset;
    prefetch_along_row(at, channel);
    vec_store(at, value);
}

DEFINE_EXPANSION(input_2, OM_WINOGRAD_2, false, 4, 4, false)
DEFINE_EXPANSION(input_4, OM_WINOGRAD_4, false, 6, 6, false)
DEFINE_EXPANSION(input_2_strided, OM_WINOGRAD_2_STRIDED, false, 5, 5, false)
DEFINE_EXPANSION(input_4_strided, OM_WINOGRAD_4_STRIDED, false, 9, 9, false)
DEFINE_EXPANSION(input_8_spread, OM_WINOGRAD_8_SPREAD, false, 5, 9, false)
DEFINE_EXPANSION(gradient_2, OM_WINOGRAD_2, true, 2, 4, false)
DEFINE_EXPANSION(gradient_4, OM_WINOGRAD_4, true, 4, 6, false)
DEFINE_EXPANSION(gradient_2_strided, OM_WINOGRAD_2_STRIDED, true, 2, 5, false)
DEFINE_EXPANSION(gradient_4_strided, OM_WINOGRAD_4_STRIDED, true, 4, 9, false)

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
    for (int64_t y = 0; args.target.activation >= OM_ACTIVATION_SILU && y < args.height; y++) {
        apply_smooth(args.target.activation, args.target.data + y * args.line_stride,
                     args.target.stride, args.width, args.channels);
    }
}

#define DEFINE_OUTPUT(name, kind, span, outputs)                                                   \
    static void name(const om_winograd_output *args) {                                             \
        output_tile(kind, span, outputs, *args);                                                   \
    }
DEFINE_OUTPUT(output_2, OM_WINOGRAD_2, 4, 2)
DEFINE_OUTPUT(output_4, OM_WINOGRAD_4, 6, 4)
DEFINE_OUTPUT(output_2_strided, OM_WINOGRAD_2_STRIDED, 5, 2)
DEFINE_OUTPUT(output_4_strided, OM_WINOGRAD_4_STRIDED, 9, 4)
DEFINE_OUTPUT(output_8_spread, OM_WINOGRAD_8_SPREAD, 9, 8)

/* In double, so that each transformed weight is rounded once. */
static void winograd_filter(const om_winograd_form *form, const float *restrict taps, int64_t count,
                            float *restrict slots, int64_t slot_stride) {
    enum { BLOCK = LANES < 8 ? LANES : 8 };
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
