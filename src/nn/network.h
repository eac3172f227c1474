/* A built-in image classifier of any family. */
#ifndef OM_NN_NETWORK_H
#define OM_NN_NETWORK_H

#include "nn/mobilenet.h"
#include "nn/resnet.h"

typedef struct om_network {
    bool is_mobilenet;
    union {
        om_resnet_config resnet;
        om_mobilenet_config mobilenet;
    };
} om_network;

/* What the families have in common. */
typedef struct om_network_facts {
    char name[40];
    int32_t input_channels;
    int32_t features;   /* The head's inputs. */
    int32_t small_side; /* Of the images that it is meant for, if not ImageNet's. */
    const char *stem, *stem_norm, *head; /* Modules. */
    const char *stages;                  /* The modules between those, in words. */
} om_network_facts;

om_network_facts om_network_describe(const om_network *network);

om_status om_network_named(const char *name, om_network *network);

int32_t om_network_classes(const om_network *network);
void om_network_set_classes(om_network *network, int32_t classes);

/* A tree whose root is the network. */
om_status om_network_create(const om_network *network, const om_parameter_source *source,
                            om_module **net);

#endif
