/* Preprocessing, written as recipe.h reads it. */
#ifndef OM_FORMATS_RECIPE_WRITER_H
#define OM_FORMATS_RECIPE_WRITER_H

#include "formats/recipe.h"
#include "nn/network.h"

/* Whether transformers' ConvNext processor has settings for it. */
bool om_recipe_suits_transformers(const om_recipe *recipe);

/* Both add to config what the library's own settings cannot say. */
om_status om_recipe_write_timm(const om_recipe *recipe, const om_network_facts *network,
                               json_t *config);
om_status om_recipe_write_transformers(const om_recipe *recipe, json_t *config,
                                       json_t **preprocessor);

#endif
