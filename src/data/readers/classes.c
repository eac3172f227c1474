#include "data/readers/classes.h"

#include "core/error.h"
#include "core/memory.h"

#include <string.h>

enum { MAX_NAME_BYTES = 4096 };

om_byte_string om_as_bytes(const char *text) {
    return (om_byte_string){(const uint8_t *)text, text ? strlen(text) : 0};
}

/* The place of the first class whose label is not lower. */
static int32_t place_of(const om_classes *classes, int32_t label) {
    int32_t low = 0;
    for (int32_t high = classes->count; low < high;) {
        int32_t middle = low + (high - low) / 2;
        if (classes->items[middle].label < label) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

om_class *om_classes_find(const om_classes *classes, int32_t label) {
    int32_t place = place_of(classes, label);
    bool found = place < classes->count && classes->items[place].label == label;
    return found ? &classes->items[place] : NULL;
}

om_status om_classes_add(om_classes *classes, int32_t label, om_class **added) {
    *added = om_classes_find(classes, label);
    if (*added) {
        return OM_OK;
    }
    int32_t place = place_of(classes, label);
    om_class *items = om_with_room(classes->items, classes->count, sizeof *items);
    if (!items) {
        return OM_ERROR_MEMORY;
    }
    memmove(items + place + 1, items + place, (size_t)(classes->count - place) * sizeof *items);
    items[place] = (om_class){.label = label};
    *classes = (om_classes){items, classes->count + 1};
    *added = &items[place];
    return OM_OK;
}

static om_status state_text(int32_t label, om_byte_string said, const char **known) {
    const char *text = (const char *)said.bytes;
    size_t length = said.length ? strnlen(text, said.length) : 0;
    if (length == 0) {
        return OM_OK;
    }
    if (length > MAX_NAME_BYTES) {
        return OM_FAIL(OM_ERROR_LIMIT, "the name of class %d is past the limit of %d bytes", label,
                       MAX_NAME_BYTES);
    }
    if (!*known) {
        *known = om_string_format("%.*s", (int)length, text);
        return *known ? OM_OK : OM_ERROR_MEMORY;
    }
    if (strlen(*known) != length || memcmp(*known, text, length) != 0) {
        return OM_FAIL(OM_ERROR_FORMAT, "label %d is \"%.*s\" here, but \"%s\" earlier in the data",
                       label, (int)length, text, *known);
    }
    return OM_OK;
}

om_status om_classes_state(om_classes *classes, int32_t label, om_byte_string name,
                           om_byte_string wordnet_id) {
    om_class *stated = NULL;
    OM_TRY(om_classes_add(classes, label, &stated));
    OM_TRY(state_text(label, wordnet_id, &stated->wordnet_id));
    return state_text(label, name, &stated->name);
}

om_status om_classes_merge(om_classes *classes, const om_classes *other) {
    for (int32_t i = 0; i < other->count; i++) {
        const om_class *each = &other->items[i];
        OM_TRY(om_classes_state(classes, each->label, om_as_bytes(each->name),
                                om_as_bytes(each->wordnet_id)));
    }
    return OM_OK;
}

void om_classes_free(om_classes *classes) {
    for (int32_t i = 0; i < classes->count; i++) {
        om_free((char *)classes->items[i].name);
        om_free((char *)classes->items[i].wordnet_id);
    }
    om_free(classes->items);
    *classes = (om_classes){0};
}
