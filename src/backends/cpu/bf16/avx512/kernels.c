#include "backends/cpu/bf16/avx512/vector.h"

#include "backends/cpu/bf16/table.h"

/* Zen 4 and 5 start vdpbf16ps as often as a multiply-add. Sapphire Rapids starts one every other
 * cycle, against two multiply-adds in each, so there bf16 pays only where weights stream from
 * memory. */
const om_bf16_kernels om_bf16_avx512_fast = BF16_KERNEL_TABLE(1);
const om_bf16_kernels om_bf16_avx512_slow = BF16_KERNEL_TABLE(4);
const om_bf16_kernels om_bf16_amx =
    BF16_KERNELS_WITH(0.2, true, om_amx_gemm, om_amx_outer_products);
