#include "ops/accumulator.h"

#include <stdlib.h>

int64_t om_overflowing_channel(const om_shape *shape, const int8_t *weights, int64_t *total) {
    int64_t depth = om_shape_product(shape, 1, shape->rank);
    /* Few layers are deep enough for their weights to need reading. */
    for (int64_t k = 0; depth * -INT8_MIN > OM_MOST_TOTAL_WEIGHT && k < shape->dims[0]; k++) {
        *total = 0;
        for (int64_t i = 0; i < depth; i++) {
            *total += abs(weights[k * depth + i]);
        }
        if (*total > OM_MOST_TOTAL_WEIGHT) {
            return k;
        }
    }
    return -1;
}
