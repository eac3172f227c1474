#include "data/pixels.h"

#include "core/error.h"

#include <string.h>

om_status om_pixels_take(om_scratch *scratch, int64_t height, int64_t width, int32_t channels,
                         om_pixels *pixels) {
    OM_TRY(om_check_image_size(height, width));
    size_t stride = (size_t)(width * channels);
    uint8_t *first = om_scratch_take(scratch, (size_t)height * stride);
    *pixels = (om_pixels){first, stride, (int32_t)height, (int32_t)width, channels};
    return first ? OM_OK : OM_ERROR_MEMORY;
}

static void store_row(const void *target, int32_t y, const uint8_t *row) {
    memcpy(om_pixel_at(target, y, 0), row, om_pixels_row_bytes(target));
}

om_row_sink om_sink_into(const om_pixels *pixels) {
    return (om_row_sink){store_row, pixels};
}

void om_pixels_copy(const om_pixels *from, const om_pixels *to) {
    size_t width = (size_t)from->width;
    for (int32_t y = 0; y < from->height; y++) {
        const uint8_t *source = om_pixel_at(from, y, 0);
        uint8_t *row = om_pixel_at(to, y, 0);
        if (from->channels == to->channels) {
            store_row(to, y, source);
        } else if (to->channels == 1) {
            for (size_t x = 0; x < width; x++) {
                row[x] = om_luma(source + 3 * x);
            }
        } else {
            for (size_t x = 0; x < width; x++) {
                memset(row + 3 * x, source[x], 3);
            }
        }
    }
}

om_status om_pixels_duplicate(om_scratch *scratch, int32_t channels, om_pixels *pixels) {
    om_pixels copy;
    OM_TRY(om_pixels_take(scratch, pixels->height, pixels->width, channels, &copy));
    om_pixels_copy(pixels, &copy);
    *pixels = copy;
    return OM_OK;
}
