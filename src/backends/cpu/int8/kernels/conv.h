/* The initializer of an om_qconv_kernels. */
#ifndef OM_BACKENDS_CPU_INT8_KERNELS_CONV_H
#define OM_BACKENDS_CPU_INT8_KERNELS_CONV_H

#include "backends/cpu/int8/kernels/common.h"

#define CONV_KERNELS                                                                               \
    { .panel = LANES }

#endif
