/* MobileNetV2 (Sandler et al., 2018) and MobileNetV3 (Howard et al., 2019). */
#ifndef OM_NN_MOBILENET_H
#define OM_NN_MOBILENET_H

#include "nn/module.h"

#include <ommat/mobilenet.h>

typedef om_value *om_activation_fn(om_context *ctx, om_value *x);

typedef struct om_mobilenet_block {
    int32_t stage, in, wide, out, size, stride;
    int32_t squeezed; /* The channels inside its squeeze-and-excite, or 0 for none. */
    om_activation_fn *activation, *squeezed_activation;
    bool residual;
} om_mobilenet_block;

enum { OM_MOBILENET_MAX_BLOCKS = 32 };

/* Every layer's size. The first stage's blocks have no expansion. */
typedef struct om_mobilenet_config {
    const char *name;
    int32_t input_channels, stem_channels;
    int32_t last_channels; /* Of the 1x1 layer before the pooling. */
    int32_t last_repeats;  /* Of that layer. */
    int32_t features;      /* The classifier's inputs. */
    int32_t classes;       /* 0 for no head. */
    int32_t block_count;
    om_mobilenet_block blocks[OM_MOBILENET_MAX_BLOCKS];
    om_activation_fn *activation; /* Outside the blocks. */
    double epsilon;
    bool v3; /* It has a second 1x1 layer, after the pooling. */
    bool head_bias;
    bool same_padding; /* TensorFlow's. */
} om_mobilenet_config;

/* NULL past the last. */
const char *om_mobilenet_name(int index);

/* Fills in a network for 3 channels and 1000 classes. Returns false if none has that name. */
bool om_mobilenet_config_named(const char *name, om_mobilenet_config *config);

/* A tree whose root is the MobileNet. */
om_status om_mobilenet_create(const om_mobilenet_config *config, const om_parameter_source *source,
                              om_module **net);

#endif
