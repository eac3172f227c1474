/* Making and writing JSON. A value that is NULL is one that Jansson had no memory for. */
#ifndef OM_FORMATS_JSON_WRITER_H
#define OM_FORMATS_JSON_WRITER_H

#include "core/error.h"

#include <jansson.h>

static inline om_status om_json_made(const json_t *value) {
    return value ? OM_OK : OM_FAIL(OM_ERROR_MEMORY, "out of memory");
}

/* These take over value. If appending fails, the list is released and becomes NULL. */
om_status om_json_set(json_t *object, const char *key, json_t *value);
void om_json_append(json_t **list, json_t *value);

json_t *om_json_strings(int32_t count, char *const *strings);

/* null, unless number is finite. */
json_t *om_json_figure(double number);

/* The double of the fewest digits that rounds to number: 0.1 for 0.1F. */
double om_shortest_double(float number);

/* A new string, whose numbers read back exactly. flags are Jansson's. */
om_status om_json_text(const json_t *value, size_t flags, char **text);

typedef struct om_brief {
    char text[300];
} om_brief;

/* For a message. value may be NULL. */
om_brief om_json_brief(const json_t *value);

/* Writes it indented. The caller checks the stream for errors. */
om_status om_json_write(const json_t *value, FILE *stream);

#endif
