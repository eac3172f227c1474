/* Pixels to a network's input. */
#ifndef OM_DATA_PREPROCESS_H
#define OM_DATA_PREPROCESS_H

#include "core/preprocessing.h"
#include "data/image.h"

/* Writes recipe->height * recipe->width * recipe->channels floats, channels last. */
om_status om_preprocess(const om_image *image, const om_preprocessing *recipe, float *out);

#endif
