/* EXIF orientation: reading it, and undoing it. */
#ifndef OM_DATA_ORIENTATION_H
#define OM_DATA_ORIENTATION_H

#include "data/pixels.h"

enum { OM_UPRIGHT = 1 };

/* Whether bytes start with the name that EXIF data has in JPEG files, and in some others. */
bool om_has_exif_prefix(const uint8_t *bytes, size_t length);

/* Gives 1 to 8; OM_UPRIGHT if the data is damaged or holds no valid orientation. The prefix is
 * optional. Fails only for lack of memory. */
om_status om_read_orientation(const uint8_t *exif, size_t length, int32_t *orientation);

/* Whether the stored rows are the upright image's columns. */
bool om_swaps_axes(int32_t orientation);

/* Where a part of the upright image lies in the stored one, which has the given size. */
om_rect om_stored_part(om_rect upright, int32_t orientation, int64_t height, int64_t width);

void om_copy_upright(const om_pixels *stored, int32_t orientation, const om_pixels *upright);

/* Replaces an image that is stored in the given orientation. */
om_status om_turn_upright(om_image *image, int32_t orientation);

#endif
