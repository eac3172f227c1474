#include "backends/cpu/generic/vector.h"

#include "backends/cpu/kernels/table.h"

const om_cpu_kernels om_kernels_generic = KERNEL_TABLE;
