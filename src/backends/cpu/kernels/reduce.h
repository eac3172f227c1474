#ifndef OM_BACKENDS_CPU_KERNELS_REDUCE_H
#define OM_BACKENDS_CPU_KERNELS_REDUCE_H

#include "backends/cpu/kernels/common.h"

#define REDUCE_KERNELS                                                                             \
    { 0 }

#endif
