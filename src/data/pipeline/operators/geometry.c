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
} resizing;

static om_status prepare_resize(om_stream *stream, const void *options) {
    resizing *to = stream->attrs;
    OM_READ_OPTIONS(&to->how, options);
    if ((unsigned)to->how.fit > OM_FIT_NOT_LARGER) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "unknown fit %d", (int)to->how.fit);
    }
    if ((size_t)to->how.resampling >= OM_COUNT(filters)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "unknown resampling %d", (int)to->how.resampling);
    }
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
    return om_lazy_resize(&result->image, filters[to->how.resampling], height, width,
                          operation->scratch);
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

/* Pixel centres are at halves, and the point lies within the image. */
static void interpolate(const om_pixels *from, double y, double x, uint8_t *to) {
    int32_t below = (int32_t)(y + 0.5);
    int32_t right = (int32_t)(x + 0.5);
    float down = (float)(y + 0.5 - below);
    float across = (float)(x + 0.5 - right);
    const uint8_t *upper = om_pixel_at(from, om_max(below - 1, 0), 0);
    const uint8_t *lower = om_pixel_at(from, om_min(below, from->height - 1), 0);
    int64_t first = om_max(right - 1, 0) * from->channels;
    int64_t second = om_min(right, from->width - 1) * from->channels;
    for (int32_t c = 0; c < from->channels; c++) {
        float top =
            (float)upper[first + c] + across * (float)(upper[second + c] - upper[first + c]);
        float bottom =
            (float)lower[first + c] + across * (float)(lower[second + c] - lower[first + c]);
        to[c] = (uint8_t)lrintf(top + down * (bottom - top));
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
    for (int32_t row = 0; row < from.height; row++) {
        double dy = row + 0.5 - middle_y;
        for (int32_t column = 0; column < from.width; column++) {
            double dx = column + 0.5 - middle_x;
            double y = middle_y + sine * dx + cosine * dy;
            double x = middle_x + cosine * dx - sine * dy;
            uint8_t *pixel = om_pixel_at(&turned, row, column);
            if (y >= 0 && y < from.height && x >= 0 && x < from.width) {
                interpolate(&from, y, x, pixel);
            } else {
                for (int32_t c = 0; c < from.channels; c++) {
                    pixel[c] = (uint8_t)how->fill[c];
                }
            }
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
