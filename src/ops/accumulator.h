/* The integer ops sum products with bytes in 32 bits. */
#ifndef OM_OPS_ACCUMULATOR_H
#define OM_OPS_ACCUMULATOR_H

#include "core/shape.h"

/* The most that the absolute weights of one sum may add up to. A pooling's are ones. */
enum { OM_MOST_TOTAL_WEIGHT = INT32_MAX / UINT8_MAX };

/* The first channel of a row-major i8 filter that is past the limit, or -1. *total is then
 * what that channel's absolute weights add up to. */
int64_t om_overflowing_channel(const om_shape *shape, const int8_t *weights, int64_t *total);

#endif
