#include "data/preprocess.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "data/filter.h"
#include "data/normalize.h"

#include <math.h>

typedef struct extent {
    int64_t height, width;
} extent;

static bool is_within(int32_t side, int32_t limit) {
    return side >= 1 && side <= limit;
}

om_status om_check_recipe(const om_preprocessing *recipe) {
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
    return om_check_filter(recipe->filter);
}

static int64_t shrunk(int64_t side, double ratio) {
    return om_max(llrint((double)side / ratio), 1);
}

static extent resized_extent(const om_rect *image, const om_preprocessing *recipe) {
    if (recipe->resize_mode == OM_RESIZE_SQUASH) {
        return (extent){recipe->resize_height, recipe->resize_width};
    }
    if (recipe->resize_mode == OM_RESIZE_SHORT_SIDE) {
        int64_t before = om_min(image->height, image->width);
        int64_t after = recipe->resize_height;
        return (extent){image->height * after / before, image->width * after / before};
    }
    double down = (double)image->height / recipe->resize_height;
    double across = (double)image->width / recipe->resize_width;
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

static om_normalization normalization_of(const om_preprocessing *recipe) {
    om_normalization how = {.rescale = recipe->rescale, .layout = OM_NHWC};
    for (int32_t c = 0; c < recipe->channels; c++) {
        how.mean[c] = recipe->mean[c];
        how.std[c] = recipe->std[c];
        if (recipe->resize_mode == OM_RESIZE_BORDER) {
            float colour = (float)(recipe->mean[c] / recipe->rescale);
            how.padding[c] = (uint8_t)lrintf(fminf(fmaxf(colour, 0), UINT8_MAX));
        }
    }
    return how;
}

om_status om_preprocess_lazy(om_lazy_image image, const om_preprocessing *recipe,
                             om_scratch *scratch, float *out) {
    if (image.channels != recipe->channels) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the image has %d channels, but the model wants %d",
                       image.channels, recipe->channels);
    }
    OM_TRY(om_check_recipe(recipe));
    extent resized = resized_extent(&image.window, recipe);
    OM_TRY(om_lazy_resize(&image, recipe->filter, resized.height, resized.width, scratch));
    om_rect crop = {crop_offset(resized.height, recipe->height, recipe->crop_rounding),
                    crop_offset(resized.width, recipe->width, recipe->crop_rounding),
                    recipe->height, recipe->width};
    om_normalization how = normalization_of(recipe);
    return om_normalize(image, crop, &how, scratch, out);
}

om_status om_preprocess(const om_image *image, const om_preprocessing *recipe, float *out) {
    om_scratch scratch;
    OM_TRY(om_scratch_open(&scratch));
    om_status status =
        om_preprocess_lazy(om_lazy_pixels(om_pixels_of(image)), recipe, &scratch, out);
    om_scratch_close(&scratch);
    return status;
}
