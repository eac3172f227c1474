/* ResNet (He, Zhang, Ren and Sun, 2015), of any depth and width. */
#ifndef OM_NN_RESNET_H
#define OM_NN_RESNET_H

#include "nn/module.h"

#include <ommat/resnet.h>

enum { OM_RESNET_STAGES = 4, OM_RESNET_MAX_DEPTH = 64 };

typedef struct om_resnet_config {
    int32_t input_channels;
    int32_t stem_channels;
    int32_t depths[OM_RESNET_STAGES];         /* Blocks in each stage. */
    int32_t inner_channels[OM_RESNET_STAGES]; /* Between a block's convolutions. */
    int32_t out_channels[OM_RESNET_STAGES];
    int32_t groups;     /* Of a bottleneck's 3x3 convolution. */
    int32_t classes;    /* 0 for no head. */
    int32_t small_side; /* Of the images that a built-in network is meant for, if not ImageNet's. */
    om_resnet_pooling pooling;
    bool bottleneck;
    bool stride_in_first_conv; /* v1. In v1.5 a bottleneck strides in its 3x3 convolution. */
    bool stride_in_first_stage;
} om_resnet_config;

/* NULL past the last. */
const char *om_resnet_name(int index);

/* The config of a built-in architecture. options have been checked. */
om_status om_resnet_config_named(const char *name, const om_resnet_options *options,
                                 om_resnet_config *config);

/* Weighted layers on the longest path: 50 for ResNet-50. */
int om_resnet_depth(const om_resnet_config *config);

/* A tree whose root is the ResNet. */
om_status om_resnet_create(const om_resnet_config *config, const om_parameter_source *source,
                           om_module **net);

#endif
