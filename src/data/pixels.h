/* Views of 8-bit pixels that something else owns. */
#ifndef OM_DATA_PIXELS_H
#define OM_DATA_PIXELS_H

#include "data/image.h"
#include "data/scratch.h"

typedef struct om_rect {
    int64_t top, left, height, width;
} om_rect;

typedef struct om_pixels {
    uint8_t *first;
    size_t stride; /* Bytes from row to row. */
    int32_t height, width, channels;
} om_pixels;

/* Takes the rows of an image as they are made. */
typedef struct om_row_sink {
    void (*put)(const void *target, int32_t y, const uint8_t *row);
    const void *target;
} om_row_sink;

/* Pixels with leftover contents, if their size is within the limits. */
om_status om_pixels_take(om_scratch *scratch, int64_t height, int64_t width, int32_t channels,
                         om_pixels *pixels);

/* A sink that stores rows in pixels. */
om_row_sink om_sink_into(const om_pixels *pixels);

/* Copies pixels, from RGB to grey or back if their channels differ. */
void om_pixels_copy(const om_pixels *from, const om_pixels *to);

/* Makes such a copy, and puts it in the place of pixels. */
om_status om_pixels_duplicate(om_scratch *scratch, int32_t channels, om_pixels *pixels);

static inline om_pixels om_pixels_of(const om_image *image) {
    return (om_pixels){image->pixels, om_image_row_bytes(image), image->height, image->width,
                       image->channels};
}

static inline uint8_t *om_pixel_at(const om_pixels *pixels, int64_t y, int64_t x) {
    return pixels->first + (size_t)y * pixels->stride + (size_t)(x * pixels->channels);
}

static inline om_pixels om_pixels_part(const om_pixels *pixels, om_rect part) {
    return (om_pixels){om_pixel_at(pixels, part.top, part.left), pixels->stride,
                       (int32_t)part.height, (int32_t)part.width, pixels->channels};
}

static inline size_t om_pixels_row_bytes(const om_pixels *pixels) {
    return (size_t)pixels->width * (size_t)pixels->channels;
}

/* The luma of ITU-R BT.601, in the 16-bit fixed point that gives Pillow's values. */
static inline uint8_t om_luma(const uint8_t *rgb) {
    return (uint8_t)((19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + 32768) >> 16);
}

#endif
