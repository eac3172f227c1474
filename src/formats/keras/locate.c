/* Neither kind of file says whose each array is: that follows from the order of Keras's walks. */
#include "formats/keras/weights.h"

#include "formats/keras/settings.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* NOLINTBEGIN(misc-no-recursion): the tree's depth is limited. */

typedef struct walk {
    om_keras_translation *translation;
    om_keras_store *store;
    bool is_keras_2;
    const char *layers; /* What an archive calls a model's list of layers. */
    char separator;
    const char *group; /* Of a legacy file, with its arrays' names and how many are taken. */
    json_t *names;
    size_t taken;
    int visit, steps;
} walk;

#define TEXT(walk, ...) om_onnx_text(&(walk)->translation->scratch, __VA_ARGS__)

static bool exists(const om_keras_layer *layer, const om_keras_variable *variable) {
    return !variable->exists || variable->exists(layer->config);
}

static const char *snake_case(walk *own, const char *name) {
    char text[64] = "";
    for (size_t i = 0, length = 0; name[i] && length + 2 < sizeof text; i++) {
        if (i > 0 && isupper((unsigned char)name[i]) &&
            (islower((unsigned char)name[i - 1]) || islower((unsigned char)name[i + 1]))) {
            text[length++] = '_';
        }
        text[length++] = (char)tolower((unsigned char)name[i]);
    }
    return TEXT(own, "%s", text);
}

static const char *join(walk *own, const char *path, const char *name) {
    return *path ? TEXT(own, "%s%c%s", path, own->separator, name) : name;
}

static void place_variables(walk *own, om_keras_layer *layer, const char *path) {
    const om_keras_variable *variables = layer->kind->variables;
    const char *group = path;
    for (int i = 0, number = 0; variables && variables[i].role; i++) {
        const char *folder = variables[i].folder;
        if (folder &&
            (i == 0 || !variables[i - 1].folder || strcmp(folder, variables[i - 1].folder) != 0)) {
            number = 0;
            group = join(own, path, folder);
            if (!own->store->has(own->store, group)) { /* Some versions keep it private. */
                const char *hidden = join(own, path, TEXT(own, "_%s", folder));
                group = own->store->has(own->store, hidden) ? hidden : group;
            }
        }
        if (exists(layer, &variables[i])) {
            layer->variables[i].path = TEXT(own, "%s/vars/%d", group, number++);
        }
        if (!variables[i + 1].role &&
            own->store->has(own->store, TEXT(own, "%s/vars/%d", group, number))) {
            om_keras_fail(&own->translation->builder, OM_ERROR_FORMAT,
                          "layer %.200s: it has %d weights, but the file has more", layer->name,
                          number);
        }
    }
}

static void place(walk *own, om_keras_layer *layer, const char *path);

/* Members go by their class, and a count of those of that class before them. */
static void place_list(walk *own, om_keras_layer *parent, const char *path) {
    bool counts_visited = !own->is_keras_2 || own->layers[0] == '_';
    json_t *counts = json_object();
    for (int i = 0; i < parent->member_count; i++) {
        om_keras_layer *layer = parent->members[i].layer;
        if (layer->is_op || (layer->visit && !counts_visited)) {
            continue;
        }
        const char *key = snake_case(own, layer->kind->name);
        json_int_t count = json_integer_value(json_object_get(counts, key));
        if (json_object_set_new(counts, key, json_integer(count + 1)) != 0) {
            om_keras_fail(&own->translation->builder, OM_ERROR_MEMORY, "out of memory");
        }
        place(own, layer, join(own, path, count ? TEXT(own, "%s_%lld", key, count) : key));
    }
    json_decref(counts);
}

static void place(walk *own, om_keras_layer *layer, const char *path) {
    if (layer->visit) {
        return;
    }
    layer->visit = 1;
    place_variables(own, layer, path);
    om_keras_children children = layer->kind->children;
    if (children == OM_KERAS_LAYERS || children == OM_KERAS_CELLS) {
        place_list(own, layer, join(own, path, children == OM_KERAS_CELLS ? "cells" : own->layers));
    } else if (children == OM_KERAS_TWO_DIRECTIONS) {
        place(own, layer->members[1].layer, join(own, path, "backward_layer"));
        place(own, layer->members[0].layer, join(own, path, "forward_layer"));
    } else if (children != OM_KERAS_NO_CHILDREN) {
        place(own, layer->members[0].layer,
              join(own, path, children == OM_KERAS_ONE_CELL ? "cell" : "layer"));
    }
}

/* Keras 2.13 has another name for the list, and Keras 2 on Windows joins names by backslashes. */
static void place_model(walk *own, om_keras_layer *model) {
    const char *last =
        model->member_count ? model->members[model->member_count - 1].layer->kind->name : "";
    const char *const *lists = OM_WORDS("layers", "_layer_checkpoint_dependencies");
    own->layers = lists[0];
    own->separator = '/';
    for (int i = 0; own->is_keras_2 && lists[i]; i++) {
        if (own->store->has(own->store, lists[i])) {
            own->layers = lists[i];
            break;
        }
        if (own->store->has(own->store, TEXT(own, "%s\\%s", lists[i], snake_case(own, last)))) {
            own->layers = lists[i];
            own->separator = '\\';
            break;
        }
    }
    place(own, model, "");
}

/* Hands out the next names: to the trainable variables, or to all that have none yet. */
static void claim(walk *own, om_keras_layer *layer, bool trainable_only, int depth) {
    bool frozen = !om_keras_is_on(layer->config, "trainable", true);
    if (depth > OM_KERAS_MAX_DEPTH || ++own->steps > OM_KERAS_MAX_DEPTH * OM_KERAS_MAX_CALLS) {
        om_keras_fail(&own->translation->builder, OM_ERROR_LIMIT, "its layers nest too deeply");
        return;
    }
    if (frozen && trainable_only) {
        return;
    }
    if (layer->visit != own->visit) {
        layer->visit = own->visit;
        layer->claimed = 0;
    }
    const om_keras_variable *variables = layer->kind->variables;
    for (; variables && variables[layer->claimed].role; layer->claimed++) {
        if (trainable_only && variables[layer->claimed].is_statistic) {
            break;
        }
        if (exists(layer, &variables[layer->claimed])) {
            const char *name = json_string_value(json_array_get(own->names, own->taken++));
            layer->variables[layer->claimed].path =
                TEXT(own, "%s/%.1000s", own->group, name ? name : "");
        }
    }
    for (int i = 0; frozen && own->is_keras_2 && i < layer->member_count; i++) {
        claim(own, layer->members[i].layer, true, depth + 1);
    }
    for (int i = 0; i < layer->member_count; i++) {
        claim(own, layer->members[i].layer, trainable_only, depth + 1);
    }
}

/* A list that outgrows an attribute is split over weight_names0, weight_names1 and so on. */
static om_status read_names(walk *own) {
    json_array_clear(own->names);
    om_status status = own->store->read_strings(own->store, own->group, "weight_names", own->names);
    size_t before = json_array_size(own->names) ? json_array_size(own->names) : SIZE_MAX;
    for (int part = 0; status == OM_OK && json_array_size(own->names) != before; part++) {
        char attribute[32];
        (void)snprintf(attribute, sizeof attribute, "weight_names%d", part);
        before = json_array_size(own->names);
        status = own->store->read_strings(own->store, own->group, attribute, own->names);
    }
    return status;
}

static void claim_model(walk *own, om_keras_layer *model) {
    om_onnx_builder *builder = &own->translation->builder;
    own->names = json_array();
    for (int i = 0; i < model->member_count && om_keras_ok(builder); i++) {
        om_keras_layer *layer = model->members[i].layer;
        own->group = TEXT(own, "model_weights/%.1000s", om_keras_text(layer->config, "name", ""));
        own->taken = 0;
        own->visit++;
        builder->layer = layer->name;
        om_status status = read_names(own);
        if (status != OM_OK) {
            om_keras_fail(builder, status, "%s", om_last_error());
        }
        claim(own, layer, true, 0);
        claim(own, layer, false, 0);
        (void)OM_KERAS_REQUIRE(builder, own->taken == json_array_size(own->names),
                               "it has %zu weights, but the file lists %zu", own->taken,
                               json_array_size(own->names));
    }
    builder->layer = NULL;
    json_decref(own->names);
}

/* NOLINTEND(misc-no-recursion) */

void om_keras_locate_weights(om_keras_translation *translation, om_keras_layer *model) {
    const om_keras_source *source = translation->source;
    walk own = {translation, source->store, .is_keras_2 = source->version < OM_KERAS_VERSION(3, 0)};
    if (source->is_legacy) {
        claim_model(&own, model);
    } else {
        place_model(&own, model);
    }
    if (translation->scratch.status != OM_OK) {
        om_keras_fail(&translation->builder, OM_ERROR_MEMORY, "out of memory");
    }
}
