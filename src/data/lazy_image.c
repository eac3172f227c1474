#include "data/lazy_image.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "data/codec.h"
#include "data/resize.h"

#include <string.h>

om_lazy_image om_lazy_pixels(om_pixels pixels) {
    om_rect all = {0, 0, pixels.height, pixels.width};
    return (om_lazy_image){
        .pixels = pixels, .channels = pixels.channels, .part = all, .window = all};
}

om_status om_lazy_decode(const uint8_t *bytes, size_t length, int32_t channels, bool apply_exif,
                         om_scratch *scratch, om_lazy_image *image) {
    om_codec *codec = NULL;
    OM_TRY(om_find_codec(bytes, length, &codec));
    if (codec == om_decode_jpeg) {
        om_jpeg_file file;
        OM_TRY(om_check_image_file_size(length));
        OM_TRY(om_jpeg_open(bytes, length, apply_exif, &file));
        om_rect all = {0, 0, file.height, file.width};
        *image = (om_lazy_image){.jpeg = file, .channels = channels, .part = all, .window = all};
        return OM_OK;
    }
    om_image decoded;
    OM_TRY(om_image_decode(bytes, length, channels, apply_exif, &decoded));
    om_pixels pixels = om_pixels_of(&decoded);
    om_status status = om_pixels_duplicate(scratch, channels, &pixels);
    om_image_free(&decoded);
    *image = om_lazy_pixels(pixels);
    return status;
}

void om_lazy_crop(om_lazy_image *image, om_rect part) {
    om_rect *narrowed = image->resized ? &image->window : &image->part;
    narrowed->top += image->flip_rows ? narrowed->height - part.top - part.height : part.top;
    narrowed->left += image->flip_columns ? narrowed->width - part.left - part.width : part.left;
    image->window.height = narrowed->height = part.height;
    image->window.width = narrowed->width = part.width;
}

static bool is_flipped(const om_lazy_image *image) {
    return image->flip_rows || image->flip_columns;
}

om_status om_lazy_resize(om_lazy_image *image, om_filter filter, int64_t height, int64_t width,
                         om_scratch *scratch) {
    return om_lazy_scale(image, filter, (om_scaling){0}, height, width, scratch);
}

om_status om_lazy_scale(om_lazy_image *image, om_filter filter, om_scaling scaling, int64_t height,
                        int64_t width, om_scratch *scratch) {
    bool whole =
        scaling.rows == 0 || (scaling.rows == (double)height && scaling.columns == (double)width);
    if (whole && height == image->window.height && width == image->window.width) {
        return OM_OK;
    }
    if (image->resized || is_flipped(image)) {
        OM_TRY(om_lazy_settle(image, scratch));
    }
    image->resized = true;
    image->filter = filter;
    image->scaling = scaling;
    image->may_shrink &= scaling.rows == 0;
    image->resized_height = height;
    image->resized_width = width;
    image->window = (om_rect){0, 0, height, width};
    return OM_OK;
}

static om_status fetch(const om_lazy_image *image, int32_t shrink, om_rect part,
                       om_scratch *scratch, om_pixels *pixels) {
    if (image->jpeg.bytes) {
        return om_jpeg_decode_part(&image->jpeg, shrink, part, image->channels, scratch, pixels);
    }
    *pixels = om_pixels_part(&image->pixels, part);
    return OM_OK;
}

/* As far as leaves the resizing no pixel to make up. */
static int32_t choose_shrink(const om_lazy_image *image) {
    int32_t shrink = 1;
    while (image->jpeg.bytes && image->may_shrink && shrink < OM_MAX_JPEG_SHRINK &&
           image->part.height >= image->resized_height * 2 * shrink &&
           image->part.width >= image->resized_width * 2 * shrink) {
        shrink *= 2;
    }
    return shrink;
}

/* A part's own corner is the origin, so that its weights do not depend on where it lies. */
static om_span span_of(int64_t start, int64_t length, int32_t shrink) {
    return (om_span){(double)(start % shrink) / shrink, (double)length / shrink};
}

/* seen is 0, or how many of the span's pixels the scaling takes in. */
static om_status sample_axis(const om_lazy_image *image, om_span span, double seen,
                             om_resize_window window, om_scratch *scratch, om_sampling *sampling) {
    if (seen == 0) {
        return om_sampling_create(image->filter, span, window, scratch, sampling);
    }
    return om_sampling_repeating(image->filter, image->scaling.antialias,
                                 (om_span){(span.length - seen) / 2, seen}, (int64_t)span.length,
                                 window, scratch, sampling);
}

static om_status read_resized(const om_lazy_image *image, om_scratch *scratch, om_row_sink sink) {
    int32_t shrink = choose_shrink(image);
    om_rect part =
        shrink > 1 ? om_jpeg_with_margins(&image->jpeg, shrink, image->part) : image->part;
    om_rect window = image->window;
    om_resize_window down = {image->resized_height, window.top, (int32_t)window.height};
    om_resize_window across = {image->resized_width, window.left, (int32_t)window.width};
    om_sampling rows;
    om_sampling columns;
    OM_TRY(sample_axis(image, span_of(part.top, part.height, shrink), image->scaling.rows, down,
                       scratch, &rows));
    OM_TRY(sample_axis(image, span_of(part.left, part.width, shrink), image->scaling.columns,
                       across, scratch, &columns));
    if (image->flip_rows) {
        om_sampling_reverse(&rows);
    }
    if (image->flip_columns) {
        om_sampling_reverse(&columns);
    }
    om_rect needed = {part.top / shrink + rows.source_first,
                      part.left / shrink + columns.source_first, rows.source_count,
                      columns.source_count};
    om_pixels source;
    OM_TRY(fetch(image, shrink, needed, scratch, &source));
    return om_resize_pixels(&source, &rows, &columns, scratch, sink);
}

static void reverse(const uint8_t *from, size_t width, int32_t channels, uint8_t *to) {
    if (channels == 1) {
        for (size_t x = 0; x < width; x++) {
            to[x] = from[width - 1 - x];
        }
    } else {
        for (size_t x = 0; x < width; x++) {
            memcpy(to + 3 * x, from + 3 * (width - 1 - x), 3);
        }
    }
}

om_status om_lazy_read(const om_lazy_image *image, om_scratch *scratch, om_row_sink sink) {
    if (image->resized) {
        return read_resized(image, scratch, sink);
    }
    om_pixels source;
    om_pixels line;
    OM_TRY(fetch(image, 1, image->part, scratch, &source));
    OM_TRY(om_pixels_take(scratch, 1, source.width, source.channels, &line));
    for (int32_t y = 0; y < source.height; y++) {
        const uint8_t *row = om_pixel_at(&source, image->flip_rows ? source.height - 1 - y : y, 0);
        if (image->flip_columns) {
            reverse(row, (size_t)source.width, source.channels, line.first);
            row = line.first;
        }
        sink.put(sink.target, y, row);
    }
    return OM_OK;
}

om_status om_lazy_settle(om_lazy_image *image, om_scratch *scratch) {
    om_pixels pixels;
    if (image->resized || is_flipped(image)) {
        OM_TRY(om_pixels_take(scratch, image->window.height, image->window.width, image->channels,
                              &pixels));
        OM_TRY(om_lazy_read(image, scratch, om_sink_into(&pixels)));
    } else {
        OM_TRY(fetch(image, 1, image->part, scratch, &pixels));
    }
    *image = om_lazy_pixels(pixels);
    return OM_OK;
}
