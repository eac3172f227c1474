#define AVX_VNNI
#include "backends/cpu/int8/avx2/vector.h"

#include "backends/cpu/int8/kernels/table.h"

const om_int8_kernels om_int8_avx_vnni = INT8_KERNEL_TABLE;
