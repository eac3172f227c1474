/* What a config.json, of timm's or of transformers', says about a ResNet. config may be NULL. */
#ifndef OM_FORMATS_RESNET_CONFIG_H
#define OM_FORMATS_RESNET_CONFIG_H

#include "formats/config.h"
#include "nn/resnet.h"

/* Refuses a model that does not compute what nn/resnet.h does. Needs no weights. */
om_status om_resnet_config_check(const json_t *config);

/* Adds the strides to what the tensors showed, and refuses a config that contradicts them. */
om_status om_config_apply(const json_t *config, om_resnet_config *network);

/* timm's plain ResNet with the same blocks: of the same depths, if it has one. */
const char *om_timm_architecture_like(const om_resnet_config *network);

#endif
