/* The ResNets of the paper's table 1. */
#include "core/arithmetic.h"
#include "nn/resnet.h"

#include <string.h>

bool om_resnet_config_named(const char *name, om_resnet_config *config) {
    static const struct {
        const char *name;
        bool bottleneck;
        int32_t depths[OM_RESNET_STAGES];
    } named[] = {
        {"resnet18", false, {2, 2, 2, 2}},  {"resnet34", false, {3, 4, 6, 3}},
        {"resnet50", true, {3, 4, 6, 3}},   {"resnet101", true, {3, 4, 23, 3}},
        {"resnet152", true, {3, 8, 36, 3}},
    };
    for (size_t i = 0; i < OM_COUNT(named); i++) {
        if (strcmp(name, named[i].name) == 0) {
            *config = (om_resnet_config){.input_channels = 3,
                                         .stem_channels = 64,
                                         .groups = 1,
                                         .classes = 1000,
                                         .bottleneck = named[i].bottleneck};
            for (int stage = 0; stage < OM_RESNET_STAGES; stage++) {
                config->depths[stage] = named[i].depths[stage];
                config->inner_channels[stage] = 64 << stage;
                config->out_channels[stage] = (named[i].bottleneck ? 256 : 64) << stage;
            }
            return true;
        }
    }
    return false;
}

int om_resnet_depth(const om_resnet_config *config) {
    int depth = 2; /* The stem and the head. */
    for (int stage = 0; stage < OM_RESNET_STAGES; stage++) {
        depth += config->depths[stage] * (config->bottleneck ? 3 : 2);
    }
    return depth;
}
