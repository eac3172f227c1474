/* An image whose decoding, cropping, resizing and flipping are put off until its pixels are read.
 * Then only what shows is decoded, and the rest is one pass. The values are those of doing each
 * step in turn, unless may_shrink is set. */
#ifndef OM_DATA_LAZY_IMAGE_H
#define OM_DATA_LAZY_IMAGE_H

#include "core/preprocessing.h"
#include "data/jpeg.h"

/* Resizing as DALI does it, with the edge pixels repeated. Zeroed, it is as Pillow does. */
typedef struct om_scaling {
    double rows, columns; /* How many of the part's, about its centre, become the resized ones. */
    bool antialias;
} om_scaling;

/* The steps, in the order of the fields. */
typedef struct om_lazy_image {
    om_jpeg_file jpeg; /* The source, if it has bytes; */
    om_pixels pixels;  /* or else this. */
    int32_t channels;
    bool may_shrink; /* The decoder may do part of the resizing. */
    om_rect part;
    bool resized;
    om_filter filter;
    om_scaling scaling;
    int64_t resized_height, resized_width;
    om_rect window; /* Of the resized part. Its size is the image's, resized or not. */
    bool flip_rows, flip_columns;
} om_lazy_image;

om_lazy_image om_lazy_pixels(om_pixels pixels);

/* An image file, whose bytes must outlive the image. Only a JPEG file is left undecoded. */
om_status om_lazy_decode(const uint8_t *bytes, size_t length, int32_t channels, bool apply_exif,
                         om_scratch *scratch, om_lazy_image *image);

/* The part is not empty, and lies within the image. */
void om_lazy_crop(om_lazy_image *image, om_rect part);

om_status om_lazy_resize(om_lazy_image *image, om_filter filter, int64_t height, int64_t width,
                         om_scratch *scratch);

om_status om_lazy_scale(om_lazy_image *image, om_filter filter, om_scaling scaling, int64_t height,
                        int64_t width, om_scratch *scratch);

om_status om_lazy_read(const om_lazy_image *image, om_scratch *scratch, om_row_sink sink);

/* Does all steps, so that image->pixels are the image. Others may share them. */
om_status om_lazy_settle(om_lazy_image *image, om_scratch *scratch);

#endif
