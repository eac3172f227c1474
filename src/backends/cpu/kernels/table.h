/* Every kernel template, and the initializer of an om_cpu_kernels that holds them. */
#ifndef OM_BACKENDS_CPU_KERNELS_TABLE_H
#define OM_BACKENDS_CPU_KERNELS_TABLE_H

#include "backends/cpu/kernels/bands.h"
#include "backends/cpu/kernels/depthwise.h"
#include "backends/cpu/kernels/depthwise_lines.h"
#include "backends/cpu/kernels/diagonals.h"
#include "backends/cpu/kernels/elements.h"
#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/kernels/machine.h"
#include "backends/cpu/kernels/narrow.h"
#include "backends/cpu/kernels/outer.h"
#include "backends/cpu/kernels/peak.h"
#include "backends/cpu/kernels/pool.h"
#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/kernels/softmax.h"
#include "backends/cpu/kernels/window.h"
#include "backends/cpu/kernels/winograd.h"

#ifdef HAS_CROSSED_PRODUCTS
#include "backends/cpu/kernels/crossed_outer.h"
#define CROSSED_KERNELS (&crossed_kernels)
#else
#define CROSSED_KERNELS NULL
#endif

#ifdef HAS_SKIPPING_PRODUCTS
#include "backends/cpu/kernels/skipping.h"
#define SKIPPING_KERNELS (&skipping_kernels)
#else
#define SKIPPING_KERNELS NULL
#endif

#ifdef HAS_WIDE_TRANSPOSE
#include "backends/cpu/kernels/transpose.h"
#define TRANSPOSE_ROWS transpose_rows
#else
#include "backends/cpu/transpose.h"
#define TRANSPOSE_ROWS om_transpose_rows
#endif

#define KERNEL_TABLE                                                                               \
    {                                                                                              \
        .isa = ISA_NAME, .lanes = LANES, .panel = PANEL, .gemm = gemm,                             \
        .quarter_sums = quarter_sums,                                                              \
        .winograd_input = {input_2, input_4, input_2_strided, input_4_strided, input_8_spread},    \
        .winograd_output = {output_2, output_4, output_2_strided, output_4_strided,                \
                            output_8_spread},                                                      \
        .winograd_gradient = {gradient_2, gradient_4, gradient_2_strided, gradient_4_strided},     \
        .winograd_filter = winograd_filter, .winograd_taps = winograd_taps,                        \
        .outer_products = outer_products, .pack_bands = pack_bands,                                \
        .strassen_bands = strassen_bands, .winograd_filter_row = winograd_filter_row,              \
        .narrow_product = narrow_product, .diagonal_product = diagonal_product,                    \
        .depthwise_lines = {{depthwise_3_by_1, depthwise_3_by_2},                                  \
                            {depthwise_5_by_1, depthwise_5_by_2},                                  \
                            {depthwise_7_by_1}},                                                   \
        .normalize_row = normalize_row, .depthwise_sums = depthwise_sums, .max_pool = max_pool,    \
        .avg_pool = avg_pool, .copy_rows = copy_rows, .scale_row = scale_row,                      \
        .combine_rows = combine_rows, .softmax_row = softmax_row, .multiply_adds = multiply_adds,  \
        .elements = ELEMENT_KERNELS, .loops = {run_machine, fold_partials},                        \
        .pooling = POOL_KERNELS, .crossed = CROSSED_KERNELS, .skipping = SKIPPING_KERNELS,         \
        .transpose_rows = TRANSPOSE_ROWS,                                                          \
    }

#endif
