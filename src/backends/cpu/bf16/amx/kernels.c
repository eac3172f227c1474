#include "backends/cpu/avx512/vector.h"

#include "backends/cpu/bf16/amx/gemm.h"
#include "backends/cpu/bf16/amx/outer.h"

void om_amx_gemm(const om_gemm *args) {
    tile_gemm(args);
}

void om_amx_outer_products(const om_outer_products *args) {
    tile_outer_products(args);
}
