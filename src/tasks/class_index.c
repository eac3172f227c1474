#include "tasks/class_index.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct om_class_key {
    om_likeness likeness;
    int32_t index;
    char *text;
} class_key;

om_class_text om_class_title(const om_class *class) {
    om_class_text title;
    if (class->name) {
        (void)snprintf(title.text, sizeof title.text, "%s", class->name);
    } else {
        (void)snprintf(title.text, sizeof title.text, "%d", class->label);
    }
    return title;
}

om_class_text om_class_wordnet_id(const om_class *class) {
    om_class_text id = {""};
    bool stated = class->wordnet_id && om_name_has_wordnet_id(class->wordnet_id);
    if (stated || (class->name && om_name_has_wordnet_id(class->name))) {
        memcpy(id.text, stated ? class->wordnet_id : class->name, OM_WORDNET_ID_LENGTH);
    }
    return id;
}

bool om_class_number(const om_class *class, int32_t *number) {
    *number = class->label;
    return !class->name || om_name_as_number(class->name, number);
}

/* A new string, by which classes that are alike in this way compare equal; NULL if there is none.
 */
static om_status key_text(const om_class *class, om_likeness likeness, char **text) {
    *text = NULL;
    int32_t number = 0;
    if (likeness == OM_SAME_WORDNET_ID && om_class_wordnet_id(class).text[0]) {
        *text = om_string_copy(om_class_wordnet_id(class).text);
    } else if (likeness == OM_SAME_NUMBER && om_class_number(class, &number)) {
        *text = om_string_format("%d", number);
    } else if (class->name && (likeness == OM_SAME_NAME || likeness == OM_SIMILAR_NAME)) {
        return om_name_normalize(class->name, strlen(class->name), likeness == OM_SIMILAR_NAME,
                                 text);
    } else {
        return OM_OK;
    }
    return *text ? OM_OK : OM_ERROR_MEMORY;
}

/* Takes over the key's text. */
static om_status add_key(om_class_index *index, class_key key) {
    class_key *keys = om_with_room(index->keys, index->key_count, sizeof *keys);
    if (!keys) {
        om_free(key.text);
        return OM_ERROR_MEMORY;
    }
    index->keys = keys;
    keys[index->key_count++] = key;
    return OM_OK;
}

static om_status add_synonyms(om_class_index *index, const om_class *class) {
    for (const char *name = class->name; *name; name += strspn(name, ", ")) {
        size_t length = strcspn(name, ",");
        char *text = NULL;
        OM_TRY(om_name_normalize(name, length, true, &text));
        OM_TRY(add_key(index, (class_key){OM_SIMILAR_NAME, class->label, text}));
        name += length;
    }
    return OM_OK;
}

static int compare_texts(const class_key *a, const class_key *b) {
    return a->likeness != b->likeness ? (int)a->likeness - (int)b->likeness
                                      : strcmp(a->text, b->text);
}

static int compare_keys(const void *first, const void *second) {
    const class_key *a = first;
    const class_key *b = second;
    int order = compare_texts(a, b);
    return order ? order : a->index - b->index;
}

om_status om_class_index_make(int32_t count, char *const *labels, char *const *wordnet_ids,
                              om_class_index *index) {
    *index = (om_class_index){0};
    for (int32_t i = 0; i < count; i++) {
        const om_class class = {i, labels[i], wordnet_ids ? wordnet_ids[i] : NULL, 0};
        for (om_likeness likeness = 0; likeness <= OM_SIMILAR_NAME; likeness++) {
            char *text = NULL;
            OM_TRY(key_text(&class, likeness, &text));
            OM_TRY(text ? add_key(index, (class_key){likeness, i, text}) : OM_OK);
        }
        OM_TRY(wordnet_ids ? add_synonyms(index, &class) : OM_OK);
    }
    if (index->keys) {
        qsort(index->keys, (size_t)index->key_count, sizeof *index->keys, compare_keys);
    }
    return OM_OK;
}

void om_class_index_free(om_class_index *index) {
    for (int i = 0; i < index->key_count; i++) {
        om_free(index->keys[i].text);
    }
    om_free(index->keys);
    *index = (om_class_index){0};
}

/* The first key that is not before wanted. */
static int lower_bound(const om_class_index *index, const class_key *wanted) {
    int low = 0;
    for (int high = index->key_count; low < high;) {
        int middle = low + (high - low) / 2;
        if (compare_texts(&index->keys[middle], wanted) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static om_class_match look_up(const om_class_index *index, const class_key *wanted) {
    om_class_match match = {-1, -1, wanted->likeness};
    for (int i = lower_bound(index, wanted);
         i < index->key_count && match.rival < 0 && compare_texts(&index->keys[i], wanted) == 0;
         i++) {
        if (match.index < 0) {
            match.index = index->keys[i].index;
        } else if (index->keys[i].index != match.index) {
            match.rival = index->keys[i].index;
        }
    }
    return match;
}

om_status om_class_index_find(const om_class_index *index, const om_class *wanted,
                              om_class_match *match) {
    *match = (om_class_match){-1, -1, OM_SAME_NAME};
    bool has_ids = index->key_count > 0 && index->keys[0].likeness == OM_SAME_WORDNET_ID;
    for (om_likeness likeness = 0; likeness <= OM_SIMILAR_NAME && match->index < 0; likeness++) {
        class_key key = {.likeness = likeness};
        OM_TRY(key_text(wanted, likeness, &key.text));
        if (key.text) {
            *match = look_up(index, &key);
            om_free(key.text);
            if (likeness == OM_SAME_WORDNET_ID && has_ids && match->rival < 0) {
                break; /* Another id is another class, whatever its name. */
            }
            if (likeness == OM_SAME_WORDNET_ID && match->rival >= 0) {
                match->index = -1; /* The whole name may tell them apart. */
            }
        }
    }
    return OM_OK;
}
