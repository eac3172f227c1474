/* The bf16 microkernels' contracts.
 *
 * Two bf16 numbers that are neighbours in a product's depth take the place of one float, the
 * earlier in its low half. One instruction multiplies two such pairs and adds both products, so the
 * f32 products serve unchanged, over half the depth. An odd depth ends with a zero. */
#ifndef OM_BACKENDS_CPU_BF16_KERNELS_H
#define OM_BACKENDS_CPU_BF16_KERNELS_H

#include "backends/cpu/kernels.h"

/* The products take so many steps along their lookahead for each one of f32's: they have half the
 * time in which to fetch as much. */
enum { OM_BF16_FETCHES = 4 };

/* Rounds a matrix whose depth is its rows, and pairs them. The result is padded to whole vectors,
 * and is in bands unless band_stride is OM_BAND. */
typedef struct om_row_pairing {
    const float *from;
    int64_t from_stride, rows, length;
    float *to;
    int64_t pair_stride, band_stride;
} om_row_pairing;

typedef struct om_bf16_kernels {
    /* The time of a step of the products, over that of f32's. Its work is twice theirs. */
    double step_cost;
    bool has_tiles; /* The products run on AMX, 32 rows at a time. */

    /* As those of the om_cpu_kernels with the same panel, with depths in pairs. */
    void (*gemm)(const om_gemm *args);
    void (*outer_products)(const om_outer_products *args);

    /* Rounds as it copies. to_stride counts bf16 numbers. */
    void (*round_rows)(void *to, int64_t to_stride, const float *from, int64_t from_stride,
                       int64_t rows, int64_t length);
    void (*pair_rows)(const om_row_pairing *args);

    /* As those of om_cpu_kernels, and then rounded. NULL for a form that bf16 does not take. The
     * inputs' rows are plain, and the filter's slots have count / 2 floats, in whole panels. */
    om_winograd_input_fn *winograd_input[OM_WINOGRAD_FORMS];
    om_winograd_filter_row_fn *winograd_filter_row;
    /* For a product whose depth is tiles. An odd offset is the second of the pair just before it.
     * An even one is the first, and clears the second. */
    om_winograd_input_fn *paired_input[OM_WINOGRAD_FORMS], *paired_gradient[OM_WINOGRAD_FORMS];
} om_bf16_kernels;

/* The same code, with AMD's costs and with Intel's. */
extern const om_bf16_kernels om_bf16_avx512_fast, om_bf16_avx512_slow;
extern const om_bf16_kernels om_bf16_amx;

void om_amx_gemm(const om_gemm *args);
void om_amx_outer_products(const om_outer_products *args);

static inline int64_t om_bf16_pairs(int64_t count) {
    return (count + 1) / 2;
}

#endif
