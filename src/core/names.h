/* Comparing the names of classes. Only a build with OMMAT_MODELS has this. */
#ifndef OM_CORE_NAMES_H
#define OM_CORE_NAMES_H

#include <ommat/status.h>

bool om_is_utf8(const char *text);

/* Unicode's NFC; its NFD, which macOS uses for files; and NFKC in lower case, with spaces for
 * underscores. */
typedef enum om_spelling { OM_COMPOSED, OM_DECOMPOSED, OM_FOLDED } om_spelling;

/* A new string: so many bytes of UTF-8, in that form. */
om_status om_respell(const char *name, size_t length, om_spelling form, char **respelt);

/* om_respell to OM_FOLDED if loose, and otherwise to OM_COMPOSED. */
om_status om_name_normalize(const char *name, size_t length, bool loose, char **normal);

/* Whether name is a whole number, such as "007" or "-1". */
bool om_name_as_number(const char *name, int32_t *number);

enum { OM_WORDNET_ID_LENGTH = sizeof "n01440764" - 1 };

bool om_is_wordnet_id(const char *text, size_t length);

/* Whether name is a WordNet id, alone or before words: "n01440764", "n02085620-Chihuahua". */
bool om_name_has_wordnet_id(const char *name);

#endif
