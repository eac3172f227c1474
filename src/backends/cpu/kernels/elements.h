#ifndef OM_BACKENDS_CPU_KERNELS_ELEMENTS_H
#define OM_BACKENDS_CPU_KERNELS_ELEMENTS_H

#include "backends/cpu/kernels/common.h"

#define ELEMENT_KERNELS                                                                            \
    { .of = {0} }

#endif
