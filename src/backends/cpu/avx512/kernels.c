#include "backends/cpu/avx512/vector.h"

#include "backends/cpu/kernels/table.h"

const om_cpu_kernels om_kernels_avx512 = KERNEL_TABLE;
