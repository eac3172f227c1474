/* Image files made in memory, by each format's own encoder. */
#ifndef OM_TESTS_DATA_SAMPLES_H
#define OM_TESTS_DATA_SAMPLES_H

#include "data/image.h"

/* Free bytes with free(). */
typedef struct sample {
    uint8_t *bytes;
    size_t length;
} sample;

typedef enum sample_kind {
    JPEG_BASELINE,
    JPEG_RESTARTS,
    JPEG_PROGRESSIVE,
    JPEG_SCAN_PER_COMPONENT,
    WEBP_LOSSY,
    WEBP_LOSSLESS, /* The kinds from here on lose nothing. */
    PNG_PLAIN,
    PNG_INTERLACED,
    BMP_PLAIN,
    SAMPLE_KINDS,
} sample_kind;

/* RGB gradients with a little noise. */
om_image sample_picture(int32_t height, int32_t width);

sample sample_encode(const om_image *picture, sample_kind kind);

/* One of the kinds of JPEG, with one sample of colour for so many pixels across and down. */
sample sample_jpeg_subsampled(const om_image *picture, sample_kind kind, int across, int down);

/* A progressive JPEG file of 4 to 190 scans. */
sample sample_jpeg_with_scans(const om_image *picture, int scans);

void sample_insert(sample *file, size_t at, const void *bytes, size_t length);

#endif
