#include "nn/network.h"

#include "nn/architecture.h"

#include <stdio.h>

const char *om_architecture_name(int index) {
    int resnets = 0;
    while (om_resnet_name(resnets)) {
        resnets++;
    }
    return index < resnets ? om_resnet_name(index) : om_mobilenet_name(index - resnets);
}

bool om_is_architecture(const char *name) {
    for (int i = 0; name && om_architecture_name(i); i++) {
        if (strcmp(name, om_architecture_name(i)) == 0) {
            return true;
        }
    }
    return false;
}

om_status om_network_named(const char *name, om_network *network) {
    if (!om_is_architecture(name)) {
        return om_refuse_architecture(name, om_architecture_name);
    }
    network->is_mobilenet = om_mobilenet_config_named(name, &network->mobilenet);
    return network->is_mobilenet
               ? OM_OK
               : om_resnet_config_named(name, &(om_resnet_options){0}, &network->resnet);
}

static const char *family_of(const om_resnet_config *resnet) {
    if (resnet->groups > 1) {
        return "resnext";
    }
    bool wide = resnet->bottleneck && resnet->inner_channels[0] == resnet->out_channels[0] / 2;
    return wide ? "wide_resnet" : "resnet";
}

static om_network_facts describe_resnet(const om_resnet_config *resnet) {
    om_network_facts facts = {
        .input_channels = resnet->input_channels,
        .features = resnet->out_channels[OM_RESNET_STAGES - 1],
        .small_side = resnet->small_side,
        .stem = "conv1",
        .stem_norm = "bn1",
        .head = "fc",
        .stages = "layer1 to layer4",
    };
    (void)snprintf(facts.name, sizeof facts.name, "%s%d", family_of(resnet),
                   om_resnet_depth(resnet));
    return facts;
}

static om_network_facts describe_mobilenet(const om_mobilenet_config *mobilenet) {
    om_network_facts facts = {
        .input_channels = mobilenet->input_channels,
        .features = mobilenet->features,
        .stem = "conv_stem",
        .stem_norm = "bn1",
        .head = "classifier",
        .stages = "blocks, a stage such as blocks.0, conv_head",
    };
    (void)snprintf(facts.name, sizeof facts.name, "%s", mobilenet->name);
    return facts;
}

om_network_facts om_network_describe(const om_network *network) {
    return network->is_mobilenet ? describe_mobilenet(&network->mobilenet)
                                 : describe_resnet(&network->resnet);
}

int32_t om_network_classes(const om_network *network) {
    return network->is_mobilenet ? network->mobilenet.classes : network->resnet.classes;
}

void om_network_set_classes(om_network *network, int32_t classes) {
    *(network->is_mobilenet ? &network->mobilenet.classes : &network->resnet.classes) = classes;
}

om_status om_network_create(const om_network *network, const om_parameter_source *source,
                            om_module **net) {
    return network->is_mobilenet ? om_mobilenet_create(&network->mobilenet, source, net)
                                 : om_resnet_create(&network->resnet, source, net);
}
