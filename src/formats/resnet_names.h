/* What each library calls a ResNet's tensors. */
#ifndef OM_FORMATS_RESNET_NAMES_H
#define OM_FORMATS_RESNET_NAMES_H

#include "formats/safetensors.h"

typedef struct om_resnet_naming {
    char prefix[64];   /* Left by wrappers such as DataParallel: "module.". */
    bool transformers; /* Otherwise torchvision's names, which timm shares. */
} om_resnet_naming;

typedef struct om_tensor_name {
    char text[192];
} om_tensor_name;

/* Fails if no tensor of file is named as a ResNet's. */
om_status om_resnet_naming_detect(const om_safetensors *file, om_resnet_naming *naming);

/* The file's name for what torchvision calls name. */
om_tensor_name om_resnet_stored_name(const om_resnet_naming *naming, const char *name);

/* What comes before the block's number in the names of a stage's tensors. Stages count from 0. */
om_tensor_name om_resnet_stage_prefix(const om_resnet_naming *naming, int stage);

#endif
