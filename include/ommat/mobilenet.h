/** MobileNetV2 and V3, with timm's structure, parameter names and initializers. */
#ifndef OMMAT_MOBILENET_H
#define OMMAT_MOBILENET_H

#include <ommat/module.h>

typedef struct om_mobilenet_options {
    size_t size;            /**< Set by OM_MOBILENET. */
    int32_t input_channels; /**< 0 means 3. */
    int32_t classes;        /**< 0 means 1000. */
    int32_t headless;       /**< Non-zero: no "classifier" layer. */
    int32_t reserved;       /**< Zero. */
} om_mobilenet_options;

#define OM_MOBILENET(...)                                                                          \
    (&(om_mobilenet_options){.size = sizeof(om_mobilenet_options), __VA_ARGS__})

/** Adds a child as om_nn_module does. architecture is timm's name, such as "mobilenetv2_100" or
 *  "mobilenetv3_large_100". It maps images [N, C, H, W], in either layout, to logits [N, classes];
 *  without its head, to features [N, F]. */
OM_API om_module *om_nn_mobilenet(om_module *parent, const char *name, const char *architecture,
                                  const om_mobilenet_options *options);

#endif
