#include "formats/json_writer.h"

#include "core/memory.h"
#include "formats/json.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

om_status om_json_set(json_t *object, const char *key, json_t *value) {
    return om_json_made(json_object_set_new(object, key, value) == 0 ? object : NULL);
}

void om_json_append(json_t **list, json_t *value) {
    if (json_array_append_new(*list, value) != 0) {
        json_decref(*list);
        *list = NULL;
    }
}

json_t *om_json_strings(int32_t count, char *const *strings) {
    json_t *list = json_array();
    for (int32_t i = 0; i < count; i++) {
        om_json_append(&list, json_string(strings[i]));
    }
    return list;
}

json_t *om_json_figure(double number) {
    return isfinite(number) ? json_real(number) : json_null();
}

double om_shortest_double(float number) {
    for (int digits = 1; digits <= FLT_DECIMAL_DIG; digits++) {
        char text[32];
        (void)snprintf(text, sizeof text, "%.*g", digits, number);
        double shorter = strtod(text, NULL);
        if ((float)shorter == number) {
            return shorter;
        }
    }
    return number;
}

static om_status dump(const json_t *value, size_t flags, char **text) {
    size_t length = json_dumpb(value, NULL, 0, flags);
    *text = om_alloc(length + 1, 1);
    if (*text && length > 0 && json_dumpb(value, *text, length, flags) == length) {
        return OM_OK;
    }
    om_free(*text);
    *text = NULL;
    return om_json_made(NULL);
}

/* Jansson's 17 digits would turn 0.95 into 0.94999999999999996, so 15 get a try. */
om_status om_json_text(const json_t *value, size_t flags, char **text) {
    flags |= JSON_ENCODE_ANY;
    OM_TRY(dump(value, flags | JSON_REAL_PRECISION(DBL_DIG), text));
    json_t *read_back = NULL;
    om_status status = om_json_parse(*text, strlen(*text), JSON_DECODE_ANY, &read_back, NULL);
    bool exact = json_equal(value, read_back);
    json_decref(read_back);
    if (exact) {
        return OM_OK;
    }
    om_free(*text);
    *text = NULL;
    return status == OM_OK ? dump(value, flags, text) : status;
}

om_status om_json_write(const json_t *value, FILE *stream) {
    char *text = NULL;
    /* Python's readers open a config in the locale's encoding. */
    OM_TRY(om_json_text(value, JSON_INDENT(2) | JSON_ENSURE_ASCII, &text));
    (void)fprintf(stream, "%s\n", text);
    om_free(text);
    return OM_OK;
}

om_brief om_json_brief(const json_t *value) {
    om_brief shown = {"nothing"};
    if (value && !json_is_null(value)) {
        size_t length = json_dumpb(value, shown.text, sizeof shown.text - 1,
                                   JSON_ENCODE_ANY | JSON_REAL_PRECISION(7));
        shown.text[length < sizeof shown.text ? length : 0] = '\0';
    }
    return shown.text[0] ? shown : (om_brief){"a long value"};
}
