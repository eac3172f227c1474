#include "backends/cpu/int8/avx512/vector.h"

#include "backends/cpu/int8/amx/product.h"

void om_amx_tile_product(const om_qtiles *args) {
    tile_product(args);
}
