/* HTML and SVG files. */
#ifndef OM_TASKS_MARKUP_H
#define OM_TASKS_MARKUP_H

#include <ommat/status.h>

#include <stdio.h>

/* Writes need no checks. */
typedef om_status om_markup_fn(FILE *out, const void *subject);

/* Makes a file, whole or not at all. Numbers print as in the "C" locale meanwhile. */
om_status om_markup_write(const char *path, om_markup_fn *write, const void *subject);

/* Writes any bytes as text, fit for an element or a quoted attribute. Control characters, and
 * bytes that are not UTF-8, read \xNN. An ellipsis stands for what follows most characters. */
void om_markup_text(FILE *out, const char *text, int most);

void om_markup_data_url(FILE *out, const char *media_type, const uint8_t *bytes, size_t length);

#endif
