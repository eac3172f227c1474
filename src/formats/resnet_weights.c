#include "formats/resnet_weights.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"
#include "formats/resnet_names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct weights {
    const om_safetensors *file;
    om_resnet_naming naming;
    bool *used; /* For each tensor of the file. */
} weights;

static const om_stored_tensor *find(const weights *source, const char *name) {
    return om_safetensors_find(source->file, om_resnet_stored_name(&source->naming, name).text);
}

static om_status require(const weights *source, const char *name, const om_stored_tensor **stored) {
    *stored = find(source, name);
    if (!*stored) {
        return OM_FAIL(OM_ERROR_FORMAT, "tensor %s is missing",
                       om_resnet_stored_name(&source->naming, name).text);
    }
    return OM_OK;
}

static om_status require_rank(const weights *source, const char *name, int rank,
                              const om_stored_tensor **stored) {
    OM_TRY(require(source, name, stored));
    const om_shape *shape = &(*stored)->shape;
    if (shape->rank != rank || om_shape_count(shape) == 0) {
        return OM_FAIL(OM_ERROR_FORMAT,
                       "tensor %s has shape %s, but needs %d dimensions, none of them 0",
                       (*stored)->name, om_shape_format(shape).text, rank);
    }
    return OM_OK;
}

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
static om_status infer_width(const weights *source, int stage, int number, int32_t *width) {
    const om_stored_tensor *conv = NULL;
    OM_TRY(require_rank(source, layer_tensor(stage, "conv", number, "weight").text, 4, &conv));
    const om_stored_tensor *gamma = find(source, layer_tensor(stage, "bn", number, "weight").text);
    const om_stored_tensor *beta = find(source, layer_tensor(stage, "bn", number, "bias").text);
    bool outvoted =
        gamma && beta && om_shape_equal(&gamma->shape, &beta->shape) && gamma->shape.dims[0] > 0;
    *width = (int32_t)(outvoted ? gamma : conv)->shape.dims[0];
    return OM_OK;
}

static om_status infer_depth(const weights *source, int stage, int32_t *depth) {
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
static int32_t groups_of(const weights *source, const om_resnet_config *config, int stage) {
    const om_stored_tensor *conv = find(source, layer_tensor(stage, "conv", 2, "weight").text);
    int64_t per_group = conv ? conv->shape.dims[1] : 0;
    int32_t width = config->inner_channels[stage];
    return per_group > 0 && width % per_group == 0 ? (int32_t)(width / per_group) : 0;
}

static om_status infer_stages(const weights *source, om_resnet_config *config) {
    config->bottleneck =
        find(source, "layer1.0.conv3.weight") || find(source, "layer1.0.bn3.weight");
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

om_status om_resnet_infer_config(const om_safetensors *file, om_resnet_config *config) {
    weights source = {.file = file};
    OM_TRY(om_resnet_naming_detect(file, &source.naming));
    *config = (om_resnet_config){0};
    if (find(&source, "conv1.0.weight")) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED,
                       "a stem of several convolutions, as in ResNet-D, is not supported");
    }

    const om_stored_tensor *stem = NULL;
    OM_TRY(require_rank(&source, "conv1.weight", 4, &stem));
    config->input_channels = (int32_t)stem->shape.dims[1];
    if (config->input_channels != 1 && config->input_channels != 3) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED,
                       "tensor %s has shape %s, but images have 1 or 3 channels, not %d",
                       stem->name, om_shape_format(&stem->shape).text, config->input_channels);
    }
    OM_TRY(infer_width(&source, -1, 1, &config->stem_channels));
    OM_TRY(infer_stages(&source, config));

    const om_stored_tensor *head = NULL;
    OM_TRY(require_rank(&source, "fc.weight", 2, &head));
    config->classes = (int32_t)head->shape.dims[0];
    if (config->classes > OM_MAX_CLASSES) {
        return OM_FAIL(OM_ERROR_LIMIT, "tensor %s has %d classes, past the limit of %d", head->name,
                       config->classes, OM_MAX_CLASSES);
    }
    return OM_OK;
}

static om_status supply(const char *name, const om_shape *shape, om_tensor **tensor, void *user) {
    const weights *source = user;
    const om_stored_tensor *stored = NULL;
    OM_TRY(require(source, name, &stored));
    if (!om_shape_equal(&stored->shape, shape)) {
        return OM_FAIL(OM_ERROR_FORMAT, "tensor %s has shape %s, but the network needs %s",
                       stored->name, om_shape_format(&stored->shape).text,
                       om_shape_format(shape).text);
    }
    source->used[stored - source->file->tensors] = true;
    return om_safetensors_read(source->file, stored, tensor);
}

/* Weights left over mean a network that computes something else. */
static om_status check_all_used(const weights *source) {
    for (size_t i = 0; i < source->file->count; i++) {
        const char *name = source->file->tensors[i].name;
        if (!source->used[i] && !om_ends_with(name, ".num_batches_tracked")) {
            return OM_FAIL(OM_ERROR_UNSUPPORTED, "tensor %.200s has no place in a plain ResNet",
                           name);
        }
    }
    return OM_OK;
}

om_status om_resnet_from_file(const om_safetensors *file, const om_resnet_config *config,
                              om_module **net) {
    *net = NULL;
    weights source = {.file = file};
    OM_TRY(om_resnet_naming_detect(file, &source.naming));
    source.used = om_alloc(file->count, sizeof *source.used);
    om_parameter_source from_file = {.supply = supply, .user = &source};
    om_status status = source.used ? om_resnet_create(config, &from_file, net) : OM_ERROR_MEMORY;
    if (status == OM_OK) {
        status = check_all_used(&source);
    }
    if (status != OM_OK) {
        om_module_destroy(*net);
        *net = NULL;
    }
    om_free(source.used);
    return status;
}
