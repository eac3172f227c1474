/* Changed bytes seldom leave JSON valid, so most changes here are to one of its values. */
#include "core/arithmetic.h"
#include "formats/keras/layers/layers.h"
#include "fuzz/harness.h"

#include <string.h>

enum { MOST_PLACES = 4096 };

typedef struct place {
    json_t *parent, *value;
    const char *key; /* NULL in an array. */
    size_t index;
} place;

typedef struct survey {
    place places[MOST_PLACES];
    size_t count;
} survey;

// NOLINTNEXTLINE(misc-no-recursion): parsing has bounded the nesting.
static void find_places(place at, survey *found) {
    if (at.parent && found->count < MOST_PLACES) {
        found->places[found->count++] = at;
    }
    place inner = {.parent = at.value};
    json_array_foreach(at.value, inner.index, inner.value) {
        find_places(inner, found);
    }
    json_object_foreach(at.value, inner.key, inner.value) {
        find_places(inner, found);
    }
}

static const char *pick_class(unsigned *seed) {
    const om_keras_kind *const families[] = {
        om_keras_activation_kinds, om_keras_attention_kinds, om_keras_convolution_kinds,
        om_keras_core_kinds,       om_keras_merge_kinds,     om_keras_model_kinds,
        om_keras_norm_kinds,       om_keras_op_kinds,        om_keras_pool_kinds,
        om_keras_recurrent_kinds,  om_keras_shape_kinds};
    const om_keras_kind *kinds = families[pick(seed, OM_COUNT(families))];
    size_t count = 1;
    while (kinds[count].name) {
        count++;
    }
    return kinds[pick(seed, count)].name;
}

static json_t *pick_value(place at, const survey *found, unsigned *seed) {
    if (pick(seed, 4) == 0) {
        return pick(seed, 2) ? json_null() : json_pack("[I]", (json_int_t)pick_integer(seed));
    }
    if (at.key && strcmp(at.key, "class_name") == 0) {
        return json_string(pick_class(seed));
    }
    if (json_is_boolean(at.value)) {
        return json_boolean(json_is_false(at.value));
    }
    return json_is_number(at.value) || json_is_null(at.value)
               ? json_integer(pick_integer(seed))
               : json_deep_copy(found->places[pick(seed, found->count)].value);
}

static void change(const survey *found, unsigned *seed) {
    enum { REMOVE, REPEAT, WAYS = 6 };
    place at = found->places[pick(seed, found->count)];
    size_t way = pick(seed, WAYS);
    if (at.key && way == REMOVE) {
        json_object_del(at.parent, at.key);
    } else if (at.key) {
        json_object_set_new(at.parent, at.key, pick_value(at, found, seed));
    } else if (way == REMOVE) {
        json_array_remove(at.parent, at.index);
    } else if (way == REPEAT) {
        json_array_append(at.parent, at.value);
    } else {
        json_array_set_new(at.parent, at.index, pick_value(at, found, seed));
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    static survey found;
    json_t *root = pick(&seed, 16) ? json_loadb((const char *)data, size, 0, NULL) : NULL;
    found.count = 0;
    find_places((place){.value = root}, &found);
    size_t changed = 0;
    if (found.count) {
        change(&found, &seed);
        changed = json_dumpb(root, (char *)data, room, JSON_COMPACT);
    }
    json_decref(root);
    return changed && changed <= room ? changed : LLVMFuzzerMutate(data, size, room);
}
