/* Pixels to image files. The caller frees *bytes, which a failure leaves NULL, with om_free. */
#ifndef OM_DATA_ENCODE_H
#define OM_DATA_ENCODE_H

#include "data/image.h"

om_status om_image_encode_png(const om_image *image, uint8_t **bytes, size_t *length);

/* quality runs from 1 to 100. */
om_status om_image_encode_jpeg(const om_image *image, int quality, uint8_t **bytes, size_t *length);

#endif
