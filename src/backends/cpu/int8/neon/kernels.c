#include "backends/cpu/int8/neon/vector.h"

#include "backends/cpu/int8/kernels/table.h"

const om_int8_kernels om_int8_neon_dot = INT8_KERNEL_TABLE;
