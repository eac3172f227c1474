/** ResNet, with torchvision's structure, parameter names and initializers. */
#ifndef OMMAT_RESNET_H
#define OMMAT_RESNET_H

#include <ommat/module.h>

/** Whether name is a built-in architecture: "resnet18", "resnet50", "mobilenetv2_100", and so on.
 *  om_model_create takes them all, and om_nn_resnet those that start with "resnet". */
OM_API bool om_is_architecture(const char *name);

/** The name of built-in architecture number index, or NULL past the last. */
OM_API const char *om_architecture_name(int index);

/** How the last block's pixels become one feature a channel. */
typedef enum om_resnet_pooling {
    OM_RESNET_AVERAGE = 0,
    OM_RESNET_MAX = 1,
    OM_RESNET_UNPOOLED = 2, /**< Only without the head. */
} om_resnet_pooling;

typedef struct om_resnet_options {
    size_t size;               /**< Set by OM_RESNET. */
    int32_t input_channels;    /**< 0 means 3. */
    int32_t width;             /**< The stem's channels, to 4,096; others follow. 0 means 64. */
    int32_t classes;           /**< 0 means 1000. */
    int32_t headless;          /**< Non-zero: no "fc" layer. */
    om_resnet_pooling pooling; /**< Over the last block's output. */
    int32_t reserved;          /**< Zero. */
} om_resnet_options;

#define OM_RESNET(...) (&(om_resnet_options){.size = sizeof(om_resnet_options), __VA_ARGS__})

/** Adds a child as om_nn_module does. It maps images [N, C, H, W], in either layout, to logits
 *  [N, classes]; without its head, to features [N, F], or unpooled [N, F, H / 32, W / 32]. */
OM_API om_module *om_nn_resnet(om_module *parent, const char *name, const char *architecture,
                               const om_resnet_options *options);

/** Counts the residual blocks: 16 for ResNet-50; 0 for a module that is no ResNet. */
OM_API int om_resnet_block_count(const om_module *resnet);

/** Does what om_forward does, and also fills blocks with the output of each residual block. */
OM_API om_value *om_resnet_blocks(om_context *ctx, const om_module *resnet, om_value *images,
                                  om_mode mode, om_value **blocks);

#endif
