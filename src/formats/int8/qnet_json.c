#include "formats/int8/qnet_json.h"

#include "core/arithmetic.h"
#include "core/memory.h"
#include "core/text.h"
#include "formats/json.h"
#include "formats/json_writer.h"

#include <ommat/ops.h>

#define SETTING(field) #field, offsetof(om_qsettings, field)

static const char *const padding_modes[] = {
    [OM_PAD_EXPLICIT] = "explicit", [OM_PAD_VALID] = "valid", [OM_PAD_SAME] = "same"};

static const char *const roundings[] = {
    [OM_POOL_FLOOR] = "floor", [OM_POOL_CEIL] = "ceil", [OM_POOL_CEIL_DROP] = "ceil_drop"};

/* One that is all zeros is left out. */
static const struct setting {
    const char *key;
    size_t offset;
    const char *const *names; /* If it is stored by name. */
    unsigned group;
    int count;
    int32_t most;
} settings[] = {
    {SETTING(window), NULL, OM_QPOOLS, 2, OM_MAX_QSETTING},
    {SETTING(stride), NULL, OM_QSLIDES, 2, OM_MAX_QSETTING},
    {SETTING(dilation), NULL, OM_QSLIDES, 2, OM_MAX_QSETTING},
    {SETTING(padding), NULL, OM_QSLIDES, 4, OM_MAX_QSETTING},
    {SETTING(padding_mode), padding_modes, OM_QSLIDES, 1, OM_COUNT(padding_modes) - 1},
    {SETTING(groups), NULL, OM_QGROUPS, 1, OM_MAX_QSETTING},
    {SETTING(rounding), roundings, OM_QPOOLS, 1, OM_COUNT(roundings) - 1},
    {SETTING(count_padding), NULL, OM_QCOUNTS_PADDING, 1, 1},
    {SETTING(axis), NULL, OM_QHAS_AXIS, 1, OM_MAX_RANK - 1},
};

static bool belongs_to(const struct setting *setting, const om_qlayer *layer) {
    return (om_qkinds[layer->kind].settings & setting->group) != 0;
}

static int32_t *values_of(const struct setting *setting, om_qsettings *all) {
    return (int32_t *)((char *)all + setting->offset);
}

static om_status read_name(const json_t *object, const struct setting *setting, int32_t *value) {
    const char *name = setting->names[0];
    OM_TRY(om_json_string(object, setting->key, &name));
    for (*value = 0; *value <= setting->most; ++*value) {
        if (strcmp(name, setting->names[*value]) == 0) {
            return OM_OK;
        }
    }
    return om_json_refuse(OM_ERROR_UNSUPPORTED, object, setting->key,
                          "this release does not know it");
}

static om_status read_setting(const json_t *object, const struct setting *setting,
                              om_qsettings *all) {
    int32_t *values = values_of(setting, all);
    if (setting->names) {
        return read_name(object, setting, values);
    }
    OM_TRY(setting->count == 1 ? om_json_integer(object, setting->key, values)
                               : om_json_integers(object, setting->key, setting->count, values));
    for (int i = 0; i < setting->count; i++) {
        if (values[i] < 0 || values[i] > setting->most) {
            return OM_FAIL(OM_ERROR_LIMIT, "\"%s\" has %d, but the limits are 0 and %d",
                           setting->key, values[i], setting->most);
        }
    }
    return OM_OK;
}

/* A key of a later release could change what the layer computes. */
static om_status check_keys(json_t *object, const om_qlayer *layer) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(object, key, value) {
        bool known = om_is_one_of(key, OM_WORDS("name", "op", "scale", "zero_point")) ||
                     (layer->kind != OM_QINPUT &&
                      om_is_one_of(key, OM_WORDS("inputs", "activation", "int8")));
        for (size_t i = 0; i < OM_COUNT(settings); i++) {
            known = known || (strcmp(key, settings[i].key) == 0 && belongs_to(&settings[i], layer));
        }
        if (!known) {
            return OM_FAIL(OM_ERROR_UNSUPPORTED, "%s has no setting \"%.100s\" in this release",
                           om_qkinds[layer->kind].name, key);
        }
    }
    return OM_OK;
}

static om_status read_ops(const json_t *object, om_qlayer *layer) {
    const char *op = NULL;
    const char *activation = NULL;
    OM_TRY(om_json_string(object, "op", &op));
    OM_TRY(om_json_string(object, "activation", &activation));
    if (!op) {
        return OM_FAIL(OM_ERROR_FORMAT, "it has no op");
    }
    while (layer->kind < OM_QKINDS && strcmp(op, om_qkinds[layer->kind].name) != 0) {
        layer->kind++;
    }
    for (const om_op *const *each = om_qactivations; activation && *each; each++) {
        layer->activation = strcmp(activation, (*each)->name) == 0 ? *each : layer->activation;
    }
    if (layer->kind == OM_QKINDS || (activation && !layer->activation)) {
        return om_json_refuse(OM_ERROR_UNSUPPORTED, object,
                              layer->kind == OM_QKINDS ? "op" : "activation",
                              "this release does not know it");
    }
    return OM_OK;
}

static om_status read_inputs(const json_t *object, const om_qnet *net, om_qlayer *layer) {
    const om_qkind_info *kind = &om_qkinds[layer->kind];
    size_t count = json_array_size(om_json_get(object, "inputs"));
    if ((layer->kind == OM_QINPUT) != (layer == net->layers)) {
        return OM_FAIL(OM_ERROR_FORMAT, "the first layer, and no other, must be the input");
    }
    if (count < (size_t)kind->fewest_inputs || count > (size_t)kind->most_inputs) {
        return OM_FAIL(OM_ERROR_FORMAT, "%s takes %d to %d inputs, not %zu", kind->name,
                       kind->fewest_inputs, kind->most_inputs, count);
    }
    layer->input_count = (int32_t)count;
    OM_TRY(om_json_integers(object, "inputs", layer->input_count, layer->inputs));
    for (size_t i = 0; i < count; i++) {
        if (layer->inputs[i] < 0 || layer->inputs[i] >= layer - net->layers) {
            return om_json_refuse(OM_ERROR_FORMAT, object, "inputs", "must be earlier layers");
        }
        const om_qlayer *source = &net->layers[layer->inputs[i]];
        if (layer->int8 && source->grid.scale == 0) {
            return OM_FAIL(OM_ERROR_FORMAT, "it is int8, but its input %s has no scale",
                           source->name);
        }
    }
    return OM_OK;
}

static om_status read_grid(const json_t *object, om_grid *grid) {
    OM_TRY(om_json_floats(object, "scale", 1, &grid->scale));
    OM_TRY(om_json_integer(object, "zero_point", &grid->zero));
    if (om_json_get(object, "scale") && !om_scale_fits(grid->scale, OM_LEAST_SCALE)) {
        return OM_FAIL(OM_ERROR_FORMAT, "its scale is %g, but the limits are %g and %g",
                       grid->scale, OM_LEAST_SCALE, OM_LARGEST_SCALE);
    }
    if (grid->scale == 0 && om_json_get(object, "zero_point")) {
        return om_json_refuse(OM_ERROR_FORMAT, object, "zero_point", "the layer has no scale");
    }
    return grid->zero >= 0 && grid->zero <= UINT8_MAX
               ? OM_OK
               : om_json_refuse(OM_ERROR_FORMAT, object, "zero_point", "must be from 0 to 255");
}

static om_status read_layer(json_t *object, const om_qnet *net, om_qlayer *layer) {
    OM_TRY(read_ops(object, layer));
    OM_TRY(om_json_bool(object, "int8", &layer->int8));
    OM_TRY(read_inputs(object, net, layer));
    OM_TRY(check_keys(object, layer));
    for (size_t i = 0; i < OM_COUNT(settings); i++) {
        OM_TRY(read_setting(object, &settings[i], &layer->settings));
    }
    return read_grid(object, &layer->grid);
}

om_status om_qnet_from_json(const json_t *list, om_qnet *net) {
    size_t count = json_array_size(list);
    if (count < 2 || count > OM_MAX_QLAYERS) {
        return OM_FAIL(count < 2 ? OM_ERROR_FORMAT : OM_ERROR_LIMIT,
                       "it lists %zu layers, but the limits are 2 and %d", count, OM_MAX_QLAYERS);
    }
    net->layers = om_alloc(count, sizeof *net->layers);
    if (!net->layers) {
        return OM_ERROR_MEMORY;
    }
    net->count = (int32_t)count;
    for (size_t i = 0; i < count; i++) {
        json_t *object = json_array_get(list, i);
        const json_t *name = json_object_get(object, "name");
        om_qlayer *layer = &net->layers[i];
        if (json_string_length(name) == 0 || json_string_length(name) >= sizeof layer->name) {
            return OM_FAIL(OM_ERROR_FORMAT, "layer %zu needs a name of 1 to %zu bytes", i,
                           sizeof layer->name - 1);
        }
        memcpy(layer->name, json_string_value(name), json_string_length(name));
        OM_TRY(om_blame(read_layer(object, net, layer), layer->name));
    }
    return OM_OK;
}

static json_t *integer_list(const int32_t *values, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++) {
        om_json_append(&list, json_integer(values[i]));
    }
    return list;
}

static json_t *setting_to_json(const struct setting *setting, const int32_t *values) {
    if (setting->names) {
        return json_string(setting->names[*values]);
    }
    return setting->count == 1 ? json_integer(*values) : integer_list(values, setting->count);
}

static om_status write_layer(om_qlayer layer, json_t *object) {
    OM_TRY(om_json_made(object));
    if (layer.input_count) {
        OM_TRY(om_json_set(object, "inputs", integer_list(layer.inputs, layer.input_count)));
        OM_TRY(om_json_set(object, "int8", json_boolean(layer.int8)));
    }
    for (const struct setting *each = settings; each < settings + OM_COUNT(settings); each++) {
        const int32_t *values = values_of(each, &layer.settings);
        if (belongs_to(each, &layer) &&
            memcmp(values, (int32_t[4]){0}, (size_t)each->count * sizeof *values) != 0) {
            OM_TRY(om_json_set(object, each->key, setting_to_json(each, values)));
        }
    }
    if (layer.activation) {
        OM_TRY(om_json_set(object, "activation", json_string(layer.activation->name)));
    }
    if (layer.grid.scale != 0) {
        OM_TRY(om_json_set(object, "scale", json_real(om_shortest_double(layer.grid.scale))));
        OM_TRY(om_json_set(object, "zero_point", json_integer(layer.grid.zero)));
    }
    return OM_OK;
}

json_t *om_qnet_to_json(const om_qnet *net) {
    json_t *list = json_array();
    for (const om_qlayer *layer = net->layers; layer < net->layers + net->count; layer++) {
        json_t *object =
            json_pack("{ss ss}", "name", layer->name, "op", om_qkinds[layer->kind].name);
        if (write_layer(*layer, object) != OM_OK) {
            json_decref(object);
            object = NULL;
        }
        om_json_append(&list, object);
    }
    return list;
}
