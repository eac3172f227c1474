/* A file's bytes to upright pixels: the steps that all formats share. */
#include "core/error.h"
#include "data/codec.h"
#include "data/orientation.h"

#include <errno.h>

om_status om_check_image_file_size(uint64_t length) {
    if (length > OM_MAX_IMAGE_FILE_BYTES) {
        return OM_FAIL(OM_ERROR_LIMIT, "the file is past the limit of %d MiB for an image",
                       OM_MAX_IMAGE_FILE_BYTES >> 20);
    }
    return OM_OK;
}

static om_status turn_grey(om_image *image) {
    om_image grey;
    OM_TRY(om_image_create(image->height, image->width, 1, &grey));
    om_pixels from = om_pixels_of(image);
    om_pixels to = om_pixels_of(&grey);
    om_pixels_copy(&from, &to);
    om_image_free(image);
    *image = grey;
    return OM_OK;
}

om_status om_image_decode(const uint8_t *bytes, size_t length, int32_t channels, bool apply_exif,
                          om_image *image) {
    *image = (om_image){0};
    if (channels != 1 && channels != 3) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "an image has 1 or 3 channels, not %d", channels);
    }
    om_codec *codec = NULL;
    OM_TRY(om_find_codec(bytes, length, &codec));
    OM_TRY(om_check_image_file_size(length));

    om_decoding decoding = {
        .bytes = bytes,
        .length = length,
        .channels = channels,
        .apply_exif = apply_exif,
        .orientation = OM_UPRIGHT,
    };
    errno = 0;
    om_status status = om_unless_out_of_memory(codec(&decoding));
    if (status == OM_OK && decoding.image.channels != channels) {
        status = turn_grey(&decoding.image);
    }
    if (status == OM_OK) {
        status = om_turn_upright(&decoding.image, decoding.orientation);
    }
    if (status != OM_OK) {
        om_image_free(&decoding.image);
    }
    *image = decoding.image;
    return status;
}
