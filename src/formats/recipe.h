/* Preprocessing, as each library's config states it. */
#ifndef OM_FORMATS_RECIPE_H
#define OM_FORMATS_RECIPE_H

#include "core/preprocessing.h"
#include "formats/json.h"

#include <ommat/model.h>

/* From this size up, transformers' ConvNext processor squashes and does not crop. */
enum { OM_CONVNEXT_SQUASH_SIZE = 384 };

extern const char *const om_timm_filter_names[];   /* By om_filter. */
extern const char *const om_crop_rounding_names[]; /* By om_crop_rounding. */

typedef struct om_recipe {
    om_preprocessing steps;
    double crop_fraction; /* Unrounded, so that another size can keep it. */
} om_recipe;

/* torchvision's usual evaluation on ImageNet. */
om_recipe om_recipe_default(int32_t channels);

/* Sets the input's size, and keeps the crop's ratio. */
om_status om_recipe_resize(om_recipe *recipe, int32_t height, int32_t width);

/* These start from the default recipe, and replace what the config or the options state. */
om_status om_recipe_read_timm(const json_t *config, om_recipe *recipe);
om_status om_recipe_read_transformers(const json_t *preprocessor, om_recipe *recipe);
om_status om_recipe_read_rounding(const json_t *config, om_recipe *recipe);
om_status om_recipe_override(const om_model_options *options, om_recipe *recipe);

#endif
