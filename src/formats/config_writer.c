#include "formats/config_writer.h"

#include "formats/recipe_writer.h"
#include "formats/resnet_config.h"

enum { TIMM_STEM = 64, TIMM_BASE_WIDTH = 64, EXPANSION = 4 };

static json_t *stage_list(const int32_t *values, int32_t divisor) {
    return json_pack("[iiii]", values[0] / divisor, values[1] / divisor, values[2] / divisor,
                     values[3] / divisor);
}

/* The base_width from which timm derives these inner widths, or 0 if there is none. */
static int32_t timm_base_width(const om_resnet_config *network) {
    int64_t expansion = network->bottleneck ? EXPANSION : 1;
    int64_t base = (int64_t)network->inner_channels[0] * TIMM_BASE_WIDTH * expansion /
                   ((int64_t)network->out_channels[0] * network->groups);
    for (int stage = 0; stage < OM_RESNET_STAGES; stage++) {
        int64_t planes = network->out_channels[stage] / expansion;
        if (planes * expansion != network->out_channels[stage] ||
            planes * base / TIMM_BASE_WIDTH * network->groups != network->inner_channels[stage]) {
            return 0;
        }
    }
    return network->bottleneck || base == TIMM_BASE_WIDTH ? (int32_t)base : 0;
}

static bool timm_builds(const om_resnet_config *network) {
    return network->stem_channels == TIMM_STEM && !network->stride_in_first_conv &&
           !network->stride_in_first_stage && timm_base_width(network) > 0;
}

static bool transformers_builds(const om_resnet_config *network) {
    bool builds = network->groups == 1;
    for (int stage = 0; stage < OM_RESNET_STAGES; stage++) {
        int32_t inner = network->out_channels[stage] / (network->bottleneck ? EXPANSION : 1);
        builds = builds && network->inner_channels[stage] == inner;
    }
    return builds;
}

static om_status describe_for_timm(const om_resnet_config *network, json_t **config) {
    *config = json_pack("{ss si si s{si so so si si}}", "architecture",
                        om_timm_architecture_like(network), "num_classes", network->classes,
                        "num_features", network->out_channels[OM_RESNET_STAGES - 1], "model_args",
                        "in_chans", network->input_channels, "layers",
                        stage_list(network->depths, 1), "channels",
                        stage_list(network->out_channels, network->bottleneck ? EXPANSION : 1),
                        "cardinality", network->groups, "base_width", timm_base_width(network));
    return om_json_made(*config);
}

static om_status describe_mobilenet(const om_mobilenet_config *network, json_t **config) {
    *config = json_pack("{ss si si s{si}}", "architecture", network->name, "num_classes",
                        network->classes, "num_features", network->last_channels, "model_args",
                        "in_chans", network->input_channels);
    return om_json_made(*config);
}

static om_status describe_for_transformers(const om_resnet_config *network, json_t **config) {
    *config = json_pack(
        "{s[s] ss ss ss si si so so sb sb}", "architectures", "ResNetForImageClassification",
        "model_type", "resnet", "layer_type", network->bottleneck ? "bottleneck" : "basic",
        "hidden_act", "relu", "num_channels", network->input_channels, "embedding_size",
        network->stem_channels, "depths", stage_list(network->depths, 1), "hidden_sizes",
        stage_list(network->out_channels, 1), "downsample_in_first_stage",
        network->stride_in_first_stage, "downsample_in_bottleneck", network->stride_in_first_conv);
    return om_json_made(*config);
}

/* Neither library builds it, and the tensors show all but the strides. */
static om_status describe_strides(const om_resnet_config *network, json_t **config) {
    *config = json_pack("{sb sb}", "downsample_in_first_stage", network->stride_in_first_stage,
                        "downsample_in_bottleneck", network->stride_in_first_conv);
    return om_json_made(*config);
}

static om_status add_numbered_names(const om_classifier *classifier, json_t *config) {
    OM_TRY(om_json_set(config, "id2label", json_object()));
    OM_TRY(om_json_set(config, "label2id", json_object()));
    for (int32_t i = 0; i < classifier->classes; i++) {
        char number[16];
        (void)snprintf(number, sizeof number, "%d", i);
        const char *label = classifier->labels[i];
        OM_TRY(om_json_set(json_object_get(config, "id2label"), number, json_string(label)));
        OM_TRY(om_json_set(json_object_get(config, "label2id"), label, json_integer(i)));
    }
    return OM_OK;
}

om_status om_config_add_listed_names(const om_classifier *classifier, json_t *config) {
    char *const *ids = classifier->wordnet_ids;
    OM_TRY(om_json_set(config, "label_names",
                       om_json_strings(classifier->classes, ids ? ids : classifier->labels)));
    OM_TRY(ids ? om_json_set(config, "label_descriptions", json_object()) : OM_OK);
    for (int32_t i = 0; ids && i < classifier->classes; i++) {
        OM_TRY(om_json_set(json_object_get(config, "label_descriptions"), ids[i],
                           json_string(classifier->labels[i])));
    }
    return OM_OK;
}

om_status om_configs_make(const om_classifier *classifier, om_configs *configs) {
    const om_resnet_config *network = &classifier->network.resnet;
    const om_recipe recipe = {classifier->preprocessing, classifier->crop_fraction};
    if (classifier->network.is_mobilenet) {
        OM_TRY(describe_mobilenet(&classifier->network.mobilenet, &configs->config));
    } else if (timm_builds(network)) {
        OM_TRY(describe_for_timm(network, &configs->config));
    } else if (transformers_builds(network)) {
        configs->for_transformers = true;
        OM_TRY(describe_for_transformers(network, &configs->config));
        OM_TRY(add_numbered_names(classifier, configs->config));
    } else {
        OM_TRY(describe_strides(network, &configs->config));
    }
    OM_TRY(configs->for_transformers && om_recipe_suits_transformers(&recipe)
               ? om_recipe_write_transformers(&recipe, configs->config, &configs->preprocessor)
               : om_recipe_write_timm(&recipe, &classifier->facts, configs->config));
    return !configs->for_transformers || classifier->wordnet_ids
               ? om_config_add_listed_names(classifier, configs->config)
               : OM_OK;
}
