/* The fields of a line in a list, an index or a file of classes. */
#ifndef OM_DATA_READERS_FIELDS_H
#define OM_DATA_READERS_FIELDS_H

#include <ommat/status.h>

#define OM_SEPARATORS " \t,;|"

/* Reads a decimal number, whatever the locale, that a separator or the end follows. Moves *text
 * past it and its separators. */
bool om_take_number(const char **text, double *number);

/* How many numbers text is, or 0 if it holds anything else. */
size_t om_count_numbers(const char *text);

/* Removes, in place, the quotes of the CSV field at text. Returns what follows it, or NULL if the
 * quote is never closed, and text then stays as it was. */
char *om_unquote(char *text);

/* Cuts white space and separators from the end, in place, and white space from the start. */
char *om_trim_fields(char *text);

/* Passes status on; a failure's message gains "path: line N". */
om_status om_blame_line(om_status status, const char *path, int64_t line);

#endif
