/* JSON configs, and their settings checked by type. */
#ifndef OM_FORMATS_JSON_H
#define OM_FORMATS_JSON_H

#include <ommat/status.h>

#include <jansson.h>

/* Fails only if memory runs out. For bad text *root is NULL, and error, unless NULL, says why. */
om_status om_json_parse(const void *text, size_t length, size_t flags, json_t **root,
                        json_error_t *error);

/* Reads a file that holds an object. The message of a failure gives the cause, but not the path. */
om_status om_json_read(const char *path, json_t **object);

/* NULL if the setting is absent or null, or if object is no object. */
json_t *om_json_get(const json_t *object, const char *key);

/* Whether value is a whole number that fits *integer, however it is written. */
bool om_json_as_integer(const json_t *value, int32_t *integer);

/* These leave *value as it is if the setting is absent or null. */
om_status om_json_bool(const json_t *object, const char *key, bool *value);
om_status om_json_integer(const json_t *object, const char *key, int32_t *value);
om_status om_json_number(const json_t *object, const char *key, double *value);
om_status om_json_string(const json_t *object, const char *key, const char **value);
om_status om_json_integers(const json_t *object, const char *key, int count, int32_t *values);

/* A list of count numbers, or one number for all. */
om_status om_json_floats(const json_t *object, const char *key, int count, float *values);

/* Fails with: "key" is VALUE, but `reason`. */
void om_json_set_error(const json_t *object, const char *key, const char *reason);

static inline om_status om_json_refuse(om_status status, const json_t *object, const char *key,
                                       const char *reason) {
    om_json_set_error(object, key, reason);
    return status;
}

#endif
