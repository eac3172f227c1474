/* Pixels to a network's input. */
#ifndef OM_DATA_PREPROCESS_H
#define OM_DATA_PREPROCESS_H

#include "data/lazy_image.h"

/* Writes recipe->height * recipe->width * recipe->channels floats, channels last. */
om_status om_preprocess(const om_image *image, const om_preprocessing *recipe, float *out);

/* The same, in a thread's own scratch memory. */
om_status om_preprocess_lazy(om_lazy_image image, const om_preprocessing *recipe,
                             om_scratch *scratch, float *out);

om_status om_check_recipe(const om_preprocessing *recipe);

#endif
