#include "core/error.h"
#include "core/text.h"
#include "formats/int8/budget.h"
#include "formats/int8/file.h"
#include "formats/int8/qnet_json.h"
#include "formats/json.h"
#include "formats/weights.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

om_int8_name om_int8_tensor_name(int32_t layer, const char *part) {
    om_int8_name name;
    (void)snprintf(name.text, sizeof name.text, "%d.%s", layer, part);
    return name;
}

/* A key of a later release could change what the model computes. */
static om_status check_keys(json_t *object, const char *const *known) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(object, key, value) {
        if (!om_is_one_of(key, known)) {
            return OM_FAIL(OM_ERROR_UNSUPPORTED,
                           "its config has \"%.100s\", which this release does not know", key);
        }
    }
    return OM_OK;
}

om_status om_int8_read_config(const om_safetensors *file, json_t **config) {
    if (strcmp(json_string_value(json_object_get(file->metadata, OM_INT8_KEY)), OM_INT8_VERSION) !=
        0) {
        return om_json_refuse(OM_ERROR_UNSUPPORTED, file->metadata, OM_INT8_KEY,
                              "this release reads version " OM_INT8_VERSION " of int8 models");
    }
    const json_t *text = json_object_get(file->metadata, OM_INT8_CONFIG_KEY);
    if (!text || json_string_length(text) > OM_MAX_TEXT_BYTES) {
        return OM_FAIL(OM_ERROR_FORMAT, "its config is missing, or past the limit of 16 MiB");
    }
    json_error_t error;
    OM_TRY(om_json_parse(json_string_value(text), json_string_length(text), JSON_REJECT_DUPLICATES,
                         config, &error));
    if (!*config) {
        return OM_FAIL(OM_ERROR_FORMAT, "its config is damaged: %s", error.text);
    }
    OM_TRY(check_keys(*config, OM_WORDS("architecture", "layers", "pretrained_cfg", "crop_rounding",
                                        "label_names", "label_descriptions")));
    return check_keys(
        om_json_get(*config, "pretrained_cfg"),
        OM_WORDS("input_size", "interpolation", "crop_pct", "crop_mode", "mean", "std"));
}

/* Unless channels is 0, it must be the first dimension. */
static om_status read_tensor(const om_safetensors *file, om_int8_name name, om_dtype dtype,
                             int rank, int64_t channels, om_tensor **tensor) {
    const om_stored_tensor *stored = om_safetensors_find(file, name.text);
    if (!stored) {
        return OM_FAIL(OM_ERROR_FORMAT, "tensor %s is missing", name.text);
    }
    const om_shape *shape = &stored->shape;
    if (shape->rank != rank || om_shape_count(shape) == 0 ||
        (channels && shape->dims[0] != channels)) {
        return OM_FAIL(OM_ERROR_FORMAT, "tensor %s cannot have the shape %s", name.text,
                       om_shape_format(shape).text);
    }
    return dtype == OM_F32 ? om_safetensors_read(file, stored, tensor)
                           : om_safetensors_map(file, stored, dtype, tensor);
}

static om_status check_channels(const om_qlayer *layer) {
    const float *bias = layer->bias->data;
    const float *scale = layer->int8 ? layer->weight_scale->data : NULL;
    for (int32_t k = 0; k < layer->bias->shape.dims[0]; k++) {
        if (!isfinite(bias[k])) {
            return OM_FAIL(OM_ERROR_FORMAT, "the bias of channel %d is %g", k, bias[k]);
        }
        if (scale && !om_scale_fits(scale[k], OM_LEAST_WEIGHT_SCALE)) {
            return OM_FAIL(OM_ERROR_FORMAT,
                           "the scale of channel %d is %g, but the limits are %g and %g", k,
                           scale[k], OM_LEAST_WEIGHT_SCALE, OM_LARGEST_SCALE);
        }
    }
    return OM_OK;
}

static om_status read_tensors(const om_safetensors *file, int32_t index, om_qlayer *layer) {
    int rank = om_qkinds[layer->kind].filter_rank;
    if (!rank) {
        return OM_OK;
    }
    OM_TRY(read_tensor(file, om_int8_tensor_name(index, "weight"), layer->int8 ? OM_I8 : OM_F32,
                       rank, 0, &layer->weight));
    int64_t channels = layer->weight->shape.dims[0];
    OM_TRY(
        read_tensor(file, om_int8_tensor_name(index, "bias"), OM_F32, 1, channels, &layer->bias));
    if (layer->int8) {
        OM_TRY(read_tensor(file, om_int8_tensor_name(index, "weight_scale"), OM_F32, 1, channels,
                           &layer->weight_scale));
    }
    return check_channels(layer);
}

static bool is_read(const om_qnet *net, const char *name) {
    long index = strtol(name, NULL, 10);
    if (index < 0 || index >= net->count || !net->layers[index].weight) {
        return false;
    }
    int32_t i = (int32_t)index;
    return strcmp(name, om_int8_tensor_name(i, "weight").text) == 0 ||
           strcmp(name, om_int8_tensor_name(i, "bias").text) == 0 ||
           (net->layers[i].int8 && strcmp(name, om_int8_tensor_name(i, "weight_scale").text) == 0);
}

static om_status count_classes(const om_qnet *net, const int32_t *size, int32_t *classes) {
    om_shape logits;
    OM_TRY(om_qnet_check_budget(net, &OM_SHAPE(1, size[0], size[1], size[2]), &logits));
    if (logits.rank != 2 || logits.dims[1] < 1 || logits.dims[1] > OM_MAX_CLASSES) {
        return OM_FAIL(OM_ERROR_FORMAT, "one image gives %s, not a row of 1 to %d logits",
                       om_shape_format(&logits).text, OM_MAX_CLASSES);
    }
    *classes = (int32_t)logits.dims[1];
    return OM_OK;
}

static om_status read_input_size(const json_t *config, int32_t *size) {
    OM_TRY(om_json_integers(om_json_get(config, "pretrained_cfg"), "input_size", 3, size));
    bool valid = size[0] == 1 || size[0] == 3;
    for (int axis = 1; axis < 3; axis++) {
        valid = valid && size[axis] >= 1 && size[axis] <= OM_MAX_INPUT_SIDE;
    }
    return valid ? OM_OK
                 : OM_FAIL(OM_ERROR_FORMAT,
                           "its input_size must have 1 or 3 channels, and sides from 1 to %d",
                           OM_MAX_INPUT_SIDE);
}

om_status om_int8_read_network(const om_safetensors *file, const json_t *config,
                               om_classifier *classifier) {
    const char *architecture = "";
    OM_TRY(om_json_string(config, "architecture", &architecture));
    if (!*architecture || strlen(architecture) >= sizeof classifier->facts.name) {
        return OM_FAIL(OM_ERROR_FORMAT, "its architecture needs a name of 1 to %zu bytes",
                       sizeof classifier->facts.name - 1);
    }
    memcpy(classifier->facts.name, architecture, strlen(architecture) + 1);
    int32_t size[3] = {0};
    OM_TRY(read_input_size(config, size));
    classifier->facts.input_channels = size[0];

    om_qnet *net = &classifier->int8;
    OM_TRY(om_qnet_from_json(om_json_get(config, "layers"), net));
    for (int32_t i = 0; i < net->count; i++) {
        OM_TRY(om_blame(read_tensors(file, i, &net->layers[i]), net->layers[i].name));
    }
    OM_TRY(count_classes(net, size, &classifier->classes));
    for (size_t i = 0; i < file->count; i++) {
        if (!is_read(net, file->tensors[i].name)) {
            return OM_FAIL(OM_ERROR_FORMAT, "tensor %.200s belongs to no layer",
                           file->tensors[i].name);
        }
    }
    return OM_OK;
}
