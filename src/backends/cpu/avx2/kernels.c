#include "backends/cpu/avx2/vector.h"

#include "backends/cpu/kernels/table.h"

const om_cpu_kernels om_kernels_avx2 = KERNEL_TABLE;
