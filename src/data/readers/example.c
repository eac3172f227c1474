#include "data/readers/example.h"

#include "core/error.h"
#include "core/names.h"
#include "core/text.h"
#include "data/codec.h"
#include "data/readers/handle.h"
#include "data/readers/message.h"

#include <example.pb-c.h>
#include <stdio.h>
#include <string.h>

static const char *const *const image_keys =
    OM_WORDS(OM_IMAGE_KEY, "image", "image_raw", "img_raw", "img");
static const char *const *const label_keys =
    OM_WORDS(OM_LABEL_KEY, "label", "image/label", "labels", "class", "target");

static const om_feature *features(const om_contents *contents, size_t *count) {
    *count = contents->features.length / sizeof(om_feature);
    return (const om_feature *)contents->features.bytes;
}

/* The first of keys that it has. Of a key that comes twice, the last counts. */
static const om_feature *find(const om_contents *contents, const char *const *keys) {
    size_t count = 0;
    const om_feature *all = features(contents, &count);
    for (; *keys; keys++) {
        for (size_t i = count; i-- > 0;) {
            if (strcmp(all[i].key, *keys) == 0) {
                return &all[i];
            }
        }
    }
    return NULL;
}

static om_byte_string only_string(const om_feature *feature) {
    bool one = feature && feature->kind == OM_FEATURE_BYTES && feature->count == 1;
    return one ? *(const om_byte_string *)feature->values : (om_byte_string){0};
}

static int64_t only_integer(const om_feature *feature) {
    bool one = feature && feature->kind == OM_FEATURE_INT64 && feature->count == 1;
    return one ? *(const int64_t *)feature->values : 0;
}

static const om_feature *find_label(const om_source *source, const om_contents *contents) {
    const char *key = source->dataset->options.label_key;
    return find(contents, key ? OM_WORDS(key) : label_keys);
}

/* A feature's strings are left NULL, since their list may yet move. */
static om_status add_feature(const Om__FeatureEntry *entry, om_contents *contents) {
    om_feature made = {.key = entry->key ? entry->key : ""};
    const Om__FeatureValue *value = entry->value;
    int kind = value ? (int)value->kind_case : 0;
    if (kind == OM__FEATURE_VALUE__KIND_STRINGS) {
        made = (om_feature){made.key, OM_FEATURE_BYTES, value->strings->n_values, NULL};
        for (size_t i = 0; i < made.count; i++) {
            om_byte_string each = {value->strings->values[i].data, value->strings->values[i].len};
            OM_TRY(om_bytes_append(&contents->feature_strings, &each, sizeof each));
        }
    } else if (kind == OM__FEATURE_VALUE__KIND_FLOATS) {
        made = (om_feature){made.key, OM_FEATURE_FLOAT, value->floats->n_values,
                            value->floats->values};
    } else if (kind == OM__FEATURE_VALUE__KIND_INTEGERS) {
        made = (om_feature){made.key, OM_FEATURE_INT64, value->integers->n_values,
                            value->integers->values};
    }
    return om_bytes_append(&contents->features, &made, sizeof made);
}

static om_status list_features(om_contents *contents) {
    const Om__FeatureMap *map = ((const Om__Example *)contents->message)->features;
    size_t count = map ? map->n_entries : 0;
    for (size_t i = 0; i < count; i++) {
        OM_TRY(add_feature(map->entries[i], contents));
    }
    om_feature *all = (om_feature *)contents->features.bytes;
    const om_byte_string *strings = (const om_byte_string *)contents->feature_strings.bytes;
    for (size_t i = 0; i < count; i++) {
        if (all[i].kind == OM_FEATURE_BYTES && all[i].count > 0) {
            all[i].values = strings;
            strings += all[i].count;
        }
    }
    return OM_OK;
}

static om_status read_labels(const om_feature *label, om_contents *contents) {
    if (label->kind == OM_FEATURE_FLOAT) {
        return om_contents_set_numbers(contents, label->values, label->count);
    }
    if (label->kind == OM_FEATURE_INT64 && label->count == 1) {
        return om_contents_set_label(contents, only_integer(label));
    }
    for (size_t i = 0; label->kind == OM_FEATURE_INT64 && i < label->count; i++) {
        float number = (float)((const int64_t *)label->values)[i];
        OM_TRY(om_bytes_append(&contents->numbers, &number, sizeof number));
    }
    return OM_OK;
}

om_status om_example_read(const om_source *source, om_contents *contents) {
    om_status status = om_unpack_message(&om__example__descriptor, "tf.Example", contents);
    if (status != OM_OK) {
        /* Its checksum held, so it is some other kind of record, whose bytes may be wanted. */
        return status == OM_ERROR_FORMAT ? OM_OK : status;
    }
    OM_TRY(list_features(contents));
    const om_feature *label = find_label(source, contents);
    if (label && label->kind != OM_FEATURE_BYTES && strcmp(label->key, OM_LABEL_KEY) == 0) {
        om_byte_string synset = only_string(find(contents, OM_WORDS(OM_WORDNET_KEY)));
        contents->imagenet_layout = true;
        contents->class_name = only_string(find(contents, OM_WORDS(OM_CLASS_NAME_KEY)));
        bool is_id = om_is_wordnet_id((const char *)synset.bytes, synset.length);
        contents->wordnet_id = is_id ? synset : (om_byte_string){0};
    }
    return label ? read_labels(label, contents) : OM_OK;
}

om_byte_string om_example_named_label(const om_source *source, const om_contents *contents) {
    om_byte_string name = only_string(find_label(source, contents));
    /* Some store an array's raw bytes, which is no name. */
    return name.length && !memchr(name.bytes, '\0', name.length) ? name : (om_byte_string){0};
}

static om_status lacks(const om_contents *contents, const char *what, const char *key) {
    if (!contents->message) {
        return OM_FAIL(OM_ERROR_FORMAT, "the record is not a tf.Example");
    }
    char list[OM_MESSAGE_BYTES / 2] = "";
    size_t count = 0;
    const om_feature *all = features(contents, &count);
    for (size_t i = 0, used = 0; i < count && used < sizeof list; i++) {
        used +=
            (size_t)snprintf(list + used, sizeof list - used, "%s%s", i ? ", " : "", all[i].key);
    }
    if (key) {
        return OM_FAIL(OM_ERROR_FORMAT, "no %s under the key \"%s\"; the features are: %s", what,
                       key, count ? list : "none");
    }
    return OM_FAIL(OM_ERROR_FORMAT, "no %s under a usual key: give the %s key, one of: %s", what,
                   what, count ? list : "none");
}

om_status om_example_check_keys(const om_source *source, const om_contents *contents) {
    const om_dataset_options *options = &source->dataset->options;
    if (options->image_key && !find(contents, OM_WORDS(options->image_key))) {
        return lacks(contents, "image", options->image_key);
    }
    if (options->label_key && !find_label(source, contents)) {
        return lacks(contents, "label", options->label_key);
    }
    return OM_OK;
}

void om_example_explain_no_label(const om_source *source, const om_contents *contents) {
    const om_feature *label = find_label(source, contents);
    (void)lacks(contents, "label", label ? label->key : source->dataset->options.label_key);
}

static bool is_image_file(om_byte_string text) {
    om_codec *codec = NULL;
    return om_find_codec(text.bytes, text.length, &codec) == OM_OK;
}

static om_byte_string only_image_file(const om_contents *contents) {
    om_byte_string found = {0};
    size_t count = 0;
    const om_feature *all = features(contents, &count);
    for (size_t i = 0; i < count; i++) {
        if (is_image_file(only_string(&all[i]))) {
            if (found.length) {
                return (om_byte_string){0};
            }
            found = only_string(&all[i]);
        }
    }
    return found;
}

om_status om_example_find_image(const om_source *source, const om_contents *contents,
                                om_sample *sample) {
    const char *key = source->dataset->options.image_key;
    om_byte_string image = only_string(find(contents, key ? OM_WORDS(key) : image_keys));
    image = image.length || key ? image : only_image_file(contents);
    if (!image.length) {
        return lacks(contents, "image", key);
    }
    /* Raw pixels are known by their count. A damaged file with that many bytes would pass for
     * them, so a key that says "encoded" rules them out. */
    int64_t height = only_integer(find(contents, OM_WORDS(OM_HEIGHT_KEY, "height")));
    int64_t width = only_integer(find(contents, OM_WORDS(OM_WIDTH_KEY, "width")));
    bool sized = om_check_image_size(height, width) == OM_OK;
    size_t area = sized ? (size_t)(height * width) : 0;
    bool raw = (image.length == area || image.length == 3 * area) && !is_image_file(image) &&
               (key ? strcmp(key, OM_IMAGE_KEY) != 0 : !find(contents, OM_WORDS(OM_IMAGE_KEY)));
    if (raw) {
        OM_TRY(om_sample_make_pixels(sample, height, width, image.length == area ? 1 : 3));
        memcpy(sample->pixels.pixels, image.bytes, image.length);
    } else {
        sample->bytes = image.bytes;
        sample->length = image.length;
    }
    return OM_OK;
}
