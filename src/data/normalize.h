/* The last step of an image: to floats, in the layout that a network wants. */
#ifndef OM_DATA_NORMALIZE_H
#define OM_DATA_NORMALIZE_H

#include "data/lazy_image.h"

#include <ommat/tensor.h>

/* A level becomes ((float)(level * rescale) - mean) / std. */
typedef struct om_normalization {
    double rescale;
    float mean[3], std[3];
    uint8_t padding[3]; /* The colour around the image. */
    om_layout layout;
} om_normalization;

/* Writes the floats of a crop, which may reach past the image's edges. */
om_status om_normalize(om_lazy_image image, om_rect crop, const om_normalization *how,
                       om_scratch *scratch, float *out);

#endif
