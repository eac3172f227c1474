#include "formats/keras/settings.h"

#include "formats/json.h"

#include <string.h>

const json_t *om_keras_unwrap(const json_t *value) {
    const char *wrapper = json_string_value(json_object_get(value, "class_name"));
    if (wrapper && om_is_one_of(wrapper, OM_WORDS("__tuple__", "TensorShape"))) {
        const json_t *config = json_object_get(value, "config");
        return json_is_array(config) ? config
               : config              ? json_object_get(config, "value")
                                     : json_object_get(value, "items");
    }
    return value;
}

const json_t *om_keras_get(const json_t *object, const char *key) {
    return om_keras_unwrap(om_json_get(object, key));
}

bool om_keras_is_on(const json_t *object, const char *key, bool fallback) {
    const json_t *value = om_json_get(object, key);
    if (json_is_number(value)) {
        return json_number_value(value) != 0;
    }
    return value ? !json_is_false(value) : fallback;
}

const char *om_keras_text(const json_t *object, const char *key, const char *fallback) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : fallback;
}

bool om_keras_text_is(const json_t *object, const char *key, const char *text) {
    return strcmp(om_keras_text(object, key, ""), text) == 0;
}

void om_keras_refuse(om_keras_call *call, om_status status, const char *key, const char *reason) {
    if (!json_object_get(call->layer->config, key)) {
        om_keras_fail(call->builder, status, "\"%s\" is missing", key);
    } else if (om_keras_ok(call->builder)) {
        om_json_set_error(call->layer->config, key, reason);
        om_keras_fail(call->builder, status, "%s", om_last_error());
    }
}

bool om_keras_flag(const om_keras_call *call, const char *key, bool fallback) {
    return om_keras_is_on(call->layer->config, key, fallback);
}

float om_keras_number(om_keras_call *call, const char *key, float fallback) {
    const json_t *value = om_keras_get(call->layer->config, key);
    if (json_is_object(value)) { /* A NumPy scalar. */
        const json_t *inner = json_object_get(json_object_get(value, "config"), "value");
        value = inner ? inner : value;
    }
    if (value && !json_is_number(value)) {
        om_keras_refuse(call, OM_ERROR_FORMAT, key, "must be a number");
    }
    return json_is_number(value) ? (float)json_number_value(value) : fallback;
}

int om_keras_choice(om_keras_call *call, const char *key, const char *const *words) {
    for (int i = 0; words[i]; i++) {
        if (om_keras_text_is(call->layer->config, key, words[i])) {
            return i;
        }
    }
    if (om_keras_get(call->layer->config, key)) {
        om_keras_refuse(call, OM_ERROR_UNSUPPORTED, key, "that is not supported");
    }
    return 0;
}

bool om_keras_channels_last(om_keras_call *call) {
    return om_keras_choice(call, "data_format", OM_WORDS("channels_last", "channels_first")) == 0;
}

om_shape om_keras_integers(om_keras_call *call, const char *key, int64_t least) {
    const json_t *value = om_keras_get(call->layer->config, key);
    size_t count = json_is_array(value) ? json_array_size(value) : value != NULL;
    om_shape list = {0};
    for (size_t i = 0; i < count; i++) {
        int32_t integer = 0;
        if (i == OM_KERAS_MAX_RANK ||
            !om_json_as_integer(json_is_array(value) ? json_array_get(value, i) : value,
                                &integer) ||
            integer < least || integer > OM_KERAS_MAX_SETTING) {
            om_keras_refuse(call, OM_ERROR_FORMAT, key, "that is out of range");
            return (om_shape){0};
        }
        list.dims[list.rank++] = integer;
    }
    return list;
}

om_shape om_keras_counts(om_keras_call *call, const char *key, int count, int64_t fallback) {
    om_shape given = om_keras_integers(call, key, 1), list = {count, {0}};
    if (given.rank == 0 ? fallback == 0 : given.rank != 1 && given.rank != count) {
        om_keras_refuse(call, OM_ERROR_FORMAT, key, "that does not fit the layer");
    }
    for (int i = 0; i < count; i++) {
        list.dims[i] = given.rank ? given.dims[i % given.rank] : fallback + (fallback == 0);
    }
    return list;
}

int64_t om_keras_count(om_keras_call *call, const char *key, int64_t fallback) {
    return om_keras_counts(call, key, 1, fallback).dims[0];
}

unsigned om_keras_axes(om_keras_call *call, const char *key, om_keras_value x) {
    om_shape list = om_keras_integers(call, key, -x.shape.rank);
    unsigned axes = 0;
    for (int i = 0; i < list.rank; i++) {
        if (list.dims[i] >= x.shape.rank) {
            om_keras_refuse(call, OM_ERROR_FORMAT, key, "its input has no such axis");
        } else {
            axes |= 1U << (list.dims[i] < 0 ? list.dims[i] + x.shape.rank : list.dims[i]);
        }
    }
    return axes ? axes : om_keras_last_axis(x);
}

int om_keras_one_axis(om_keras_call *call, const char *key, om_keras_value x) {
    unsigned axes = om_keras_axes(call, key, x);
    if (__builtin_popcount(axes) != 1) {
        om_keras_refuse(call, OM_ERROR_UNSUPPORTED, key, "only one axis is supported");
        return 0;
    }
    return __builtin_ctz(axes);
}
