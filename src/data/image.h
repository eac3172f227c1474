/* Image files to pixels. */
#ifndef OM_DATA_IMAGE_H
#define OM_DATA_IMAGE_H

#include <ommat/status.h>

/* 8-bit pixels, row after row without padding. */
typedef struct om_image {
    int32_t height, width;
    int32_t channels; /* 3 for RGB, 1 for grey. */
    uint8_t *pixels;
} om_image;

/* Decodes JPEG, PNG, WebP or BMP, known by content, to the given number of channels. The messages
 * of both functions give the cause, but not the path. */
om_status om_image_decode(const uint8_t *bytes, size_t length, int32_t channels, bool apply_exif,
                          om_image *image);
om_status om_image_load(const char *path, int32_t channels, bool apply_exif, om_image *image);

void om_image_free(om_image *image);

#endif
