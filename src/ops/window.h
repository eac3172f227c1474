/* The sliding window that convolution and pooling share. */
#ifndef OM_OPS_WINDOW_H
#define OM_OPS_WINDOW_H

#include "core/shape.h"

#include <ommat/ops.h>

enum { OM_MAX_WINDOW_RANK = 3 };

/* Output o, tap t reads input o * stride + t * dilation - pad_before. */
typedef struct om_window_axis {
    int64_t size, stride, dilation, pad_before, pad_after;
} om_window_axis;

/* The inputs from a window's first tap to its last; and those under so many outputs. */
static inline int64_t om_axis_extent(const om_window_axis *axis) {
    return (axis->size - 1) * axis->dilation + 1;
}

static inline int64_t om_inputs_under(const om_window_axis *axis, int64_t outputs) {
    return (outputs - 1) * axis->stride + om_axis_extent(axis);
}

/* One axis for each dimension of the input after N and C. */
typedef struct om_window {
    int64_t rank;
    om_window_axis axes[OM_MAX_WINDOW_RANK];
} om_window;

/* A window as users state it: one entry an axis, where 0 means 1; padding has two. */
typedef struct om_window_request {
    const int64_t *size;
    const int32_t *stride, *dilation, *padding;
    om_padding_mode padding_mode;
} om_window_request;

/* Checks a request, and turns its padding mode into amounts. */
om_status om_window_resolve(const om_window_request *request, const om_shape *input,
                            om_window *window);

/* The input's shape, with each spatial dimension replaced by the number of windows along it. */
om_status om_window_output(const om_window *window, om_pool_rounding rounding,
                           const om_shape *input, om_shape *output);

/* One tap and no padding; the stride is free. */
bool om_window_is_pointwise(const om_window *window);

/* Pointwise, at stride 1. */
static inline bool om_window_is_identity(const om_window *window) {
    bool strides = false;
    for (int axis = 0; axis < window->rank; axis++) {
        strides = strides || window->axes[axis].stride > 1;
    }
    return !strides && om_window_is_pointwise(window);
}

/* The taps [first, end) of one window that fall on inputs [low, high). Tap 0 is at origin. */
typedef struct om_tap_range {
    int64_t origin, first, end;
} om_tap_range;

static inline om_tap_range om_taps_within(const om_window_axis *axis, int64_t output, int64_t low,
                                          int64_t high) {
    om_tap_range range = {output * axis->stride - axis->pad_before, 0, axis->size};
    if (range.origin < low) {
        range.first = (low - range.origin + axis->dilation - 1) / axis->dilation;
    }
    if (range.origin + (axis->size - 1) * axis->dilation >= high) {
        range.end = (high - range.origin + axis->dilation - 1) / axis->dilation;
    }
    if (range.end <= range.first) {
        range.first = range.end = 0;
    }
    return range;
}

#endif
