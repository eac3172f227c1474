/* Shows the image code to the oracle tests.
 *
 *   image_driver FILE CHANNELS EXIF
 *       writes the height and the width as int32, then the pixels.
 *   image_driver FILE CHANNELS EXIF HEIGHT WIDTH RESIZE_HEIGHT RESIZE_WIDTH MODE FILTER ROUNDING
 *                RESCALE MEAN MEAN MEAN STD STD STD
 *       writes the preprocessed floats. */
#include "core/memory.h"
#include "data/preprocess.h"

#include <stdio.h>
#include <stdlib.h>

enum { DECODE_ARGUMENTS = 4, PREPROCESS_ARGUMENTS = 18 };

static int32_t integer(const char *text) {
    return (int32_t)strtol(text, NULL, 10);
}

static void write_pixels(const om_image *image) {
    int32_t size[] = {image->height, image->width};
    fwrite(size, sizeof size, 1, stdout);
    fwrite(image->pixels, om_image_row_bytes(image), (size_t)image->height, stdout);
}

static om_status write_preprocessed(const om_image *image, char **words) {
    om_preprocessing recipe = {
        .channels = image->channels,
        .height = integer(words[0]),
        .width = integer(words[1]),
        .resize_height = integer(words[2]),
        .resize_width = integer(words[3]),
        .resize_mode = (om_resize_mode)integer(words[4]),
        .filter = (om_filter)integer(words[5]),
        .crop_rounding = (om_crop_rounding)integer(words[6]),
        .rescale = strtod(words[7], NULL),
    };
    for (int c = 0; c < 3; c++) {
        recipe.mean[c] = strtof(words[8 + c], NULL);
        recipe.std[c] = strtof(words[11 + c], NULL);
    }
    size_t count = (size_t)recipe.height * (size_t)recipe.width * (size_t)recipe.channels;
    float *values = om_alloc(count, sizeof *values);
    om_status status = values ? om_preprocess(image, &recipe, values) : OM_ERROR_MEMORY;
    if (status == OM_OK) {
        fwrite(values, sizeof *values, count, stdout);
    }
    om_free(values);
    return status;
}

int main(int count, char **arguments) {
    if (count != DECODE_ARGUMENTS && count != PREPROCESS_ARGUMENTS) {
        fputs("wrong number of arguments\n", stderr);
        return 2;
    }
    om_image image;
    om_status status =
        om_image_load(arguments[1], integer(arguments[2]), integer(arguments[3]), &image);
    if (status == OM_OK && count == DECODE_ARGUMENTS) {
        write_pixels(&image);
    } else if (status == OM_OK) {
        status = write_preprocessed(&image, arguments + DECODE_ARGUMENTS);
    }
    om_image_free(&image);
    if (status != OM_OK) {
        fprintf(stderr, "%s\n", om_last_error());
    }
    return status != OM_OK;
}
