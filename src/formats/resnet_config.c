#include "formats/resnet_config.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/text.h"

#include <stdio.h>
#include <string.h>

typedef struct timm_architecture {
    const char *name;
    bool bottleneck;
    int32_t depths[OM_RESNET_STAGES];
} timm_architecture;

/* A list of the known good: others, such as resnetaa50 and resnetblur50, have the same tensors. */
static const timm_architecture timm_architectures[] = {
    {"resnet18", false, {2, 2, 2, 2}},          {"resnet34", false, {3, 4, 6, 3}},
    {"resnet26", true, {2, 2, 2, 2}},           {"resnet50", true, {3, 4, 6, 3}},
    {"resnet101", true, {3, 4, 23, 3}},         {"resnet152", true, {3, 8, 36, 3}},
    {"resnet200", true, {3, 24, 36, 3}},        {"wide_resnet50_2", true, {3, 4, 6, 3}},
    {"wide_resnet101_2", true, {3, 4, 23, 3}},  {"resnext50_32x4d", true, {3, 4, 6, 3}},
    {"resnext101_32x4d", true, {3, 4, 23, 3}},  {"resnext101_32x8d", true, {3, 4, 23, 3}},
    {"resnext101_32x16d", true, {3, 4, 23, 3}}, {"resnext101_32x32d", true, {3, 4, 23, 3}},
    {"resnext101_64x4d", true, {3, 4, 23, 3}},
};

static const timm_architecture *find_timm_architecture(const json_t *config) {
    for (size_t i = 0; i < OM_COUNT(timm_architectures); i++) {
        if (om_config_names(config, timm_architectures[i].name)) {
            return &timm_architectures[i];
        }
    }
    return NULL;
}

const char *om_timm_architecture_like(const om_resnet_config *network) {
    for (size_t i = 0; i < OM_COUNT(timm_architectures); i++) {
        const timm_architecture *known = &timm_architectures[i];
        if (known->bottleneck == network->bottleneck &&
            memcmp(known->depths, network->depths, sizeof known->depths) == 0) {
            return known->name;
        }
    }
    return network->bottleneck ? "resnet50" : "resnet18";
}

static om_status require_relu(const json_t *object, const char *key) {
    return om_config_require_word(object, key, OM_WORDS("relu"), "only relu is supported");
}

static om_status check_timm_arguments(json_t *arguments) {
    OM_TRY(require_relu(arguments, "act_layer"));
    OM_TRY(om_config_require_average_pool(arguments));
    int32_t output_stride = 32;
    OM_TRY(om_json_integer(arguments, "output_stride", &output_stride));
    if (output_stride != 32) {
        return om_json_refuse(OM_ERROR_UNSUPPORTED, arguments, "output_stride",
                              "only 32 is supported");
    }
    /* The rest of these show in the tensors, or matter only in training. */
    const char *const *understood =
        OM_WORDS("act_layer", "global_pool", "output_stride", "in_chans", "num_classes", "layers",
                 "channels", "cardinality", "base_width", "stem_width", "drop_rate",
                 "drop_path_rate", "drop_block_rate", "zero_init_last");
    return om_config_refuse_others(arguments, understood);
}

om_status om_resnet_config_check(const json_t *config) {
    if (!om_config_is_timm(config)) {
        OM_TRY(om_config_require_word(config, "model_type", OM_WORDS("resnet"),
                                      "only resnet is supported"));
        return require_relu(config, "hidden_act");
    }
    if (!find_timm_architecture(config)) {
        return om_json_refuse(OM_ERROR_UNSUPPORTED, config, "architecture",
                              "only the plain resnet, wide_resnet and resnext, mobilenetv2 and "
                              "mobilenetv3 are supported");
    }
    OM_TRY(om_config_require_average_pool(config));
    return om_blame(check_timm_arguments(om_json_get(config, "model_args")), "model_args");
}

static om_shape_text format_stages(const int32_t *values) {
    return om_shape_format(&OM_SHAPE(values[0], values[1], values[2], values[3]));
}

static om_status expect_stages(const json_t *object, const char *key, const int32_t *found) {
    int32_t stated[OM_RESNET_STAGES];
    memcpy(stated, found, sizeof stated);
    OM_TRY(om_json_integers(object, key, OM_RESNET_STAGES, stated));
    return memcmp(stated, found, sizeof stated) == 0
               ? OM_OK
               : om_config_contradiction(object, key, format_stages(found).text);
}

static const char *block_name(const om_resnet_config *network) {
    return network->bottleneck ? "bottleneck" : "basic";
}

static om_status compare_timm(const json_t *config, const timm_architecture *stated,
                              const om_resnet_config *network) {
    const json_t *arguments = om_json_get(config, "model_args");
    bool same_depths = memcmp(stated->depths, network->depths, sizeof stated->depths) == 0;
    if (stated->bottleneck != network->bottleneck ||
        (!same_depths && !om_json_get(arguments, "layers"))) {
        char found[sizeof(om_shape_text) + 32];
        (void)snprintf(found, sizeof found, "%s %s blocks", format_stages(network->depths).text,
                       block_name(network));
        return om_config_contradiction(config, "architecture", found);
    }
    OM_TRY(expect_stages(arguments, "layers", network->depths));
    OM_TRY(om_config_expect_integer(arguments, "in_chans", network->input_channels));
    return om_config_expect_integer(config, "num_classes", network->classes);
}

static om_status compare_transformers(const json_t *config, const om_resnet_config *network) {
    const char *layer_type = block_name(network);
    OM_TRY(om_json_string(config, "layer_type", &layer_type));
    if (strcmp(layer_type, block_name(network)) != 0) {
        return om_config_contradiction(config, "layer_type", block_name(network));
    }
    OM_TRY(expect_stages(config, "depths", network->depths));
    OM_TRY(expect_stages(config, "hidden_sizes", network->out_channels));
    OM_TRY(om_config_expect_integer(config, "embedding_size", network->stem_channels));
    OM_TRY(om_config_expect_integer(config, "num_channels", network->input_channels));
    return om_config_expect_integer(config, "num_labels", network->classes);
}

om_status om_config_apply(const json_t *config, om_resnet_config *network) {
    const timm_architecture *timm = find_timm_architecture(config);
    OM_TRY(timm ? compare_timm(config, timm, network) : compare_transformers(config, network));
    OM_TRY(om_json_bool(config, "downsample_in_first_stage", &network->stride_in_first_stage));
    OM_TRY(om_json_bool(config, "downsample_in_bottleneck", &network->stride_in_first_conv));
    network->stride_in_first_conv = network->stride_in_first_conv && network->bottleneck;
    return OM_OK;
}
