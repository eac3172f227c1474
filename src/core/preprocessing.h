/* How a model wants its images: what model files state, and what the image code carries out. */
#ifndef OM_CORE_PREPROCESSING_H
#define OM_CORE_PREPROCESSING_H

#include <stdint.h>

enum { OM_MAX_INPUT_SIDE = 8192 };

/* Numbered as Pillow numbers them, which is what model configs hold. */
typedef enum om_filter {
    OM_FILTER_NEAREST = 0,
    OM_FILTER_LANCZOS = 1,
    OM_FILTER_BILINEAR = 2,
    OM_FILTER_BICUBIC = 3,
    OM_FILTER_BOX = 4,
    OM_FILTER_HAMMING = 5,
} om_filter;

typedef enum om_resize_mode {
    OM_RESIZE_SHORT_SIDE, /* The short side becomes resize_height; the long one rounds down. */
    OM_RESIZE_SQUASH,     /* To resize_height by resize_width, whatever the aspect ratio. */
    OM_RESIZE_COVER,      /* Keeps the ratio and covers that size; sides round half to even. */
    OM_RESIZE_BORDER,     /* Keeps the ratio and fits inside it; the mean colour fills the rest. */
} om_resize_mode;

/* How the crop's offset, (side - crop) / 2, becomes a whole number. */
typedef enum om_crop_rounding { OM_CROP_FLOOR, OM_CROP_HALF_TO_EVEN } om_crop_rounding;

/* Resize, crop the centre, then (pixel * rescale - mean) / std. */
typedef struct om_preprocessing {
    int32_t channels;      /* 3 for RGB, 1 for grey. */
    int32_t height, width; /* Of the crop. */
    int32_t resize_height, resize_width;
    om_resize_mode resize_mode;
    om_filter filter;
    om_crop_rounding crop_rounding;
    double rescale;
    float mean[3], std[3];
} om_preprocessing;

#endif
