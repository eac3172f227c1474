#include "backends/cpu/int8/avx512/vector.h"

#include "backends/cpu/int8/kernels/table.h"

const om_int8_kernels om_int8_avx512_vnni = INT8_KERNEL_TABLE;
const om_int8_kernels om_int8_amx = INT8_KERNELS_WITH(ISA_NAME, om_amx_tile_product);
