/* A file's bytes to upright pixels: the steps that all formats share. */
#include "core/error.h"
#include "data/codec.h"
#include "data/orientation.h"

om_status om_check_image_file_size(uint64_t length) {
    if (length > OM_MAX_IMAGE_FILE_BYTES) {
        return OM_FAIL(OM_ERROR_LIMIT, "the file is past the limit of %d MiB for an image",
                       OM_MAX_IMAGE_FILE_BYTES >> 20);
    }
    return OM_OK;
}

/* The luma of ITU-R BT.601, in the 16-bit fixed point that gives Pillow's values. */
static om_status turn_grey(om_image *image) {
    om_image grey;
    OM_TRY(om_image_create(image->height, image->width, 1, &grey));
    const uint8_t *rgb = image->pixels;
    for (size_t i = 0, count = om_image_bytes(&grey); i < count; i++, rgb += 3) {
        grey.pixels[i] = (uint8_t)((19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + 32768) >> 16);
    }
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
    om_status status = codec(&decoding);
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
