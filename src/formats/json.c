#include "formats/json.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

om_status om_json_parse(const void *text, size_t length, size_t flags, json_t **root,
                        json_error_t *error) {
    errno = 0;
    *root = json_loadb(text, length, flags, error);
    return !*root && errno == ENOMEM ? OM_FAIL(OM_ERROR_MEMORY, "out of memory") : OM_OK;
}

om_status om_json_read(const char *path, json_t **object) {
    *object = NULL;
    char *text = NULL;
    OM_TRY(om_text_read(path, &text));
    json_error_t error;
    json_t *root = NULL;
    om_status status = om_json_parse(text, strlen(text), JSON_DECODE_ANY, &root, &error);
    om_free(text);
    OM_TRY(status);
    if (!root) {
        return OM_FAIL(OM_ERROR_FORMAT, "not valid JSON: line %d: %s", error.line, error.text);
    }
    if (!json_is_object(root)) {
        json_decref(root);
        return OM_FAIL(OM_ERROR_FORMAT, "not a JSON object");
    }
    *object = root;
    return OM_OK;
}

json_t *om_json_get(const json_t *object, const char *key) {
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

void om_json_set_error(const json_t *object, const char *key, const char *reason) {
    char value[100] = "";
    size_t length = json_dumpb(json_object_get(object, key), value, sizeof value - 1,
                               JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(7));
    if (length >= sizeof value) {
        om_set_error("\"%s\" is a long value, but %s", key, reason);
    } else {
        om_set_error("\"%s\" is %s, but %s", key, value, reason);
    }
}

bool om_json_as_integer(const json_t *value, int32_t *integer) {
    double number = json_number_value(value);
    if (!json_is_number(value) || number != floor(number) || fabs(number) > INT32_MAX) {
        return false;
    }
    *integer = (int32_t)number;
    return true;
}

om_status om_json_bool(const json_t *object, const char *key, bool *value) {
    const json_t *setting = om_json_get(object, key);
    if (json_is_boolean(setting)) {
        *value = json_is_true(setting);
    } else if (setting) {
        return om_json_refuse(OM_ERROR_FORMAT, object, key, "must be true or false");
    }
    return OM_OK;
}

om_status om_json_integer(const json_t *object, const char *key, int32_t *value) {
    const json_t *setting = om_json_get(object, key);
    if (setting && !om_json_as_integer(setting, value)) {
        return om_json_refuse(OM_ERROR_FORMAT, object, key, "must be a whole number below 2^31");
    }
    return OM_OK;
}

om_status om_json_number(const json_t *object, const char *key, double *value) {
    const json_t *setting = om_json_get(object, key);
    if (json_is_number(setting)) {
        *value = json_number_value(setting);
    } else if (setting) {
        return om_json_refuse(OM_ERROR_FORMAT, object, key, "must be a number");
    }
    return OM_OK;
}

om_status om_json_string(const json_t *object, const char *key, const char **value) {
    const json_t *setting = om_json_get(object, key);
    if (json_is_string(setting)) {
        *value = json_string_value(setting);
    } else if (setting) {
        return om_json_refuse(OM_ERROR_FORMAT, object, key, "must be a string");
    }
    return OM_OK;
}

static om_status refuse_list(const json_t *object, const char *key, int count, const char *of) {
    char reason[64];
    (void)snprintf(reason, sizeof reason, "must list %d %s%s", count, of, count == 1 ? "" : "s");
    return om_json_refuse(OM_ERROR_FORMAT, object, key, reason);
}

om_status om_json_integers(const json_t *object, const char *key, int count, int32_t *values) {
    const json_t *list = om_json_get(object, key);
    for (int i = 0; list && i < count; i++) {
        if (json_array_size(list) != (size_t)count ||
            !om_json_as_integer(json_array_get(list, (size_t)i), &values[i])) {
            return refuse_list(object, key, count, "whole number");
        }
    }
    return OM_OK;
}

om_status om_json_floats(const json_t *object, const char *key, int count, float *values) {
    const json_t *setting = om_json_get(object, key);
    size_t length = json_array_size(setting);
    for (int i = 0; setting && i < count; i++) {
        const json_t *item = length ? json_array_get(setting, (size_t)i % length) : setting;
        if ((length > 1 && length != (size_t)count) || !json_is_number(item) ||
            fabs(json_number_value(item)) > FLT_MAX) {
            return refuse_list(object, key, count, "number");
        }
        values[i] = (float)json_number_value(item);
    }
    return OM_OK;
}
