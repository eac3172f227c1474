/* ResNet (He, Zhang, Ren and Sun, 2015), of any depth and width. */
#ifndef OM_NN_RESNET_H
#define OM_NN_RESNET_H

#include "core/shape.h"

#include <ommat/context.h>

enum { OM_RESNET_STAGES = 4, OM_RESNET_MAX_DEPTH = 64 };

typedef struct om_resnet_config {
    int32_t input_channels;
    int32_t stem_channels;
    int32_t depths[OM_RESNET_STAGES];         /* Blocks in each stage. */
    int32_t inner_channels[OM_RESNET_STAGES]; /* Between a block's convolutions. */
    int32_t out_channels[OM_RESNET_STAGES];
    int32_t groups; /* Of a bottleneck's 3x3 convolution. */
    int32_t classes;
    bool bottleneck;
    bool stride_in_first_conv; /* v1. In v1.5 a bottleneck strides in its 3x3 convolution. */
    bool stride_in_first_stage;
} om_resnet_config;

/* Supplies the parameter with this torchvision name, such as "layer1.0.bn2.running_mean". It must
 * have this shape. The network takes over the reference. */
typedef om_status om_parameter_fn(const char *name, const om_shape *shape, om_tensor **tensor,
                                  void *user);

typedef struct om_resnet om_resnet;

/* The config of "resnet18", "resnet34", "resnet50", "resnet101" or "resnet152"; false otherwise. */
bool om_resnet_config_named(const char *name, om_resnet_config *config);

/* Weighted layers on the longest path: 50 for ResNet-50. */
int om_resnet_depth(const om_resnet_config *config);

om_status om_resnet_create(const om_resnet_config *config, om_parameter_fn *supply, void *user,
                           om_resnet **net);

/* Weights that keep activations in a steady range, as training would. */
om_status om_resnet_create_random(const om_resnet_config *config, uint64_t seed, om_resnet **net);

void om_resnet_destroy(om_resnet *net);

/* Trainable values, so not the batch norms' running statistics. */
int64_t om_resnet_parameter_count(const om_resnet *net);

/* Images [N, C, H, W] to logits [N, classes]. */
om_value *om_resnet_forward(om_context *ctx, const om_resnet *net, om_value *images);

#endif
