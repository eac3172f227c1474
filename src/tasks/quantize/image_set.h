/* Remembers images by their pixels, so that one is known again under any name and in any format. */
#ifndef OM_TASKS_QUANTIZE_IMAGE_SET_H
#define OM_TASKS_QUANTIZE_IMAGE_SET_H

#include "core/tensor.h"

/* Start with a zeroed one. */
typedef struct om_image_set {
    uint64_t *hashes; /* In ascending order. */
    int32_t count;
} om_image_set;

om_status om_image_set_add(om_image_set *set, const om_tensor *image);
bool om_image_set_has(const om_image_set *set, const om_tensor *image);
void om_image_set_free(om_image_set *set);

#endif
