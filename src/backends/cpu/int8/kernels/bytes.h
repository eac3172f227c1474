/* The initializer of an om_byte_kernels. */
#ifndef OM_BACKENDS_CPU_INT8_KERNELS_BYTES_H
#define OM_BACKENDS_CPU_INT8_KERNELS_BYTES_H

#include "backends/cpu/int8/kernels/bytewise.h"
#include "backends/cpu/int8/kernels/conversion.h"
#include "backends/cpu/int8/kernels/pool.h"

#define BYTE_KERNELS                                                                               \
    {                                                                                              \
        .quantize = u8_quantize, .dequantize = u8_dequantize,                                      \
        .quantize_planes = u8_quantize_planes, .add = u8_add, .mul = u8_mul,                       \
        .look_up = u8_look_up, .max_rows = u8_max_rows, .average = u8_average,                     \
    }

#endif
