/* Positions in a batch of images. */
#ifndef OM_BACKENDS_REFERENCE_PLACES_H
#define OM_BACKENDS_REFERENCE_PLACES_H

#include "graph/graph.h"
#include "ops/window.h"

typedef struct om_place {
    int64_t n, c, y, x;
} om_place;

static inline om_place om_place_of(const om_shape *shape, om_layout layout, int64_t index) {
    int64_t channels = shape->dims[OM_C];
    int64_t height = shape->dims[OM_H];
    int64_t width = shape->dims[OM_W];
    int64_t n = index / (channels * height * width);
    if (layout == OM_NHWC) {
        return (om_place){n, index % channels, index / channels / width % height,
                          index / channels % width};
    }
    return (om_place){n, index / (height * width) % channels, index / width % height,
                      index % width};
}

static inline int64_t om_index_of(const om_shape *shape, om_layout layout, om_place at) {
    const int64_t *dims = shape->dims;
    return layout == OM_NHWC ? ((at.n * dims[OM_H] + at.y) * dims[OM_W] + at.x) * dims[OM_C] + at.c
                             : ((at.n * dims[OM_C] + at.c) * dims[OM_H] + at.y) * dims[OM_W] + at.x;
}

/* The coordinates of a row-major index, at any rank. */
static inline void om_coordinates_of(const om_shape *shape, int64_t index, int64_t *at) {
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        at[axis] = index % shape->dims[axis];
        index /= shape->dims[axis];
    }
}

/* The input position of a tap. This back end shares no index arithmetic with the tuned ones. */
static inline int64_t om_tap_position(const om_window_axis *axis, int64_t output, int64_t tap) {
    return output * axis->stride + tap * axis->dilation - axis->pad_before;
}

static inline bool om_is_inside(const om_shape *shape, om_place at) {
    return at.y >= 0 && at.y < shape->dims[OM_H] && at.x >= 0 && at.x < shape->dims[OM_W];
}

/* A matrix, as images of one pixel under a window of one tap. */
static inline om_shape om_as_images(const om_value *value) {
    const om_shape *shape = &value->shape;
    return shape->rank == 4 ? *shape : OM_SHAPE(shape->dims[0], shape->dims[1], 1, 1);
}

static inline om_window_axis om_axis_of(const om_window *window, int axis) {
    return window->rank ? window->axes[axis]
                        : (om_window_axis){.size = 1, .stride = 1, .dilation = 1};
}

#endif
