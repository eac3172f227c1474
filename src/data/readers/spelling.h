/* Names that look alike but differ in their bytes. */
#ifndef OM_DATA_READERS_SPELLING_H
#define OM_DATA_READERS_SPELLING_H

#include "core/path.h"
#include "data/readers/string_list.h"

/* Unicode's NFC and NFD; and NFKC in lower case. */
typedef enum om_spelling { OM_COMPOSED, OM_DECOMPOSED, OM_FOLDED } om_spelling;

/* False if text is not UTF-8, or is too long. */
bool om_respell(const char *text, om_spelling form, om_path *respelt);

/* Fails if two labels differ only in case, Unicode form or a final full stop: "Cat" among "cat"s
 * is a slip, which would make a class of its own. */
om_status om_check_spellings(const om_strings *labels);

#endif
