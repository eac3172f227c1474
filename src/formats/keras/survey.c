#include "formats/keras/survey.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "formats/keras/layers/layers.h"

#include <stdio.h>
#include <string.h>

typedef struct survey {
    om_keras_translation *translation;
    json_t *refusals; /* What is not supported, and the first layer that has it. */
    json_t *shared;   /* From Keras's id of a shared layer to its place in layers. */
    om_keras_layer **layers;
    int layer_count;
} survey;

/* Keras 3 lists its ops among the layers, and some under the same names. A .h5 file names no
 * modules, but there every layer except a spatial dropout says whether it is trainable. */
static bool is_op(const json_t *entry) {
    if (json_object_get(entry, "module")) {
        return strstr(om_keras_text(entry, "module", ""), ".ops") != NULL;
    }
    const json_t *node = json_array_get(json_object_get(entry, "inbound_nodes"), 0);
    const json_t *config = json_object_get(entry, "config");
    return json_is_object(node) && !json_object_get(config, "trainable") &&
           !json_object_get(config, "layers") &&
           !om_starts_with(om_keras_text(entry, "class_name", ""), "SpatialDropout");
}

static bool is_from_keras(const json_t *entry) {
    const char *module = om_keras_text(entry, "module", "");
    module += om_starts_with(module, "tf_") ? 3 : 0;
    return !json_object_get(entry, "module") || strcmp(module, "keras") == 0 ||
           om_starts_with(module, "keras.");
}

static const char *class_of(const json_t *entry) {
    return om_keras_text_is(entry, "class_name", "TFOpLambda")
               ? om_keras_text(json_object_get(entry, "config"), "function", "TFOpLambda")
               : om_keras_text(entry, "class_name", "a layer with no class");
}

const om_keras_kind *om_keras_kind_of(const json_t *entry) {
    static const om_keras_kind *const families[] = {
        om_keras_activation_kinds, om_keras_attention_kinds, om_keras_convolution_kinds,
        om_keras_core_kinds,       om_keras_merge_kinds,     om_keras_model_kinds,
        om_keras_norm_kinds,       om_keras_pool_kinds,      om_keras_recurrent_kinds,
        om_keras_shape_kinds};
    bool among_ops = is_op(entry) || om_keras_text_is(entry, "class_name", "TFOpLambda");
    const char *name = class_of(entry);
    for (size_t i = 0; is_from_keras(entry) && i < (among_ops ? 1 : OM_COUNT(families)); i++) {
        for (const om_keras_kind *kind = among_ops ? om_keras_op_kinds : families[i]; kind->name;
             kind++) {
            if (strcmp(kind->name, name) == 0) {
                return kind;
            }
        }
    }
    return NULL;
}

static void refuse(survey *own, const char *layer, const char *what, const char *detail) {
    char key[160];
    (void)snprintf(key, sizeof key, "%.60s%.60s", what, detail);
    if (!json_object_get(own->refusals, key) &&
        json_object_set_new_nocheck(own->refusals, key, json_string_nocheck(layer)) != 0) {
        om_keras_fail(&own->translation->builder, OM_ERROR_MEMORY, "out of memory");
    }
}

static void check_settings(survey *own, const om_keras_layer *layer) {
    for (const char *const *key = layer->kind->refused; key && *key; key++) {
        if (om_keras_is_on(layer->config, *key, false)) {
            refuse(own, layer->name, "the setting ", *key);
        }
    }
    for (const char *const *key = OM_WORDS("activation", "recurrent_activation"); *key; key++) {
        const char *unknown = om_keras_unknown_activation(om_keras_get(layer->config, *key));
        if (unknown) {
            refuse(own, layer->name, "the activation ", unknown);
        }
    }
    const json_t *policy = json_object_get(layer->config, "dtype");
    if (strstr(om_keras_text(json_object_get(policy, "config"), "name", ""), "_from_") ||
        om_starts_with(om_keras_text(policy, "class_name", ""), "Quantized")) {
        refuse(own, layer->name, "quantized weights", "");
    }
}

/* NOLINTBEGIN(misc-no-recursion): depth is limited. */

static om_keras_layer *read_layer(survey *own, const json_t *entry, const char *prefix, int depth,
                                  bool may_share);

static void read_members(survey *own, om_keras_layer *layer, int depth) {
    static const char *const keys[] = {[OM_KERAS_LAYERS] = "layers",
                                       [OM_KERAS_ONE_LAYER] = "layer",
                                       [OM_KERAS_TWO_DIRECTIONS] = "layer",
                                       [OM_KERAS_ONE_CELL] = "cell",
                                       [OM_KERAS_CELLS] = "cells"};
    om_keras_children children = layer->kind->children;
    bool is_list = children == OM_KERAS_LAYERS || children == OM_KERAS_CELLS;
    bool is_pair = children == OM_KERAS_TWO_DIRECTIONS;
    /* Before Keras 2.2.3, a Sequential's config is the list itself. */
    const json_t *given =
        json_is_array(layer->config) ? layer->config : om_keras_get(layer->config, keys[children]);
    const json_t *backward = om_keras_get(layer->config, "backward_layer");
    size_t count = is_list ? json_array_size(given) : 1 + (size_t)is_pair;
    const char *prefix = depth ? om_onnx_text(&own->translation->scratch, "%s/", layer->name) : "";
    layer->members = om_keras_alloc(own->translation, count, sizeof *layer->members);
    for (size_t i = 0; layer->members && i < count && om_keras_ok(&own->translation->builder);
         i++) {
        const json_t *entry = is_list ? json_array_get(given, i) : i && backward ? backward : given;
        layer->members[layer->member_count++] =
            (om_keras_member){read_layer(own, entry, prefix, depth + 1, !is_pair), entry};
    }
}

static om_keras_layer *read_layer(survey *own, const json_t *entry, const char *prefix, int depth,
                                  bool may_share) {
    om_onnx_builder *builder = &own->translation->builder;
    const json_t *id = may_share ? json_object_get(entry, "shared_object_id") : NULL;
    char key[24];
    (void)snprintf(key, sizeof key, "%lld", json_integer_value(id));
    if (id && json_object_get(own->shared, key)) {
        return own->layers[json_integer_value(json_object_get(own->shared, key))];
    }
    if (depth > OM_KERAS_MAX_DEPTH) {
        om_keras_fail(builder, OM_ERROR_LIMIT, "layers nest more than %d deep", OM_KERAS_MAX_DEPTH);
    } else if (own->layer_count == OM_KERAS_MAX_CALLS) {
        om_keras_fail(builder, OM_ERROR_LIMIT, "it has more than %d layers", OM_KERAS_MAX_CALLS);
    }
    om_keras_layer *layer =
        om_keras_ok(builder) ? om_keras_alloc(own->translation, 1, sizeof *layer) : NULL;
    if (!layer) {
        return NULL;
    }
    int index = own->layer_count++;
    own->layers[index] = layer;
    layer->kind = om_keras_kind_of(entry);
    layer->config = json_object_get(entry, "config");
    layer->is_op = is_op(entry) || om_keras_text_is(entry, "class_name", "TFOpLambda");
    const char *name = om_keras_text(entry, "name", class_of(entry));
    layer->name = om_onnx_text(&own->translation->scratch, "%.300s%.200s", prefix,
                               om_keras_text(layer->config, "name", name));
    if (!layer->kind) {
        refuse(own, layer->name, layer->is_op ? "the op " : "", class_of(entry));
        return layer;
    }
    check_settings(own, layer);
    if (layer->kind->children != OM_KERAS_NO_CHILDREN) {
        read_members(own, layer, depth);
    }
    /* Only now, so that no layer can contain itself. */
    if (id && json_object_set_new(own->shared, key, json_integer(index)) != 0) {
        om_keras_fail(builder, OM_ERROR_MEMORY, "out of memory");
    }
    return layer;
}

/* NOLINTEND(misc-no-recursion) */

static void report(survey *own) {
    char list[OM_MESSAGE_BYTES] = "";
    size_t length = 0;
    bool has_room_for_layers = json_object_size(own->refusals) <= 8;
    const char *what = NULL;
    json_t *layer = NULL;
    json_object_foreach(own->refusals, what, layer) {
        (void)snprintf(list + length, sizeof list - length,
                       has_room_for_layers ? "%s%s (in %.50s)" : "%s%s", length ? ", " : "", what,
                       json_string_value(layer));
        length = strlen(list);
    }
    om_keras_fail(&own->translation->builder, OM_ERROR_UNSUPPORTED, "not supported: %s%s", list,
                  json_object_get(own->refusals, "Lambda") ? "; code in a file is never run" : "");
}

om_keras_layer *om_keras_survey(om_keras_translation *translation) {
    survey own = {translation, json_object(), json_object(),
                  .layers = om_keras_alloc(translation, OM_KERAS_MAX_CALLS, sizeof(void *))};
    om_keras_layer *model =
        own.layers ? read_layer(&own, translation->source->config, "", 0, false) : NULL;
    if (model && (!model->kind || model->kind->children != OM_KERAS_LAYERS)) {
        om_keras_fail(&translation->builder, OM_ERROR_UNSUPPORTED,
                      "the model is a %.60s, whose code is not in the file; only Sequential and "
                      "Functional models are supported",
                      class_of(translation->source->config));
    } else if (json_object_size(own.refusals) > 0) {
        report(&own);
    }
    json_decref(own.refusals);
    json_decref(own.shared);
    return om_keras_ok(&translation->builder) ? model : NULL;
}
