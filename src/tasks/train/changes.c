#include "tasks/train/changes.h"

#include "core/arithmetic.h"
#include "formats/json_writer.h"
#include "tasks/train/settings.h"

/* So many images may differ, or one, since a user who meets a bad one will mend it. */
enum { IMAGES_PER_REPAIR = 20 };

/* The record's keys, as a user knows them. */
static const struct {
    const char *key, *spoken;
} names[] = {
    {"model.architecture", "the model's architecture (--model)"},
    {"pretrained_cfg.input_size", "the input's shape (--size)"},
    {"pretrained_cfg.mean", "--mean"},
    {"pretrained_cfg.std", "--std"},
    {"pretrained_cfg.interpolation", "the model's resizing filter"},
    {"pretrained_cfg.crop_pct", "the share of an image that the model's crop keeps"},
    {"pretrained_cfg.crop_mode", "the model's way of cropping"},
    {"pretrained_cfg.first_conv", "the name of the model's first layer"},
    {"pretrained_cfg.classifier", "the name of the model's last layer"},
    {"crop_rounding", "the rounding of the model's crop"},
    {"apply_exif", "turning images by their EXIF orientation (--no-exif)"},
    {"training.samples", "the number of training samples"},
    {"validation.samples", "the number of validation samples"},
};

static const char *spoken(const char *key) {
    for (size_t i = 0; i < OM_COUNT(names); i++) {
        if (strcmp(key, names[i].key) == 0) {
            return names[i].spoken;
        }
    }
    return key;
}

#define REFUSE(cause, ...)                                                                         \
    OM_FAIL(OM_ERROR_ARGUMENT, "cannot resume, since " cause ", or start again (--overwrite)",     \
            __VA_ARGS__)

/* The index of list's first item that others lacks, or else its length. */
static size_t first_missing(const json_t *list, const json_t *others) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        bool found = false;
        for (size_t j = 0; !found && j < json_array_size(others); j++) {
            found = json_equal(json_array_get(list, i), json_array_get(others, j));
        }
        if (!found) {
            return i;
        }
    }
    return json_array_size(list);
}

static om_status refuse_frozen(const json_t *now, const json_t *before) {
    const json_t *added = json_array_get(now, first_missing(now, before));
    const json_t *name = added ? added : json_array_get(before, first_missing(before, now));
    return REFUSE("the parameter %s is %s when the run began; freeze the same parts (--freeze)",
                  om_json_brief(name).text, added ? "frozen, but was not" : "not frozen, but was");
}

static om_status refuse_classes(const json_t *now, const json_t *before) {
    size_t i = 0;
    while (json_equal(json_array_get(now, i), json_array_get(before, i))) {
        i++;
    }
    char what[32];
    (void)snprintf(what, sizeof what, "class %zu", i);
    return om_refuse_change(what, om_json_brief(json_array_get(now, i)).text,
                            om_json_brief(json_array_get(before, i)).text);
}

static om_status compare(const char *key, const char *part, const json_t *now,
                         const json_t *before) {
    if (json_equal(now, before)) {
        return OM_OK;
    }
    if (strcmp(key, "frozen") == 0) {
        return refuse_frozen(now, before);
    }
    if (strcmp(key, "classes") == 0) {
        return refuse_classes(now, before);
    }
    if (strcmp(part, "weights_hash") == 0) {
        return REFUSE("the model's weights are not those that the run began with; %s",
                      json_is_null(before) ? "give its architecture again, for random weights"
                                           : "load the starting model again");
    }
    if (strcmp(part, "labels_hash") == 0) {
        return REFUSE(
            "the %s samples' labels are not those that the run began with; change them back", key);
    }
    if (strcmp(key, "validation") == 0 && !*part) {
        return REFUSE("the run began %s validation data; change that back (--val)",
                      json_is_null(before) ? "without" : "with");
    }
    om_brief path;
    (void)snprintf(path.text, sizeof path.text, "%s%s%s", key, *part ? "." : "", part);
    return om_refuse_change(spoken(path.text), om_json_brief(now).text, om_json_brief(before).text);
}

static om_status compare_images(const char *key, const json_t *now, const json_t *before,
                                int *changed) {
    size_t length = json_string_length(now);
    int count = (int)(length / OM_IMAGE_HASH_DIGITS);
    int different = length == json_string_length(before) ? 0 : count;
    for (size_t at = 0; length == json_string_length(before) && at < length;
         at += OM_IMAGE_HASH_DIGITS) {
        different += memcmp(json_string_value(now) + at, json_string_value(before) + at,
                            OM_IMAGE_HASH_DIGITS) != 0;
    }
    *changed += different;
    return different <= om_max(count / IMAGES_PER_REPAIR, 1)
               ? OM_OK
               : REFUSE("%d of the %d %s images that were checked have changed; change them back",
                        different, count, key);
}

om_status om_inputs_compare(const json_t *now, json_t *before, int *changed) {
    const char *key = NULL;
    json_t *stored = NULL;
    json_object_foreach(before, key, stored) {
        const json_t *current = json_object_get(now, key);
        if (!json_is_object(current) || !json_is_object(stored)) {
            OM_TRY(compare(key, "", current, stored));
        }
        const char *part = NULL;
        json_t *value = NULL;
        json_object_foreach(stored, part, value) {
            const json_t *ours = json_object_get(current, part);
            OM_TRY(strcmp(part, OM_IMAGE_HASHES_KEY) == 0
                       ? compare_images(key, ours, value, changed)
                       : compare(key, part, ours, value));
        }
    }
    return OM_OK;
}
