/* Every integer kernel template, and the initializer of an om_int8_kernels that holds them. */
#ifndef OM_BACKENDS_CPU_INT8_KERNELS_TABLE_H
#define OM_BACKENDS_CPU_INT8_KERNELS_TABLE_H

#include "backends/cpu/int8/kernels.h"
#include "backends/cpu/int8/kernels/bytes.h"
#include "backends/cpu/int8/kernels/conv.h"

#define INT8_KERNEL_TABLE                                                                          \
    { .isa = ISA_NAME, .lanes = LANES, .conv = CONV_KERNELS, .bytes = BYTE_KERNELS }

#endif
