/* The bf16 kernels, and the initializer of an om_bf16_kernels that holds them. They are compiled
 * behind a vector.h that adds to the f32 one:
 *
 *   vec_add_dots: sum + the dot product of one pair, held in a float, with each pair of a vector
 *   vec_round_in_order: the numbers of one vector and then those of another, as bf16
 *   vec_round_in_pairs: the same, taking them from each in turn
 *   vec_store_halves: up to 2 * LANES bf16 numbers
 *   vec_store_low_half: LANES of them; vec_store_odd_halves: the second of each pair */
#ifndef OM_BACKENDS_CPU_BF16_TABLE_H
#define OM_BACKENDS_CPU_BF16_TABLE_H

#include "backends/cpu/bf16/kernels.h"

#define vec_accumulate vec_add_dots
#define LOOKAHEAD_FETCHES OM_BF16_FETCHES
#include "backends/cpu/bf16/winograd_kernels.h"
#include "backends/cpu/kernels/outer.h"

static void round_rows(void *to, int64_t to_stride, const float *from, int64_t from_stride,
                       int64_t rows, int64_t length) {
    enum { HALVES = 2 * LANES };
    int64_t whole = length / HALVES * HALVES;
    int64_t rest = length - whole;
    for (int64_t r = 0; r < rows; r++) {
        uint16_t *out = (uint16_t *)to + r * to_stride;
        const float *in = from + r * from_stride;
        for (int64_t i = 0; i < whole; i += HALVES) {
            vec_store_halves(
                out + i, vec_round_in_order(vec_load(in + i), vec_load(in + i + LANES)), HALVES);
        }
        if (rest) {
            vec later = rest > LANES ? load_up_to(in + whole + LANES, rest - LANES) : vec_splat(0);
            vec_store_halves(out + whole, vec_round_in_order(load_up_to(in + whole, rest), later),
                             (int)rest);
        }
    }
}

INLINE void pair_with_next(const om_row_pairing *args, int64_t pair, bool has_next) {
    const float *even = args->from + 2 * pair * args->from_stride;
    float *to = args->to + pair * args->pair_stride;
    for (int64_t i = 0; i < args->length; i += LANES) {
        int64_t left = args->length - i;
        vec odd = has_next ? load_up_to(even + args->from_stride + i, left) : vec_splat(0);
        float *out = to + om_band_offset(i, args->band_stride);
        prefetch_lines_on(out, 2);
        vec_store(out, vec_round_in_pairs(load_up_to(even + i, left), odd));
    }
}

static void pair_rows(const om_row_pairing *given) {
    om_row_pairing args = *given; /* A copy, which the stores cannot alias. */
    for (int64_t pair = 0; pair < args.rows / 2; pair++) {
        pair_with_next(&args, pair, true);
    }
    if (args.rows % 2) {
        pair_with_next(&args, args.rows / 2, false);
    }
}

#define BF16_KERNELS_WITH(cost, tiles, product, outer)                                             \
    {                                                                                              \
        .step_cost = (cost), .has_tiles = (tiles), .gemm = (product), .outer_products = (outer),   \
        .round_rows = round_rows, .pair_rows = pair_rows, WINOGRAD_KERNELS                         \
    }
#define BF16_KERNEL_TABLE(cost) BF16_KERNELS_WITH(cost, false, gemm, outer_products)

#endif
