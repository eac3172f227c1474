/* Decoding no more of a JPEG file than is needed. */
#ifndef OM_DATA_JPEG_H
#define OM_DATA_JPEG_H

#include "data/pixels.h"

enum { OM_MAX_JPEG_SHRINK = 8 };

typedef struct om_jpeg_file {
    const uint8_t *bytes;
    size_t length;
    int32_t height, width; /* When upright. */
    int32_t orientation;
    /* It has been read to its end before, so decoding may stop at the last row that is needed.
     * Most damage shows only at the end. */
    bool known_sound;
} om_jpeg_file;

/* Reads the header. */
om_status om_jpeg_open(const uint8_t *bytes, size_t length, bool apply_exif, om_jpeg_file *file);

/* A shrunk image stands for one that is padded to a multiple of shrink, at the top or the left if
 * it is stored turned. This is where a part of the upright image lies in the padded one. */
om_rect om_jpeg_with_margins(const om_jpeg_file *file, int32_t shrink, om_rect part);

/* Decodes a part of the upright image at 1/shrink of its size, where sides round up. shrink is 1,
 * 2, 4 or 8. The pixels are those that decoding all of it at that size gives. */
om_status om_jpeg_decode_part(const om_jpeg_file *file, int32_t shrink, om_rect part,
                              int32_t channels, om_scratch *scratch, om_pixels *pixels);

#endif
