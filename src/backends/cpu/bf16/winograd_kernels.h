/* Winograd's transforms, in f32, with their results rounded to bf16. */
#ifndef OM_BACKENDS_CPU_BF16_WINOGRAD_KERNELS_H
#define OM_BACKENDS_CPU_BF16_WINOGRAD_KERNELS_H

#include "backends/cpu/kernels/winograd_forms.h"

INLINE void store_position(bool paired, float *out, int32_t offset, int64_t channel,
                           int64_t band_stride, vec value) {
    if (!paired) {
        float *at = out + offset + channel / 2;
        prefetch_along_row(at, channel / 2);
        vec_store_low_half(at, vec_round_in_order(value, value));
        return;
    }
    float *at = out + om_band_offset(channel, band_stride) + (offset & ~1);
    if (offset & 1) {
        vec_store_odd_halves(at, vec_round_in_pairs(value, value));
    } else {
        prefetch_along_row(at, channel);
        vec_store(at, vec_round_in_pairs(value, vec_splat(0)));
    }
}

DEFINE_EXPANSION(input_2, OM_WINOGRAD_2, false, 4, 4, false)
DEFINE_EXPANSION(input_4, OM_WINOGRAD_4, false, 6, 6, false)
DEFINE_EXPANSION(input_2_strided, OM_WINOGRAD_2_STRIDED, false, 5, 5, false)
DEFINE_EXPANSION(input_4_strided, OM_WINOGRAD_4_STRIDED, false, 9, 9, false)
DEFINE_EXPANSION(paired_input_4, OM_WINOGRAD_4, false, 6, 6, true)
DEFINE_EXPANSION(paired_gradient_4, OM_WINOGRAD_4, true, 4, 6, true)

INLINE void filter_columns(const vec *factors, const float *taps, int64_t count, vec *columns) {
    UNROLL for (int64_t x = 0; x < 3; x++) {
        const float *column = taps + x * count;
        columns[x] = inner_product(factors, (vec[]){vec_load(column), vec_load(column + 3 * count),
                                                    vec_load(column + 6 * count)});
    }
}

static void winograd_filter_row(const om_winograd_form *form, int row, const float *taps,
                                int64_t count, float *slots, int64_t slot_stride) {
    vec factors[OM_MAX_SLOTS][3];
    int slot_count = form->slots;
    for (int i = 0; i < 3 * slot_count; i++) {
        factors[i / 3][i % 3] = vec_splat((float)form->filter[i / 3][i % 3]);
    }
    for (int64_t pair = 0; 2 * pair < count; pair += PANEL) {
        for (int64_t i = 0; i < PANEL; i += LANES) {
            vec even[3];
            vec odd[3] = {0};
            filter_columns(factors[row], taps + 2 * pair + i, count, even);
            if (2 * pair + PANEL < count) {
                filter_columns(factors[row], taps + 2 * pair + PANEL + i, count, odd);
            }
            for (int x = 0; x < slot_count; x++) {
                vec_store(slots + x * slot_stride + pair + i,
                          vec_round_in_pairs(inner_product(factors[x], even),
                                             inner_product(factors[x], odd)));
            }
        }
    }
}

/* The gradients' forms at stride 2 would enlarge the rounding error most, and save least. */
#define WINOGRAD_KERNELS                                                                           \
    .winograd_input = {input_2, input_4, input_2_strided, input_4_strided},                        \
    .paired_input = {[OM_WINOGRAD_4] = paired_input_4},                                            \
    .paired_gradient = {[OM_WINOGRAD_4] = paired_gradient_4},                                      \
    .winograd_filter_row = winograd_filter_row

#endif
