/* Resizing, flipping and rotating. */
#include "core/arithmetic.h"
#include "data/pipeline/operator.h"

#include <math.h>

OM_ENDS_WITH(om_resize_options, resampling);
OM_ENDS_WITH(om_rotate_options, reserved);

static const om_filter filters[] = {
    [OM_RESAMPLE_LINEAR] = OM_FILTER_BILINEAR, [OM_RESAMPLE_NEAREST] = OM_FILTER_NEAREST,
    [OM_RESAMPLE_CUBIC] = OM_FILTER_BICUBIC,   [OM_RESAMPLE_LANCZOS] = OM_FILTER_LANCZOS,
    [OM_RESAMPLE_BOX] = OM_FILTER_BOX,         [OM_RESAMPLE_HAMMING] = OM_FILTER_HAMMING,
};

om_resampling om_resampling_of(om_filter filter) {
    size_t found = 0;
    while (found < OM_COUNT(filters) && filters[found] != filter) {
        found++;
    }
    return (om_resampling)found;
}

om_status om_read_resizing(om_fit fit, om_resampling resampling, om_filter *filter) {
    if ((unsigned)fit > OM_FIT_NOT_LARGER) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "unknown fit %d", (int)fit);
    }
    if ((size_t)resampling >= OM_COUNT(filters)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "unknown resampling %d", (int)resampling);
    }
    *filter = filters[resampling];
    return OM_OK;
}

om_status om_check_sides(int64_t height, int64_t width) {
    if (om_min(height, width) < 1 || om_max(height, width) > OM_MAX_INPUT_SIDE) {
        return OM_FAIL(om_min(height, width) < 1 ? OM_ERROR_ARGUMENT : OM_ERROR_LIMIT,
                       "the size is %lldx%lld, but a side is from 1 to %d", (long long)width,
                       (long long)height, OM_MAX_INPUT_SIDE);
    }
    return OM_OK;
}

typedef struct resizing {
    int32_t height, width;
    om_resize_options how;
    om_filter filter;
} resizing;

static om_status prepare_resize(om_stream *stream, const void *options) {
    resizing *to = stream->attrs;
    OM_READ_OPTIONS(&to->how, options);
    OM_TRY(om_read_resizing(to->how.fit, to->how.resampling, &to->filter));
    bool stretches = to->how.fit == OM_FIT_STRETCH;
    stream->shape.dims[OM_HEIGHT] = stretches ? to->height : 0;
    stream->shape.dims[OM_WIDTH] = stretches ? to->width : 0;
    return om_check_sides(to->height, to->width);
}

/* side * after / before, to the nearest. */
static int64_t scaled(int64_t side, int64_t after, int64_t before) {
    return om_max((2 * side * after + before) / (2 * before), 1);
}

static om_status run_resize(om_operation *operation, om_item *result) {
    const resizing *to = operation->attrs;
    om_rect from = result->image.window;
    int64_t height = to->height;
    int64_t width = to->width;
    if (to->how.fit != OM_FIT_STRETCH) {
        bool rows_grow_more = height * from.width > width * from.height;
        if (rows_grow_more == (to->how.fit == OM_FIT_NOT_SMALLER)) {
            width = scaled(from.width, height, from.height);
        } else {
            height = scaled(from.height, width, from.width);
        }
    }
    return om_lazy_resize(&result->image, to->filter, height, width, operation->scratch);
}

om_stream *om_pipe_resize(om_pipeline *pipeline, om_stream *images, int32_t height, int32_t width,
                          const om_resize_options *options) {
    static const om_operator resize = {
        .name = "resize",
        .operands = {{"images", OM_IMAGES, false}},
        .gives = OM_IMAGES,
        .attrs_size = sizeof(resizing),
        .prepare = prepare_resize,
        .run = run_resize,
    };
    return om_add_stream(pipeline, &resize, OM_OPERANDS(images),
                         &(resizing){.height = height, .width = width}, options);
}

static om_status run_flip(om_operation *operation, om_item *result) {
    result->image.flip_columns ^= om_number_or(operation->in[1], 0) != 0;
    result->image.flip_rows ^= om_number_or(operation->in[2], 0) != 0;
    return OM_OK;
}

om_stream *om_pipe_flip(om_pipeline *pipeline, om_stream *images, om_stream *horizontal,
                        om_stream *vertical) {
    static const om_operator flip = {
        .name = "flip",
        .operands = {{"images", OM_IMAGES, false},
                     {"horizontal", OM_NUMBERS, true},
                     {"vertical", OM_NUMBERS, true}},
        .gives = OM_IMAGES,
        .run = run_flip,
    };
    return om_add_stream(pipeline, &flip, OM_OPERANDS(images, horizontal, vertical), NULL, NULL);
}

static om_status prepare_rotate(om_stream *stream, const void *options) {
    om_rotate_options *how = stream->attrs;
    OM_READ_OPTIONS(how, options);
    for (int c = 0; c < 3; c++) {
        if (how->fill[c] < 0 || how->fill[c] > UINT8_MAX) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "fill is from 0 to 255, not %d", how->fill[c]);
        }
    }
    return om_options_check_reserved(how->reserved);
}

/* Coordinates are in fixed point, and so are weights, whose products with a level fit 31 bits. */
enum { POINT_BITS = 32, SHARE_BITS = 11, WHOLE_SHARE = 1 << SHARE_BITS };

typedef struct point {
    int64_t y, x;
} point;

static point point_at(double y, double x) {
    return (point){llrint(ldexp(y, POINT_BITS)), llrint(ldexp(x, POINT_BITS))};
}

/* Pixel centres are at halves, and the point lies within the image. */
static inline void interpolate(const om_pixels *from, point at, uint8_t *restrict to) {
    int64_t y = (at.y >> (POINT_BITS - SHARE_BITS)) + WHOLE_SHARE / 2;
    int64_t x = (at.x >> (POINT_BITS - SHARE_BITS)) + WHOLE_SHARE / 2;
    int32_t down = (int32_t)(y & (WHOLE_SHARE - 1));
    int32_t across = (int32_t)(x & (WHOLE_SHARE - 1));
    const uint8_t *upper = om_pixel_at(from, om_max((y >> SHARE_BITS) - 1, 0), 0);
    const uint8_t *lower = om_pixel_at(from, om_min(y >> SHARE_BITS, from->height - 1), 0);
    int64_t left = om_max((x >> SHARE_BITS) - 1, 0) * from->channels;
    int64_t right = om_min(x >> SHARE_BITS, from->width - 1) * from->channels;
    for (int32_t c = 0; c < from->channels; c++) {
        int32_t top = upper[left + c] * (WHOLE_SHARE - across) + upper[right + c] * across;
        int32_t bottom = lower[left + c] * (WHOLE_SHARE - across) + lower[right + c] * across;
        int32_t sum = top * (WHOLE_SHARE - down) + bottom * down;
        to[c] = (uint8_t)((sum + WHOLE_SHARE * WHOLE_SHARE / 2) >> 2 * SHARE_BITS);
    }
}

/* Reads a row along a line. Given a constant for channels, the compiler unrolls their loops. */
static inline __attribute__((always_inline)) void read_line(om_pixels from, int32_t channels,
                                                            point at, point step,
                                                            const int32_t *fill,
                                                            uint8_t *restrict to) {
    from.channels = channels;
    for (int32_t i = 0; i < from.width; i++, to += channels, at.y += step.y, at.x += step.x) {
        if ((uint64_t)at.y >> POINT_BITS < (uint64_t)from.height &&
            (uint64_t)at.x >> POINT_BITS < (uint64_t)from.width) {
            interpolate(&from, at, to);
        } else {
            for (int32_t c = 0; c < channels; c++) {
                to[c] = (uint8_t)fill[c];
            }
        }
    }
}

static om_status run_rotate(om_operation *operation, om_item *result) {
    const om_rotate_options *how = operation->attrs;
    double angle = fmod(operation->in[1]->number, 360) * M_PI / 180;
    if (angle == 0) {
        return OM_OK;
    }
    OM_TRY(om_lazy_settle(&result->image, operation->scratch));
    om_pixels from = result->image.pixels;
    om_pixels turned;
    OM_TRY(om_pixels_take(operation->scratch, from.height, from.width, from.channels, &turned));
    double sine = sin(angle);
    double cosine = cos(angle);
    double middle_y = from.height / 2.0;
    double middle_x = from.width / 2.0;
    double dx = 0.5 - middle_x;
    point step = point_at(sine, cosine);
    for (int32_t row = 0; row < from.height; row++) {
        double dy = row + 0.5 - middle_y;
        point start =
            point_at(middle_y + sine * dx + cosine * dy, middle_x + cosine * dx - sine * dy);
        if (from.channels == 1) {
            read_line(from, 1, start, step, how->fill, om_pixel_at(&turned, row, 0));
        } else {
            read_line(from, 3, start, step, how->fill, om_pixel_at(&turned, row, 0));
        }
    }
    result->image = om_lazy_pixels(turned);
    return OM_OK;
}

om_stream *om_pipe_rotate(om_pipeline *pipeline, om_stream *images, om_stream *degrees,
                          const om_rotate_options *options) {
    static const om_operator rotate = {
        .name = "rotate",
        .operands = {{"images", OM_IMAGES, false}, {"degrees", OM_NUMBERS, false}},
        .gives = OM_IMAGES,
        .attrs_size = sizeof *options,
        .prepare = prepare_rotate,
        .run = run_rotate,
    };
    return om_add_stream(pipeline, &rotate, OM_OPERANDS(images, degrees), NULL, options);
}
