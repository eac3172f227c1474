/* Image files to pixels. */
#ifndef OM_DATA_IMAGE_H
#define OM_DATA_IMAGE_H

#include <ommat/status.h>

enum {
    OM_MAX_IMAGE_SIDE = 65535,
    OM_MAX_IMAGE_PIXELS = 200 * 1000 * 1000,
    OM_MAX_IMAGE_FILE_BYTES = 1 << 30,
};

/* 8-bit pixels, row after row without padding. */
typedef struct om_image {
    int32_t height, width;
    int32_t channels; /* 3 for RGB, 1 for grey. */
    uint8_t *pixels;
} om_image;

/* Decodes JPEG, PNG, WebP or BMP, known by content, to the given number of channels. The messages
 * of both functions give the cause, but not the path, which may be a pipe's. A failure leaves the
 * image empty. */
om_status om_image_decode(const uint8_t *bytes, size_t length, int32_t channels, bool apply_exif,
                          om_image *image);
om_status om_image_load(const char *path, int32_t channels, bool apply_exif, om_image *image);

om_status om_check_image_size(int64_t height, int64_t width);

/* Makes a black image, if its size is within the limits. */
om_status om_image_create(int64_t height, int64_t width, int32_t channels, om_image *image);

/* Leaves the image empty; an empty one is allowed. */
void om_image_free(om_image *image);

static inline size_t om_image_row_bytes(const om_image *image) {
    return (size_t)image->width * (size_t)image->channels;
}

static inline size_t om_image_bytes(const om_image *image) {
    return (size_t)image->height * om_image_row_bytes(image);
}

#endif
