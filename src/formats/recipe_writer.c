#include "formats/recipe_writer.h"

#include "formats/json_writer.h"

static json_t *channel_list(const float *values, int32_t channels, double divisor) {
    json_t *list = json_array();
    for (int32_t c = 0; c < channels; c++) {
        om_json_append(&list, json_real(om_shortest_double((float)(values[c] / divisor))));
    }
    return list;
}

static om_status add_rounding(om_crop_rounding rounding, om_crop_rounding usual, json_t *config) {
    return rounding == usual ? OM_OK
                             : om_json_set(config, "crop_rounding",
                                           json_string(om_crop_rounding_names[rounding]));
}

om_status om_recipe_write_timm(const om_recipe *recipe, const om_network_facts *network,
                               json_t *config) {
    const om_preprocessing *steps = &recipe->steps;
    const char *mode = steps->resize_mode == OM_RESIZE_SQUASH   ? "squash"
                       : steps->resize_mode == OM_RESIZE_BORDER ? "border"
                                                                : "center";
    double scale = 255 * steps->rescale; /* timm always divides by 255. */
    OM_TRY(om_json_set(config, "pretrained_cfg",
                       json_pack("{s[iii] ss sf ss so so}", "input_size", steps->channels,
                                 steps->height, steps->width, "interpolation",
                                 om_timm_filter_names[steps->filter], "crop_pct",
                                 recipe->crop_fraction, "crop_mode", mode, "mean",
                                 channel_list(steps->mean, steps->channels, scale), "std",
                                 channel_list(steps->std, steps->channels, scale))));
    /* json_pack would also leave out an optional string that it has no memory for. */
    json_t *written = json_object_get(config, "pretrained_cfg");
    OM_TRY(network->stem ? om_json_set(written, "first_conv", json_string(network->stem)) : OM_OK);
    OM_TRY(network->head ? om_json_set(written, "classifier", json_string(network->head)) : OM_OK);
    return add_rounding(steps->crop_rounding, OM_CROP_HALF_TO_EVEN, config);
}

bool om_recipe_suits_transformers(const om_recipe *recipe) {
    const om_preprocessing *steps = &recipe->steps;
    return steps->height == steps->width &&
           (steps->height < OM_CONVNEXT_SQUASH_SIZE
                ? steps->resize_mode == OM_RESIZE_SHORT_SIDE
                : steps->resize_mode == OM_RESIZE_SQUASH && recipe->crop_fraction == 1);
}

om_status om_recipe_write_transformers(const om_recipe *recipe, json_t *config,
                                       json_t **preprocessor) {
    const om_preprocessing *steps = &recipe->steps;
    *preprocessor =
        json_pack("{ss s{si} sf si sf so so}", "image_processor_type", "ConvNextImageProcessor",
                  "size", "shortest_edge", steps->height, "crop_pct", recipe->crop_fraction,
                  "resample", (int)steps->filter, "rescale_factor", steps->rescale, "image_mean",
                  channel_list(steps->mean, steps->channels, 1), "image_std",
                  channel_list(steps->std, steps->channels, 1));
    OM_TRY(om_json_made(*preprocessor));
    return add_rounding(steps->crop_rounding, OM_CROP_FLOOR, config);
}
