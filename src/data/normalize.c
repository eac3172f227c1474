#include "data/normalize.h"

#include "core/arithmetic.h"
#include "core/error.h"

#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Whole pixels and whole vectors. */
enum { RUN = 96 };

typedef struct float_image {
    float *first;
    size_t row_stride, plane_stride;
    size_t width, channels;
    double rescale;
    float mean[RUN], std[RUN]; /* The channels', over and over. */
} float_image;

ALWAYS_INLINE float normalized(int32_t level, double rescale, float mean, float std) {
    return ((float)(level * rescale) - mean) / std;
}

ALWAYS_INLINE void convert_run(const float_image *image, const uint8_t *restrict from, size_t count,
                               float *restrict to) {
    for (size_t i = 0; i < count; i++) {
        to[i] = normalized(from[i], image->rescale, image->mean[i], image->std[i]);
    }
}

ALWAYS_INLINE void convert_to_planes(const float_image *image, const uint8_t *restrict from,
                                     float *restrict red, float *restrict green,
                                     float *restrict blue) {
    for (size_t x = 0; x < image->width; x++) {
        red[x] = normalized(from[3 * x], image->rescale, image->mean[0], image->std[0]);
        green[x] = normalized(from[3 * x + 1], image->rescale, image->mean[1], image->std[1]);
        blue[x] = normalized(from[3 * x + 2], image->rescale, image->mean[2], image->std[2]);
    }
}

ALWAYS_INLINE void convert_row(const float_image *image, int32_t y, const uint8_t *row) {
    float *to = image->first + (size_t)y * image->row_stride;
    if (image->plane_stride) {
        convert_to_planes(image, row, to, to + image->plane_stride, to + 2 * image->plane_stride);
        return;
    }
    size_t count = image->width * image->channels;
    size_t at = 0;
    for (; at + RUN <= count; at += RUN) {
        convert_run(image, row + at, RUN, to + at);
    }
    convert_run(image, row + at, count - at, to + at);
}

static void put_row(const void *target, int32_t y, const uint8_t *row) {
    convert_row(target, y, row);
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static void put_row_avx2(const void *target, int32_t y,
                                                         const uint8_t *row) {
    convert_row(target, y, row);
}
#endif

/* The compiler vectorizes the same loops for each instruction set. */
static om_row_sink sink_into(const float_image *image, om_isa isa) {
#ifdef __x86_64__
    if (isa >= OM_ISA_AVX2) {
        return (om_row_sink){put_row_avx2, image};
    }
#endif
    (void)isa;
    return (om_row_sink){put_row, image};
}

static om_status pad(const om_normalization *how, om_rect crop, int32_t channels,
                     om_scratch *scratch, om_row_sink sink) {
    om_pixels line;
    OM_TRY(om_pixels_take(scratch, 1, crop.width, channels, &line));
    for (int64_t x = 0; x < crop.width; x++) {
        memcpy(om_pixel_at(&line, 0, x), how->padding, (size_t)channels);
    }
    for (int32_t y = 0; y < crop.height; y++) {
        sink.put(sink.target, y, line.first);
    }
    return OM_OK;
}

om_status om_normalize(om_lazy_image image, om_rect crop, const om_normalization *how,
                       om_scratch *scratch, float *out) {
    bool planar = how->layout == OM_NCHW && image.channels > 1;
    size_t pixel_stride = planar ? 1 : (size_t)image.channels;
    float_image target = {
        .first = out,
        .row_stride = (size_t)crop.width * pixel_stride,
        .plane_stride = planar ? (size_t)(crop.height * crop.width) : 0,
        .width = (size_t)crop.width,
        .channels = (size_t)image.channels,
        .rescale = how->rescale,
    };
    for (size_t i = 0; i < RUN; i++) {
        target.mean[i] = how->mean[image.channels == 1 ? 0 : i % 3];
        target.std[i] = how->std[image.channels == 1 ? 0 : i % 3];
    }
    om_row_sink sink = sink_into(&target, scratch->isa);

    om_rect seen = {.top = om_max(crop.top, 0), .left = om_max(crop.left, 0)};
    seen.height = om_min(crop.top + crop.height, image.window.height) - seen.top;
    seen.width = om_min(crop.left + crop.width, image.window.width) - seen.left;
    if (seen.height < crop.height || seen.width < crop.width) {
        OM_TRY(pad(how, crop, image.channels, scratch, sink));
    }
    if (seen.height <= 0 || seen.width <= 0) {
        return om_lazy_settle(&image, scratch); /* A damaged file is an error even so. */
    }
    om_lazy_crop(&image, seen);
    target.first = out + (size_t)(seen.top - crop.top) * target.row_stride +
                   (size_t)(seen.left - crop.left) * pixel_stride;
    target.width = (size_t)seen.width;
    return om_lazy_read(&image, scratch, sink);
}
