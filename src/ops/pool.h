/* Max and average pooling. */
#ifndef OM_OPS_POOL_H
#define OM_OPS_POOL_H

#include "graph/graph.h"
#include "ops/window.h"

typedef struct om_pool_attrs {
    om_window window;
    int64_t rounding, count_padding;
    int64_t height, width; /* Of the image that is pooled. */
} om_pool_attrs;

extern const om_op om_op_max_pool2d, om_op_avg_pool2d;

/* Max pooling's derivatives, and each other's transposes. One picks the seed's element at each
 * window's maximum of the image; the other adds each of the seed's elements there. As in PyTorch,
 * the maximum is the last NaN, or else the first of the largest. */
enum { OM_POOL_SEED, OM_POOL_IMAGE };
extern const om_op om_op_max_pool2d_pick, om_op_max_pool2d_scatter;

/* Average pooling's transpose. */
extern const om_op om_op_avg_pool2d_spread;

/* One axis's factor of an average's divisor, at an output index. length is the input's. */
static inline int64_t om_pool_counted_taps(const om_pool_attrs *attrs, int spatial_axis,
                                           int64_t output, int64_t length) {
    const om_window_axis *axis = &attrs->window.axes[spatial_axis];
    om_tap_range taps = attrs->count_padding ? om_taps_within(axis, output, -axis->pad_before,
                                                              length + axis->pad_after)
                                             : om_taps_within(axis, output, 0, length);
    return taps.end - taps.first;
}

#endif
