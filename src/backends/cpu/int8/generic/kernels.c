#include "backends/cpu/int8/generic/vector.h"

#include "backends/cpu/int8/kernels/table.h"

const om_int8_kernels om_int8_generic = INT8_KERNEL_TABLE;
