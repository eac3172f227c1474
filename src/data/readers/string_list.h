/* Many strings in one block. Start with a zeroed list. */
#ifndef OM_DATA_READERS_STRING_LIST_H
#define OM_DATA_READERS_STRING_LIST_H

#include "data/bytes.h"

typedef struct om_strings {
    om_bytes text, starts;
    int64_t count;
} om_strings;

/* Adding moves the others, so text must not be one of them. */
om_status om_strings_add(om_strings *list, const char *text);
om_status om_strings_add_part(om_strings *list, const char *text, size_t length);

const char *om_strings_at(const om_strings *list, int64_t index);

/* Puts those from first on in the order of their bytes. */
void om_strings_sort(om_strings *list, int64_t first);

/* Where text is in a sorted list, or -1. */
int64_t om_strings_find(const om_strings *list, const char *text);

/* Sorts, and keeps one of each. */
void om_strings_make_set(om_strings *list);

void om_strings_free(om_strings *list);

#endif
