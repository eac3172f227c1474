/* What a config.json, of timm's or of transformers', says about the network. config may be NULL. */
#ifndef OM_FORMATS_RESNET_CONFIG_H
#define OM_FORMATS_RESNET_CONFIG_H

#include "formats/json.h"
#include "nn/resnet.h"

bool om_config_is_timm(const json_t *config);

/* Refuses a model that does not compute what nn/resnet.h does. Needs no weights. */
om_status om_config_check_supported(const json_t *config);

/* Adds the strides to what the tensors showed, and refuses a config that contradicts them. */
om_status om_config_apply(const json_t *config, om_resnet_config *network);

/* timm's plain ResNet with the same blocks: of the same depths, if it has one. */
const char *om_timm_architecture_like(const om_resnet_config *network);

#endif
