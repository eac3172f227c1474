/* The ResNets of the paper's table 1, and a narrow one for small images. */
#include "core/arithmetic.h"
#include "nn/architecture.h"
#include "nn/resnet.h"

static const struct {
    const char *name;
    bool bottleneck;
    int32_t depths[OM_RESNET_STAGES];
    int32_t narrowing; /* The first stage has the stem's channels over this. */
    int32_t small_side;
} architectures[] = {
    {"resnet18", false, {2, 2, 2, 2}, 1, 0},  {"resnet34", false, {3, 4, 6, 3}, 1, 0},
    {"resnet50", true, {3, 4, 6, 3}, 1, 0},   {"resnet101", true, {3, 4, 23, 3}, 1, 0},
    {"resnet152", true, {3, 8, 36, 3}, 1, 0}, {"resnet10_mini", false, {1, 1, 1, 1}, 4, 32},
};

const char *om_resnet_name(int index) {
    return index >= 0 && (size_t)index < OM_COUNT(architectures) ? architectures[index].name : NULL;
}

/* -1 if there is none of that name. */
static int find(const char *name) {
    for (int i = 0; name && om_resnet_name(i); i++) {
        if (strcmp(name, architectures[i].name) == 0) {
            return i;
        }
    }
    return -1;
}

om_status om_resnet_config_named(const char *name, const om_resnet_options *options,
                                 om_resnet_config *config) {
    int i = find(name);
    if (i < 0) {
        return om_refuse_architecture(name, om_resnet_name);
    }
    int32_t width = options->width ? options->width : 64;
    int32_t classes = options->classes ? options->classes : 1000;
    *config = (om_resnet_config){
        .input_channels = options->input_channels ? options->input_channels : 3,
        .stem_channels = width,
        .groups = 1,
        .classes = options->headless ? 0 : classes,
        .small_side = architectures[i].small_side,
        .pooling = options->pooling,
        .bottleneck = architectures[i].bottleneck,
    };
    width = (int32_t)om_ceil_div(width, architectures[i].narrowing);
    for (int stage = 0; stage < OM_RESNET_STAGES; stage++) {
        config->depths[stage] = architectures[i].depths[stage];
        config->inner_channels[stage] = width << stage;
        config->out_channels[stage] = (config->bottleneck ? 4 * width : width) << stage;
    }
    return OM_OK;
}

int om_resnet_depth(const om_resnet_config *config) {
    int depth = 2; /* The stem and the head. */
    for (int stage = 0; stage < OM_RESNET_STAGES; stage++) {
        depth += config->depths[stage] * (config->bottleneck ? 3 : 2);
    }
    return depth;
}
