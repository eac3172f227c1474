/* Classes in order of label. Start with a zeroed list, which owns its strings. */
#ifndef OM_DATA_READERS_CLASSES_H
#define OM_DATA_READERS_CLASSES_H

#include <ommat/dataset.h>

typedef struct om_classes {
    om_class *items;
    int32_t count;
} om_classes;

/* NULL if no class has the label. */
om_class *om_classes_find(const om_classes *classes, int32_t label);

/* Finds or adds a class, which moves when another is added. */
om_status om_classes_add(om_classes *classes, int32_t label, om_class **added);

/* Adds a class and what is known of it; an empty string says nothing. Fails if that contradicts
 * what was said before. */
om_status om_classes_state(om_classes *classes, int32_t label, om_byte_string name,
                           om_byte_string wordnet_id);

/* States all of other's. */
om_status om_classes_merge(om_classes *classes, const om_classes *other);

void om_classes_free(om_classes *classes);

/* text may be NULL. */
om_byte_string om_as_bytes(const char *text);

#endif
