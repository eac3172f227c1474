#include "backends/cpu/neon/vector.h"

#include "backends/cpu/kernels/table.h"

const om_cpu_kernels om_kernels_neon = KERNEL_TABLE;
