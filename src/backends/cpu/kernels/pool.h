#ifndef OM_BACKENDS_CPU_KERNELS_POOL_H
#define OM_BACKENDS_CPU_KERNELS_POOL_H

#include "backends/cpu/kernels/common.h"

#define POOL_KERNELS                                                                               \
    { 0 }

#endif
