/* A classifier's network, classes and preprocessing, in timm's or transformers' terms. */
#ifndef OM_FORMATS_CONFIG_WRITER_H
#define OM_FORMATS_CONFIG_WRITER_H

#include "formats/classifier.h"
#include "formats/json_writer.h"

typedef struct om_configs {
    json_t *config;
    json_t *preprocessor; /* Or NULL. */
    bool for_transformers;
} om_configs;

/* The caller releases both objects, even on failure. */
om_status om_configs_make(const om_classifier *classifier, om_configs *configs);

/* As in timm's own ImageNet models, ids are the names, and words their descriptions. */
om_status om_config_add_listed_names(const om_classifier *classifier, json_t *config);

#endif
