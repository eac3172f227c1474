/* Checks that the config.json of any network needs. config may be NULL. */
#ifndef OM_FORMATS_CONFIG_H
#define OM_FORMATS_CONFIG_H

#include "formats/json.h"

bool om_config_is_timm(const json_t *config);

/* Whether it is timm's, for that architecture. A tag may follow: resnet50.a1_in1k. */
bool om_config_names(const json_t *config, const char *architecture);

/* An absent setting is the first of words. */
om_status om_config_require_word(const json_t *object, const char *key, const char *const *words,
                                 const char *reason);
om_status om_config_require_average_pool(const json_t *object);

/* Refuses any other argument that is neither null nor false. */
om_status om_config_refuse_others(json_t *arguments, const char *const *understood);

/* found is what the weights have. */
om_status om_config_contradiction(const json_t *object, const char *key, const char *found);
om_status om_config_expect_integer(const json_t *object, const char *key, int32_t found);

#endif
