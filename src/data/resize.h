/* Antialiased resizing, to the same values as Pillow's. */
#ifndef OM_DATA_RESIZE_H
#define OM_DATA_RESIZE_H

#include "data/filter.h"
#include "data/pixels.h"

/* source holds the pixels that the samplings read, and no others. */
om_status om_resize_pixels(const om_pixels *source, const om_sampling *rows,
                           const om_sampling *columns, om_scratch *scratch, om_row_sink sink);

/* Makes the part of the resized image that the windows select, and computes nothing else. */
om_status om_resize_image(const om_image *image, om_filter filter, om_resize_window rows,
                          om_resize_window columns, om_image *part);

#endif
