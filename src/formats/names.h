/* Comparing the names of classes. */
#ifndef OM_FORMATS_NAMES_H
#define OM_FORMATS_NAMES_H

#include <ommat/status.h>

bool om_is_utf8(const char *text);

/* A new string: so many bytes of UTF-8 in Unicode's composed form, which macOS does not use for
 * files. A loose one is also in lower case, with spaces for underscores. */
om_status om_name_normalize(const char *name, size_t length, bool loose, char **normal);

/* Whether name is a whole number, such as "007" or "-1". */
bool om_name_as_number(const char *name, int32_t *number);

enum { OM_WORDNET_ID_LENGTH = sizeof "n01440764" - 1 };

/* Whether name is a WordNet id, alone or before words: "n01440764", "n02085620-Chihuahua". */
bool om_name_has_wordnet_id(const char *name);

#endif
