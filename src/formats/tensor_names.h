/* What each library calls a network's tensors. */
#ifndef OM_FORMATS_TENSOR_NAMES_H
#define OM_FORMATS_TENSOR_NAMES_H

#include "formats/safetensors.h"

typedef struct om_naming {
    char prefix[64];   /* Left by wrappers such as DataParallel: "module.". */
    bool transformers; /* Otherwise torchvision's names, which timm shares. */
    bool mobilenet;    /* Only timm's names. */
} om_naming;

typedef struct om_tensor_name {
    char text[192];
} om_tensor_name;

/* Fails if no tensor of file is named as a ResNet's or a MobileNet's. */
om_status om_naming_detect(const om_safetensors *file, om_naming *naming);

/* The file's name for what our modules call name. */
om_tensor_name om_stored_name(const om_naming *naming, const char *name);

/* What comes before the block's number in the names of a ResNet's stage, counted from 0. */
om_tensor_name om_resnet_stage_prefix(const om_naming *naming, int stage);

#endif
