#include "formats/labels.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/names.h"
#include "core/text.h"
#include "formats/config.h"
#include "formats/imagenet.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static om_status copy_label(const char *text, char **label) {
    *label = om_string_copy(text);
    return *label ? OM_OK : OM_ERROR_MEMORY;
}

/* timm's names may be ids, which label_descriptions puts into words. */
static om_status read_label(const json_t *name, const json_t *descriptions, char **label) {
    if (json_is_integer(name)) {
        *label = om_string_format("%lld", json_integer_value(name));
        return *label ? OM_OK : OM_ERROR_MEMORY;
    }
    if (!json_is_string(name)) {
        return OM_FAIL(OM_ERROR_FORMAT, "a label is not a string");
    }
    const json_t *description = json_object_get(descriptions, json_string_value(name));
    return copy_label(json_string_value(json_is_string(description) ? description : name), label);
}

static om_status read_numbered(json_t *names, const json_t *descriptions, int32_t count,
                               char **labels) {
    const char *key = NULL;
    json_t *name = NULL;
    json_object_foreach(names, key, name) {
        char *end = NULL;
        long index = strtol(key, &end, 10);
        if (end == key || *end || index < 0 || index >= count) {
            return OM_FAIL(OM_ERROR_FORMAT,
                           "it names class \"%.40s\", but the weights have 0 to %d", key,
                           count - 1);
        }
        if (labels[index]) {
            return OM_FAIL(OM_ERROR_FORMAT, "it names class %ld twice", index);
        }
        OM_TRY(read_label(name, descriptions, &labels[index]));
    }
    return OM_OK;
}

static om_status read_names(json_t *names, const json_t *descriptions, bool allow_gaps,
                            int32_t count, char **labels) {
    if (!json_is_object(names) && !json_is_array(names)) {
        return OM_FAIL(OM_ERROR_FORMAT, "must be a list or an object");
    }
    size_t stated = json_is_array(names) ? json_array_size(names) : json_object_size(names);
    if (stated != (size_t)count && !(allow_gaps && json_is_object(names))) {
        return OM_FAIL(OM_ERROR_FORMAT, "%zu labels, but the weights have %d classes", stated,
                       count);
    }
    for (size_t i = 0; i < json_array_size(names); i++) {
        OM_TRY(read_label(json_array_get(names, i), descriptions, &labels[i]));
    }
    return read_numbered(names, descriptions, count, labels);
}

/* timm looks at the top level first, and then in pretrained_cfg. */
static json_t *find_setting(const json_t *config, const char *key) {
    json_t *setting = om_json_get(config, key);
    return setting ? setting : om_json_get(om_json_get(config, "pretrained_cfg"), key);
}

om_status om_labels_from_config(const json_t *config, int32_t count, char **labels) {
    bool timm = om_config_is_timm(config);
    const char *const *keys =
        timm ? OM_WORDS("label_names", "labels", "id2label") : OM_WORDS("id2label", "label_names");
    for (; *keys; keys++) {
        json_t *names = find_setting(config, *keys);
        if (names) {
            const json_t *descriptions = find_setting(config, "label_descriptions");
            return om_blame(read_names(names, descriptions, timm, count, labels), *keys);
        }
    }
    return OM_OK;
}

static om_status split_lines(char *text, int32_t count, char **labels) {
    int32_t found = 0;
    char *rest = NULL;
    for (char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
        const char *label = om_text_trim(line);
        if (*label && found++ < count) {
            OM_TRY(copy_label(label, &labels[found - 1]));
        }
    }
    if (found != count) {
        return OM_FAIL(OM_ERROR_FORMAT,
                       "%d label%s, but the model has %d classes: give one label a line, and "
                       "nothing else",
                       found, found == 1 ? "" : "s", count);
    }
    return OM_OK;
}

om_status om_labels_from_file(const char *path, int32_t count, char **labels) {
    char *text = NULL;
    OM_TRY(om_text_read(path, &text));
    om_status status = split_lines(text, count, labels);
    om_free(text);
    return status;
}

om_status om_labels_complete(int32_t count, char **labels) {
    bool imagenet = count == OM_IMAGENET_CLASSES;
    for (int32_t i = 0; i < count; i++) {
        imagenet = imagenet && !labels[i];
    }
    om_imagenet_class known = {0};
    for (int32_t i = 0; i < count; i++) {
        if (!labels[i]) {
            labels[i] = imagenet && om_imagenet_next(&known) ? om_string_copy(known.names)
                                                             : om_string_format("%d", i);
        }
        if (!labels[i]) {
            return OM_ERROR_MEMORY;
        }
    }
    return OM_OK;
}

/* Lists differ in how many synonyms they keep, so only the first must match. */
static bool names_class(const char *label, const om_imagenet_class *known) {
    return om_starts_with(label, known->wordnet_id) ||
           strncasecmp(label, known->names, strcspn(known->names, ",")) == 0;
}

static bool lists_wordnet_ids(const json_t *names, int32_t count) {
    bool all = json_array_size(names) == (size_t)count;
    for (size_t i = 0; all && i < (size_t)count; i++) {
        const json_t *name = json_array_get(names, i);
        all = json_string_length(name) == OM_WORDNET_ID_LENGTH &&
              om_name_has_wordnet_id(json_string_value(name));
    }
    return all;
}

om_status om_labels_wordnet_ids(const json_t *config, int32_t count, char *const *labels,
                                char ***ids) {
    *ids = NULL;
    const json_t *names = find_setting(config, "label_names");
    bool listed = lists_wordnet_ids(names, count);
    bool imagenet = count == OM_IMAGENET_CLASSES;
    om_imagenet_class known = {0};
    for (int32_t i = 0; imagenet && om_imagenet_next(&known); i++) {
        imagenet = names_class(labels[i], &known);
    }
    if (!imagenet && !listed) {
        return OM_OK;
    }
    *ids = om_alloc((size_t)count, sizeof **ids);
    om_status status = *ids ? OM_OK : OM_ERROR_MEMORY;
    known = (om_imagenet_class){0};
    for (int32_t i = 0; status == OM_OK && i < count; i++) {
        om_imagenet_next(&known);
        status = copy_label(listed ? json_string_value(json_array_get(names, (size_t)i))
                                   : known.wordnet_id,
                            &(*ids)[i]);
    }
    return status;
}

om_status om_labels_copy(int32_t count, char *const *labels, char ***copy) {
    *copy = om_alloc((size_t)count, sizeof **copy);
    om_status status = *copy ? OM_OK : OM_ERROR_MEMORY;
    for (int32_t i = 0; status == OM_OK && i < count; i++) {
        status = copy_label(labels[i], &(*copy)[i]);
    }
    return status;
}

void om_labels_free(int32_t count, char **labels) {
    for (int32_t i = 0; labels && i < count; i++) {
        om_free(labels[i]);
    }
    om_free(labels);
}
