#include "formats/resnet_weights.h"

#include "core/error.h"
#include "core/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A layer's tensor in a stage's first block, or in the stem if stage is negative. */
static om_tensor_name layer_tensor(int stage, const char *layer, int number, const char *part) {
    om_tensor_name name;
    if (stage < 0) {
        (void)snprintf(name.text, sizeof name.text, "%s%d.%s", layer, number, part);
    } else {
        (void)snprintf(name.text, sizeof name.text, "layer%d.0.%s%d.%s", stage + 1, layer, number,
                       part);
    }
    return name;
}

/* The batch norm's two vectors outvote the convolution, so that a single misshapen tensor gets the
 * blame, and not its neighbours. */
static om_status infer_width(const om_weights *source, int stage, int number, int32_t *width) {
    const om_stored_tensor *conv = NULL;
    OM_TRY(
        om_weights_require(source, layer_tensor(stage, "conv", number, "weight").text, 4, &conv));
    const om_stored_tensor *gamma =
        om_weights_find(source, layer_tensor(stage, "bn", number, "weight").text);
    const om_stored_tensor *beta =
        om_weights_find(source, layer_tensor(stage, "bn", number, "bias").text);
    bool outvoted =
        gamma && beta && om_shape_equal(&gamma->shape, &beta->shape) && gamma->shape.dims[0] > 0;
    *width = (int32_t)(outvoted ? gamma : conv)->shape.dims[0];
    return OM_OK;
}

static om_status infer_depth(const om_weights *source, int stage, int32_t *depth) {
    om_tensor_name prefix = om_resnet_stage_prefix(&source->naming, stage);
    *depth = 1;
    for (size_t i = 0; i < source->file->count; i++) {
        const char *name = source->file->tensors[i].name;
        long block =
            om_starts_with(name, prefix.text) ? strtol(name + strlen(prefix.text), NULL, 10) : 0;
        if (block >= OM_RESNET_MAX_DEPTH) {
            return OM_FAIL(OM_ERROR_LIMIT, "tensor %.200s is past the limit of %d blocks a stage",
                           name, OM_RESNET_MAX_DEPTH);
        }
        *depth = block >= *depth ? (int32_t)block + 1 : *depth;
    }
    return OM_OK;
}

/* 0 if the stage's 3x3 filter fits no number of groups. */
static int32_t groups_of(const om_weights *source, const om_resnet_config *config, int stage) {
    const om_stored_tensor *conv =
        om_weights_find(source, layer_tensor(stage, "conv", 2, "weight").text);
    int64_t per_group = conv ? conv->shape.dims[1] : 0;
    int32_t width = config->inner_channels[stage];
    return per_group > 0 && width % per_group == 0 ? (int32_t)(width / per_group) : 0;
}

static om_status infer_stages(const om_weights *source, om_resnet_config *config) {
    config->bottleneck = om_weights_find(source, "layer1.0.conv3.weight") ||
                         om_weights_find(source, "layer1.0.bn3.weight");
    for (int stage = 0; stage < OM_RESNET_STAGES; stage++) {
        OM_TRY(infer_depth(source, stage, &config->depths[stage]));
        OM_TRY(infer_width(source, stage, 1, &config->inner_channels[stage]));
        OM_TRY(
            infer_width(source, stage, config->bottleneck ? 3 : 2, &config->out_channels[stage]));
    }
    int32_t groups = config->bottleneck ? groups_of(source, config, 0) : 1;
    config->groups = groups > 1 && groups == groups_of(source, config, 1) ? groups : 1;
    return OM_OK;
}

om_status om_resnet_infer_config(const om_weights *source, om_resnet_config *config) {
    *config = (om_resnet_config){0};
    if (om_weights_find(source, "conv1.0.weight")) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED,
                       "a stem of several convolutions, as in ResNet-D, is not supported");
    }
    OM_TRY(om_weights_input_channels(source, "conv1.weight", &config->input_channels));
    OM_TRY(infer_width(source, -1, 1, &config->stem_channels));
    OM_TRY(infer_stages(source, config));
    return om_weights_classes(source, "fc.weight", &config->classes);
}
