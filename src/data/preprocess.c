#include "data/preprocess.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "data/resize.h"

#include <math.h>

enum { MAX_CHANNELS = 3, LEVELS = 256 };

typedef struct extent {
    int64_t height, width;
} extent;

/* What each 8-bit level of each channel becomes, and the value where there is no image. */
typedef struct normalization {
    float levels[MAX_CHANNELS][LEVELS];
    float padding[MAX_CHANNELS];
} normalization;

static bool is_within(int32_t side, int32_t limit) {
    return side >= 1 && side <= limit;
}

static om_status check_recipe(const om_image *image, const om_preprocessing *recipe) {
    if (image->channels != recipe->channels) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the image has %d channels, but the model wants %d",
                       image->channels, recipe->channels);
    }
    if (!is_within(recipe->height, OM_MAX_INPUT_SIDE) ||
        !is_within(recipe->width, OM_MAX_INPUT_SIDE)) {
        return OM_FAIL(OM_ERROR_LIMIT, "cannot crop to %dx%d: a side is from 1 to %d",
                       recipe->width, recipe->height, OM_MAX_INPUT_SIDE);
    }
    int32_t resize_width =
        recipe->resize_mode == OM_RESIZE_SHORT_SIDE ? recipe->resize_height : recipe->resize_width;
    if (!is_within(recipe->resize_height, OM_MAX_IMAGE_SIDE) ||
        !is_within(resize_width, OM_MAX_IMAGE_SIDE)) {
        return OM_FAIL(OM_ERROR_LIMIT, "cannot resize to %dx%d: a side is from 1 to %d",
                       resize_width, recipe->resize_height, OM_MAX_IMAGE_SIDE);
    }
    return OM_OK;
}

static int64_t shrunk(int32_t side, double ratio) {
    return om_max(llrint(side / ratio), 1);
}

static extent resized_extent(const om_image *image, const om_preprocessing *recipe) {
    if (recipe->resize_mode == OM_RESIZE_SQUASH) {
        return (extent){recipe->resize_height, recipe->resize_width};
    }
    if (recipe->resize_mode == OM_RESIZE_SHORT_SIDE) {
        int64_t before = om_min(image->height, image->width);
        int64_t after = recipe->resize_height;
        return (extent){image->height * after / before, image->width * after / before};
    }
    double down = image->height / (double)recipe->resize_height;
    double across = image->width / (double)recipe->resize_width;
    double ratio = recipe->resize_mode == OM_RESIZE_COVER ? fmin(down, across) : fmax(down, across);
    return (extent){shrunk(image->height, ratio), shrunk(image->width, ratio)};
}

/* Where the crop starts in the resized side; negative if that is too short and gets padded. */
static int64_t crop_offset(int64_t side, int32_t crop, om_crop_rounding rounding) {
    double exact = (double)(side - crop) / 2;
    if (rounding == OM_CROP_FLOOR) {
        return (int64_t)floor(exact);
    }
    /* torchvision puts an odd pixel of padding after the image. */
    return exact < 0 ? (int64_t)exact : llrint(exact);
}

static om_resize_window visible_window(int64_t side, int32_t crop, int64_t offset) {
    return (om_resize_window){side, om_max(offset, 0), (int32_t)om_min(side, crop)};
}

static void tabulate(const om_preprocessing *recipe, normalization *table) {
    for (int32_t c = 0; c < recipe->channels; c++) {
        for (int32_t level = 0; level < LEVELS; level++) {
            table->levels[c][level] =
                ((float)(level * recipe->rescale) - recipe->mean[c]) / recipe->std[c];
        }
        float colour = recipe->resize_mode == OM_RESIZE_BORDER
                           ? (float)(recipe->mean[c] / recipe->rescale)
                           : 0;
        table->padding[c] = table->levels[c][lrintf(fminf(fmaxf(colour, 0), LEVELS - 1))];
    }
}

static void pad(const normalization *table, const om_preprocessing *recipe, float *out) {
    for (int32_t pixel = 0; pixel < recipe->height * recipe->width; pixel++) {
        for (int32_t c = 0; c < recipe->channels; c++) {
            *out++ = table->padding[c];
        }
    }
}

static void normalize(const normalization *table, const om_image *part, float *out,
                      size_t out_stride) {
    size_t row_bytes = om_image_row_bytes(part);
    for (size_t y = 0; y < (size_t)part->height; y++) {
        const uint8_t *from = part->pixels + y * row_bytes;
        float *to = out + y * out_stride;
        for (int32_t c = 0; c < part->channels; c++) {
            for (size_t i = (size_t)c; i < row_bytes; i += (size_t)part->channels) {
                to[i] = table->levels[c][from[i]];
            }
        }
    }
}

om_status om_preprocess(const om_image *image, const om_preprocessing *recipe, float *out) {
    OM_TRY(check_recipe(image, recipe));
    extent resized = resized_extent(image, recipe);
    int64_t top = crop_offset(resized.height, recipe->height, recipe->crop_rounding);
    int64_t left = crop_offset(resized.width, recipe->width, recipe->crop_rounding);
    om_image part;
    OM_TRY(om_resize_image(image, recipe->filter,
                           visible_window(resized.height, recipe->height, top),
                           visible_window(resized.width, recipe->width, left), &part));

    normalization table;
    tabulate(recipe, &table);
    if (part.height < recipe->height || part.width < recipe->width) {
        pad(&table, recipe, out);
    }
    int64_t corner = om_max(-top, 0) * recipe->width + om_max(-left, 0);
    normalize(&table, &part, out + corner * recipe->channels,
              (size_t)recipe->width * (size_t)recipe->channels);
    om_image_free(&part);
    return OM_OK;
}
