/* Every integer kernel template, and the initializer of an om_int8_kernels that holds them. */
#ifndef OM_BACKENDS_CPU_INT8_KERNELS_TABLE_H
#define OM_BACKENDS_CPU_INT8_KERNELS_TABLE_H

#include "backends/cpu/int8/kernels.h"
#include "backends/cpu/int8/kernels/bytes.h"
#include "backends/cpu/int8/kernels/conv.h"

#define INT8_KERNELS_WITH(name, tiles)                                                             \
    { .isa = (name), .lanes = LANES, .conv = CONV_KERNELS(tiles), .bytes = BYTE_KERNELS }
#define INT8_KERNEL_TABLE INT8_KERNELS_WITH(ISA_NAME, NULL)

#endif
