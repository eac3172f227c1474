/* A rectangle of an array [C, H, W], as runs of floats, in either layout. */
#ifndef OM_DATA_PIPELINE_OPERATORS_AREA_H
#define OM_DATA_PIPELINE_OPERATORS_AREA_H

#include "data/pipeline/operator.h"

typedef struct om_float_run {
    size_t offset, count;
} om_float_run;

static inline int64_t om_area_runs(const om_stream *arrays, om_rect area) {
    return area.height * (arrays->layout == OM_NHWC ? 1 : arrays->shape.dims[OM_CHANNELS]);
}

static inline om_float_run om_area_run(const om_stream *arrays, om_rect area, int64_t index) {
    const int64_t *dims = arrays->shape.dims;
    int64_t per_pixel = arrays->layout == OM_NHWC ? dims[OM_CHANNELS] : 1;
    int64_t row = index / area.height * dims[OM_HEIGHT] + area.top + index % area.height;
    return (om_float_run){(size_t)((row * dims[OM_WIDTH] + area.left) * per_pixel),
                          (size_t)(area.width * per_pixel)};
}

#endif
