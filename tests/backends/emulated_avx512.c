/* The AVX-512 kernels over SIMDe's portable intrinsics, for processors that lack the real ones. */
#include "backends/emulated_avx512.h"

#include "backends/cpu/avx512/vector.h"

#include "backends/cpu/kernels/table.h"

extern const om_cpu_kernels emulated_avx512;
const om_cpu_kernels emulated_avx512 = KERNEL_TABLE;
