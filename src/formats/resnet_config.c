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

bool om_config_is_timm(const json_t *config) {
    return json_is_string(om_json_get(config, "architecture"));
}

static const timm_architecture *find_timm_architecture(const json_t *config) {
    const char *name = json_string_value(om_json_get(config, "architecture"));
    size_t length = name ? strcspn(name, ".") : 0; /* A tag may follow: resnet50.a1_in1k. */
    for (size_t i = 0; name && i < OM_COUNT(timm_architectures); i++) {
        const char *known = timm_architectures[i].name;
        if (strlen(known) == length && om_starts_with(name, known)) {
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

static om_status require_word(const json_t *object, const char *key, const char *const *words,
                              const char *reason) {
    const char *word = words[0];
    OM_TRY(om_json_string(object, key, &word));
    return om_is_one_of(word, words) ? OM_OK
                                     : om_json_refuse(OM_ERROR_UNSUPPORTED, object, key, reason);
}

static om_status require_relu(const json_t *object, const char *key) {
    return require_word(object, key, OM_WORDS("relu"), "only relu is supported");
}

static om_status require_average_pool(const json_t *object) {
    return require_word(object, "global_pool", OM_WORDS("avg", "fast", "fastavg"),
                        "only avg is supported");
}

static om_status check_timm_arguments(json_t *arguments) {
    OM_TRY(require_relu(arguments, "act_layer"));
    OM_TRY(require_average_pool(arguments));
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
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(arguments, key, value) {
        if (!json_is_null(value) && !json_is_false(value) && !om_is_one_of(key, understood)) {
            return om_json_refuse(OM_ERROR_UNSUPPORTED, arguments, key,
                                  "that setting is not supported");
        }
    }
    return OM_OK;
}

om_status om_config_check_supported(const json_t *config) {
    if (!om_config_is_timm(config)) {
        OM_TRY(require_word(config, "model_type", OM_WORDS("resnet"), "only resnet is supported"));
        return require_relu(config, "hidden_act");
    }
    if (!find_timm_architecture(config)) {
        return om_json_refuse(OM_ERROR_UNSUPPORTED, config, "architecture",
                              "only the plain resnet, wide_resnet and resnext are supported");
    }
    OM_TRY(require_average_pool(config));
    return om_blame(check_timm_arguments(om_json_get(config, "model_args")), "model_args");
}

static om_status contradiction(const json_t *object, const char *key, const char *found) {
    char reason[sizeof(om_shape_text) + 64];
    (void)snprintf(reason, sizeof reason, "the weights have %s", found);
    return om_json_refuse(OM_ERROR_FORMAT, object, key, reason);
}

static om_status expect_integer(const json_t *object, const char *key, int32_t found) {
    int32_t stated = found;
    OM_TRY(om_json_integer(object, key, &stated));
    char text[16];
    (void)snprintf(text, sizeof text, "%d", found);
    return stated == found ? OM_OK : contradiction(object, key, text);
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
               : contradiction(object, key, format_stages(found).text);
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
        return contradiction(config, "architecture", found);
    }
    OM_TRY(expect_stages(arguments, "layers", network->depths));
    OM_TRY(expect_integer(arguments, "in_chans", network->input_channels));
    return expect_integer(config, "num_classes", network->classes);
}

static om_status compare_transformers(const json_t *config, const om_resnet_config *network) {
    const char *layer_type = block_name(network);
    OM_TRY(om_json_string(config, "layer_type", &layer_type));
    if (strcmp(layer_type, block_name(network)) != 0) {
        return contradiction(config, "layer_type", block_name(network));
    }
    OM_TRY(expect_stages(config, "depths", network->depths));
    OM_TRY(expect_stages(config, "hidden_sizes", network->out_channels));
    OM_TRY(expect_integer(config, "embedding_size", network->stem_channels));
    OM_TRY(expect_integer(config, "num_channels", network->input_channels));
    return expect_integer(config, "num_labels", network->classes);
}

om_status om_config_apply(const json_t *config, om_resnet_config *network) {
    const timm_architecture *timm = find_timm_architecture(config);
    OM_TRY(timm ? compare_timm(config, timm, network) : compare_transformers(config, network));
    OM_TRY(om_json_bool(config, "downsample_in_first_stage", &network->stride_in_first_stage));
    OM_TRY(om_json_bool(config, "downsample_in_bottleneck", &network->stride_in_first_conv));
    network->stride_in_first_conv = network->stride_in_first_conv && network->bottleneck;
    return OM_OK;
}
