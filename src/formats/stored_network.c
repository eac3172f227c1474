#include "formats/stored_network.h"

#include "core/text.h"
#include "formats/resnet_config.h"
#include "formats/resnet_weights.h"

/* NULL if config names none. */
static const char *mobilenet_of(const json_t *config) {
    int i = 0;
    while (om_mobilenet_name(i) && !om_config_names(config, om_mobilenet_name(i))) {
        i++;
    }
    return om_mobilenet_name(i);
}

static om_status check_mobilenet_arguments(json_t *arguments) {
    OM_TRY(om_config_require_average_pool(arguments));
    /* The rest of these show in the tensors, or matter only in training. */
    return om_config_refuse_others(arguments, OM_WORDS("global_pool", "in_chans", "num_classes",
                                                       "drop_rate", "drop_path_rate"));
}

om_status om_config_check_supported(const json_t *config) {
    if (!mobilenet_of(config)) {
        return om_resnet_config_check(config);
    }
    OM_TRY(om_config_require_average_pool(config));
    return om_blame(check_mobilenet_arguments(om_json_get(config, "model_args")), "model_args");
}

/* The tensors show neither the padding, nor the epsilon, nor the activations. */
static om_status infer_mobilenet(const om_weights *source, const json_t *config,
                                 om_mobilenet_config *mobilenet) {
    if (!om_mobilenet_config_named(mobilenet_of(config), mobilenet)) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED,
                       "these tensors fit several of timm's networks: put a config.json beside "
                       "them that names one, such as {\"architecture\": \"mobilenetv2_100\"}");
    }
    OM_TRY(om_weights_input_channels(source, "conv_stem.weight", &mobilenet->input_channels));
    return om_weights_classes(source, "classifier.weight", &mobilenet->classes);
}

static om_status compare_mobilenet(const json_t *config, const om_mobilenet_config *mobilenet) {
    OM_TRY(om_config_expect_integer(om_json_get(config, "model_args"), "in_chans",
                                    mobilenet->input_channels));
    return om_config_expect_integer(config, "num_classes", mobilenet->classes);
}

om_status om_network_read(const om_safetensors *file, const json_t *config,
                          const om_model_files *paths, om_network *network, om_module **net) {
    const char *weights_file = paths->weights.text;
    const char *config_file = paths->config.text;
    om_weights source = {.file = file};
    OM_TRY(om_blame(om_naming_detect(file, &source.naming), weights_file));
    network->is_mobilenet = source.naming.mobilenet;
    if (network->is_mobilenet) {
        OM_TRY(om_blame(infer_mobilenet(&source, config, &network->mobilenet), weights_file));
        OM_TRY(om_blame(compare_mobilenet(config, &network->mobilenet), config_file));
    } else if (mobilenet_of(config)) {
        return om_blame(om_config_contradiction(config, "architecture", "a ResNet's names"),
                        config_file);
    } else {
        OM_TRY(om_blame(om_resnet_infer_config(&source, &network->resnet), weights_file));
        OM_TRY(om_blame(om_config_apply(config, &network->resnet), config_file));
    }
    return om_blame(om_weights_build(&source, network, net), weights_file);
}
