/* The initializer of an om_qconv_kernels. */
#ifndef OM_BACKENDS_CPU_INT8_KERNELS_CONV_H
#define OM_BACKENDS_CPU_INT8_KERNELS_CONV_H

#include "backends/cpu/int8/kernels/depthwise.h"
#include "backends/cpu/int8/kernels/quads.h"
#include "backends/cpu/int8/kernels/winograd.h"

#define CONV_KERNELS(tiles)                                                                        \
    {                                                                                              \
        .tile_rows = TILE_ROWS, .panel = PANEL, .byte_bias = BYTE_BIAS,                            \
        .needs_headroom = NEEDS_HEADROOM, .byte_cycles = BYTE_CYCLES, .pair_cycles = PAIR_CYCLES,  \
        .pair_product = NEEDS_HEADROOM ? pair_product : NULL, .word_cycles = WORD_CYCLES,          \
        .byte_product = byte_product, .word_product = word_product, .widen = widen,                \
        .winograd_input = winograd_input, .winograd_products = winograd_products,                  \
        .winograd_output = winograd_output, .depthwise_input = depthwise_input,                    \
        .depthwise_line = depthwise_line, .quads_lines = QUADS_LINES, .tile_product = (tiles)      \
    }

#endif
