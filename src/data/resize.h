/* Antialiased resizing, to the same values as Pillow's. */
#ifndef OM_DATA_RESIZE_H
#define OM_DATA_RESIZE_H

#include "data/filter.h"
#include "data/image.h"

/* Makes the part of the resized image that the windows select, and computes nothing else. Each
 * window must be non-empty and lie within its size. */
om_status om_resize_image(const om_image *image, om_filter filter, om_resize_window rows,
                          om_resize_window columns, om_image *part);

#endif
