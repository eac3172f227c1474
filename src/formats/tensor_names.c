#include "formats/tensor_names.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/text.h"

#include <stdio.h>
#include <string.h>

typedef struct renaming {
    const char *torchvision, *transformers;
} renaming;

static const renaming outer_layers[] = {
    {"conv1.", "resnet.embedder.embedder.convolution."},
    {"bn1.", "resnet.embedder.embedder.normalization."},
    {"fc.", "classifier.1."},
};

static const renaming block_layers[] = {
    {"conv1.", "layer.0.convolution."},         {"bn1.", "layer.0.normalization."},
    {"conv2.", "layer.1.convolution."},         {"bn2.", "layer.1.normalization."},
    {"conv3.", "layer.2.convolution."},         {"bn3.", "layer.2.normalization."},
    {"downsample.0.", "shortcut.convolution."}, {"downsample.1.", "shortcut.normalization."},
};

static size_t wrapper_length(const char *name) {
    const char *rest = name;
    while (om_starts_with(rest, "module.") || om_starts_with(rest, "_orig_mod.")) {
        rest = strchr(rest, '.') + 1;
    }
    return (size_t)(rest - name);
}

om_status om_naming_detect(const om_safetensors *file, om_naming *naming) {
    *naming = (om_naming){0};
    for (size_t i = 0; i < file->count; i++) {
        const char *name = file->tensors[i].name;
        size_t length = wrapper_length(name);
        if (om_starts_with(name + length, "encoder.stages.0.layers.0.layer.0.")) {
            return OM_FAIL(OM_ERROR_UNSUPPORTED, "a ResNetModel, which has no classifier: save a "
                                                 "ResNetForImageClassification");
        }
        naming->transformers = om_starts_with(name + length, "resnet.encoder.stages.");
        naming->mobilenet = om_starts_with(name + length, "conv_stem.");
        if (length < sizeof naming->prefix && (naming->transformers || naming->mobilenet ||
                                               om_starts_with(name + length, "layer1."))) {
            memcpy(naming->prefix, name, length);
            return OM_OK;
        }
    }
    if (file->count == 0) {
        return OM_FAIL(OM_ERROR_FORMAT, "the file holds no tensors");
    }
    return OM_FAIL(OM_ERROR_UNSUPPORTED,
                   "not a ResNet as transformers, timm or torchvision names it, nor a MobileNet as "
                   "timm does: its tensors have names such as %.200s",
                   file->tensors[0].name);
}

static void append(om_tensor_name *name, const char *text, size_t length) {
    size_t used = strlen(name->text);
    (void)snprintf(name->text + used, sizeof name->text - used, "%.*s", (int)length, text);
}

static void append_renamed(om_tensor_name *name, const char *rest, const renaming *table,
                           size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (om_starts_with(rest, table[i].torchvision)) {
            append(name, table[i].transformers, strlen(table[i].transformers));
            rest += strlen(table[i].torchvision);
            break;
        }
    }
    append(name, rest, strlen(rest));
}

om_tensor_name om_resnet_stage_prefix(const om_naming *naming, int stage) {
    om_tensor_name name;
    if (naming->transformers) {
        (void)snprintf(name.text, sizeof name.text, "%sresnet.encoder.stages.%d.layers.",
                       naming->prefix, stage);
    } else {
        (void)snprintf(name.text, sizeof name.text, "%slayer%d.", naming->prefix, stage + 1);
    }
    return name;
}

om_tensor_name om_stored_name(const om_naming *naming, const char *name) {
    om_tensor_name stored = {""};
    if (naming->transformers && om_starts_with(name, "layer")) {
        const char *block = name + strlen("layer1.");
        size_t block_length = strcspn(block, ".") + 1;
        stored = om_resnet_stage_prefix(naming, name[strlen("layer")] - '1');
        append(&stored, block, block_length);
        append_renamed(&stored, block + block_length, block_layers, OM_COUNT(block_layers));
    } else {
        append(&stored, naming->prefix, strlen(naming->prefix));
        append_renamed(&stored, name, outer_layers,
                       naming->transformers ? OM_COUNT(outer_layers) : 0);
    }
    return stored;
}
