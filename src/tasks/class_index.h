/* Finding a model's class by what a data set calls it. */
#ifndef OM_TASKS_CLASS_INDEX_H
#define OM_TASKS_CLASS_INDEX_H

#include "data/dataset.h"

/* The ways in which two classes can be the same, the surest first. */
typedef enum om_likeness {
    OM_SAME_WORDNET_ID,
    OM_SAME_NAME,    /* However Unicode composes it. */
    OM_SAME_NUMBER,  /* "007" and "7". */
    OM_SIMILAR_NAME, /* But for case and underscores, or one of WordNet's synonyms. */
} om_likeness;

typedef struct om_class_index {
    struct om_class_key *keys;
    int key_count;
} om_class_index;

/* wordnet_ids may be NULL. Free the index even on failure. */
om_status om_class_index_make(int32_t count, char *const *labels, char *const *wordnet_ids,
                              om_class_index *index);
void om_class_index_free(om_class_index *index);

typedef struct om_class_match {
    int32_t index; /* Negative if there is none. */
    int32_t rival; /* Another that fits as well, or negative. */
    om_likeness likeness;
} om_class_match;

om_status om_class_index_find(const om_class_index *index, const om_class *wanted,
                              om_class_match *match);

typedef struct om_class_text {
    char text[256];
} om_class_text;

/* The class's name or else its number, cut to fit a message. */
om_class_text om_class_title(const om_class *class);

/* The id that the records state, or that the name starts with; otherwise empty. */
om_class_text om_class_wordnet_id(const om_class *class);

/* Whether the class has a number for a name, or no name. */
bool om_class_number(const om_class *class, int32_t *number);

#endif
