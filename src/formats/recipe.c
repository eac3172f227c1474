#include "formats/recipe.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/text.h"

#include <math.h>
#include <string.h>

const char *const om_timm_filter_names[] = {
    [OM_FILTER_NEAREST] = "nearest",   [OM_FILTER_LANCZOS] = "lanczos",
    [OM_FILTER_BILINEAR] = "bilinear", [OM_FILTER_BICUBIC] = "bicubic",
    [OM_FILTER_BOX] = "box",           [OM_FILTER_HAMMING] = "hamming",
};

const char *const om_crop_rounding_names[] = {
    [OM_CROP_FLOOR] = "floor",
    [OM_CROP_HALF_TO_EVEN] = "half_to_even",
};

static const double smallest_crop_fraction = 0.25;

om_recipe om_recipe_default(int32_t channels) {
    om_recipe recipe = {
        .steps = {.channels = channels,
                  .height = 224,
                  .width = 224,
                  .resize_height = 256,
                  .resize_width = 256,
                  .resize_mode = OM_RESIZE_SHORT_SIDE,
                  .filter = OM_FILTER_BILINEAR,
                  .crop_rounding = OM_CROP_HALF_TO_EVEN,
                  .rescale = 1.0 / 255,
                  .mean = {0.485F, 0.456F, 0.406F},
                  .std = {0.229F, 0.224F, 0.225F}},
        .crop_fraction = 0.875,
    };
    if (channels == 1) { /* The average of the three. */
        recipe.steps.mean[0] = 0.449F;
        recipe.steps.std[0] = 0.226F;
    }
    return recipe;
}

om_status om_recipe_resize(om_recipe *recipe, int32_t height, int32_t width) {
    if (om_min(height, width) < 1 || om_max(height, width) > OM_MAX_INPUT_SIDE) {
        return OM_FAIL(om_min(height, width) < 1 ? OM_ERROR_ARGUMENT : OM_ERROR_LIMIT,
                       "the image size is %d by %d, but the limits for a side are 1 and %d", height,
                       width, OM_MAX_INPUT_SIDE);
    }
    om_preprocessing *steps = &recipe->steps;
    steps->height = height;
    steps->width = width;
    steps->resize_height = (int32_t)(height / recipe->crop_fraction);
    steps->resize_width = (int32_t)(width / recipe->crop_fraction);
    if (steps->resize_mode == OM_RESIZE_SHORT_SIDE || steps->resize_mode == OM_RESIZE_COVER) {
        steps->resize_mode = height == width ? OM_RESIZE_SHORT_SIDE : OM_RESIZE_COVER;
    }
    return OM_OK;
}

static om_status check_normalization(const om_preprocessing *steps, om_status failure) {
    for (int c = 0; c < steps->channels; c++) {
        if (!isfinite(steps->mean[c])) {
            return OM_FAIL(failure, "the mean must be finite, not %g", steps->mean[c]);
        }
        if (!isnormal(steps->std[c]) || steps->std[c] < 0) {
            return OM_FAIL(failure, "the std must be finite and above 0, not %g", steps->std[c]);
        }
    }
    return OM_OK;
}

static om_status read_normalization(const json_t *settings, const char *mean, const char *std,
                                    om_preprocessing *steps) {
    OM_TRY(om_json_floats(settings, mean, steps->channels, steps->mean));
    OM_TRY(om_json_floats(settings, std, steps->channels, steps->std));
    return check_normalization(steps, OM_ERROR_FORMAT);
}

static om_status read_crop_fraction(const json_t *settings, om_recipe *recipe) {
    OM_TRY(om_json_number(settings, "crop_pct", &recipe->crop_fraction));
    if (recipe->crop_fraction < smallest_crop_fraction || recipe->crop_fraction > 1) {
        return om_json_refuse(OM_ERROR_LIMIT, settings, "crop_pct", "must be from 0.25 to 1");
    }
    return OM_OK;
}

static om_status read_timm_filter(const json_t *settings, om_filter *filter) {
    const char *name = "bicubic";
    OM_TRY(om_json_string(settings, "interpolation", &name));
    for (size_t i = 0; i < OM_COUNT(om_timm_filter_names); i++) {
        if (strcmp(name, om_timm_filter_names[i]) == 0) {
            *filter = (om_filter)i;
            return OM_OK;
        }
    }
    return om_json_refuse(OM_ERROR_UNSUPPORTED, settings, "interpolation",
                          "must be nearest, bilinear, bicubic, box, hamming or lanczos");
}

static om_status read_timm_crop_mode(const json_t *settings, om_resize_mode *mode) {
    const char *name = "center";
    OM_TRY(om_json_string(settings, "crop_mode", &name));
    if (strcmp(name, "squash") == 0) {
        *mode = OM_RESIZE_SQUASH;
    } else if (strcmp(name, "border") == 0) {
        *mode = OM_RESIZE_BORDER;
    } else if (strcmp(name, "center") != 0) {
        return om_json_refuse(OM_ERROR_UNSUPPORTED, settings, "crop_mode",
                              "must be center, squash or border");
    }
    return OM_OK;
}

om_status om_recipe_read_timm(const json_t *config, om_recipe *recipe) {
    const json_t *settings = om_json_get(config, "pretrained_cfg");
    if (!settings) {
        settings = config; /* Early releases wrote one flat object. */
    } else if (!json_is_object(settings)) {
        return om_json_refuse(OM_ERROR_FORMAT, config, "pretrained_cfg", "must be an object");
    }
    om_preprocessing *steps = &recipe->steps;
    OM_TRY(read_timm_filter(settings, &steps->filter));
    OM_TRY(read_timm_crop_mode(settings, &steps->resize_mode));
    OM_TRY(read_crop_fraction(settings, recipe));
    OM_TRY(read_normalization(settings, "mean", "std", steps));
    int32_t size[] = {steps->channels, steps->height, steps->width};
    OM_TRY(om_json_integers(settings, "input_size", 3, size));
    if (size[0] != steps->channels) {
        return om_json_refuse(OM_ERROR_FORMAT, settings, "input_size",
                              "the weights take another number of channels");
    }
    return om_recipe_resize(recipe, size[1], size[2]);
}

static om_status require_flag(const json_t *settings, const char *key, bool wanted) {
    bool value = wanted;
    OM_TRY(om_json_bool(settings, key, &value));
    return value == wanted
               ? OM_OK
               : om_json_refuse(OM_ERROR_UNSUPPORTED, settings, key, "that is not supported");
}

static om_status require_convnext(const json_t *settings) {
    const char *key = om_json_get(settings, "image_processor_type") ? "image_processor_type"
                                                                    : "feature_extractor_type";
    const char *type = "ConvNext";
    OM_TRY(om_json_string(settings, key, &type));
    if (!om_starts_with(type, "ConvNext")) {
        return om_json_refuse(OM_ERROR_UNSUPPORTED, settings, key,
                              "only ResNet's own processor, ConvNext, is supported");
    }
    OM_TRY(require_flag(settings, "do_resize", true));
    OM_TRY(require_flag(settings, "do_center_crop", false));
    return require_flag(settings, "do_pad", false);
}

static om_status read_convnext_size(const json_t *settings, om_recipe *recipe) {
    int32_t side = OM_CONVNEXT_SQUASH_SIZE;
    const json_t *size = om_json_get(settings, "size");
    if (size && !om_json_as_integer(size, &side) &&
        !om_json_as_integer(om_json_get(size, "shortest_edge"), &side)) {
        return om_json_refuse(OM_ERROR_FORMAT, settings, "size",
                              "must be a whole number or {\"shortest_edge\": N}");
    }
    if (side >= OM_CONVNEXT_SQUASH_SIZE) {
        recipe->steps.resize_mode = OM_RESIZE_SQUASH;
        recipe->crop_fraction = 1;
    } else {
        OM_TRY(read_crop_fraction(settings, recipe));
    }
    recipe->steps.crop_rounding = OM_CROP_FLOOR;
    return om_recipe_resize(recipe, side, side);
}

static om_status read_convnext_scaling(const json_t *settings, om_preprocessing *steps) {
    bool rescale = true;
    bool normalize = true;
    OM_TRY(om_json_bool(settings, "do_rescale", &rescale));
    OM_TRY(om_json_bool(settings, "do_normalize", &normalize));
    OM_TRY(om_json_number(settings, "rescale_factor", &steps->rescale));
    if (!rescale) {
        steps->rescale = 1;
    } else if (steps->rescale < 1e-9 || steps->rescale > 1e9) {
        return om_json_refuse(OM_ERROR_LIMIT, settings, "rescale_factor",
                              "must be from 1e-9 to 1e9");
    }
    for (int c = 0; c < steps->channels; c++) {
        steps->mean[c] = normalize ? 0.5F : 0;
        steps->std[c] = normalize ? 0.5F : 1;
    }
    return normalize ? read_normalization(settings, "image_mean", "image_std", steps) : OM_OK;
}

om_status om_recipe_read_transformers(const json_t *preprocessor, om_recipe *recipe) {
    OM_TRY(require_convnext(preprocessor));
    int32_t filter = OM_FILTER_BICUBIC;
    OM_TRY(om_json_integer(preprocessor, "resample", &filter));
    if (filter < OM_FILTER_NEAREST || filter > OM_FILTER_HAMMING) {
        return om_json_refuse(OM_ERROR_FORMAT, preprocessor, "resample", "must be from 0 to 5");
    }
    recipe->steps.filter = (om_filter)filter;
    OM_TRY(read_convnext_size(preprocessor, recipe));
    return read_convnext_scaling(preprocessor, &recipe->steps);
}

om_status om_recipe_read_rounding(const json_t *config, om_recipe *recipe) {
    const char *name = om_crop_rounding_names[recipe->steps.crop_rounding];
    OM_TRY(om_json_string(config, "crop_rounding", &name));
    for (size_t i = 0; i < OM_COUNT(om_crop_rounding_names); i++) {
        if (strcmp(name, om_crop_rounding_names[i]) == 0) {
            recipe->steps.crop_rounding = (om_crop_rounding)i;
            return OM_OK;
        }
    }
    return om_json_refuse(OM_ERROR_FORMAT, config, "crop_rounding",
                          "must be floor or half_to_even");
}

/* given is on a scale of 0 to 1, whatever the scale of the model's own values. */
static om_status override_values(const char *name, const float *given,
                                 const om_preprocessing *steps, float *values) {
    if (!given) {
        return OM_OK;
    }
    for (int c = 0; c < 3; c++) {
        if (!(given[c] >= 0 && given[c] <= 1)) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "the %s must be on a scale of 0 to 1, not %g%s", name,
                           given[c], given[c] > 1 ? ": divide by 255" : "");
        }
        values[c] = (float)(given[c] * (255 * steps->rescale));
    }
    if (steps->channels == 1 && (given[0] != given[1] || given[0] != given[2])) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "the model takes grey images, so the %s's three values must be equal", name);
    }
    return OM_OK;
}

om_status om_recipe_override(const om_model_options *options, om_recipe *recipe) {
    om_preprocessing *steps = &recipe->steps;
    if (options->image_size) {
        OM_TRY(om_recipe_resize(recipe, options->image_size, options->image_size));
    }
    OM_TRY(override_values("mean", options->mean, steps, steps->mean));
    OM_TRY(override_values("std", options->std, steps, steps->std));
    return check_normalization(steps, OM_ERROR_ARGUMENT);
}
