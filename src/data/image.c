#include "data/image.h"

#include "core/error.h"
#include "core/memory.h"

#include <inttypes.h>

/* A camera's photo spends a third of its decoding time on page faults unless it has huge pages.
 * Smaller images do better on the heap, which reuses its pages. */
static bool is_large(size_t bytes) {
    return bytes >= 16 << 20;
}

om_status om_check_image_size(int64_t height, int64_t width) {
    if (height < 1 || width < 1) {
        return OM_FAIL(OM_ERROR_FORMAT, "an image cannot be %" PRId64 "x%" PRId64, width, height);
    }
    if (height > OM_MAX_IMAGE_SIDE || width > OM_MAX_IMAGE_SIDE ||
        height * width > OM_MAX_IMAGE_PIXELS) {
        return OM_FAIL(OM_ERROR_LIMIT,
                       "the image is %" PRId64 "x%" PRId64 "; the limit is %d pixels a side and "
                       "%d million in all",
                       width, height, OM_MAX_IMAGE_SIDE, OM_MAX_IMAGE_PIXELS / 1000000);
    }
    return OM_OK;
}

om_status om_image_create(int64_t height, int64_t width, int32_t channels, om_image *image) {
    *image = (om_image){0};
    OM_TRY(om_check_image_size(height, width));
    size_t bytes = (size_t)(height * width * channels);
    uint8_t *pixels = is_large(bytes) ? om_buffer_alloc(bytes) : om_alloc(bytes, 1);
    if (!pixels) {
        return OM_ERROR_MEMORY;
    }
    *image = (om_image){(int32_t)height, (int32_t)width, channels, pixels};
    return OM_OK;
}

void om_image_free(om_image *image) {
    size_t bytes = om_image_bytes(image);
    if (is_large(bytes)) {
        om_buffer_free(image->pixels, bytes);
    } else {
        om_free(image->pixels);
    }
    *image = (om_image){0};
}
