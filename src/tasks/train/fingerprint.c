#include "tasks/train/fingerprint.h"

#include "core/arithmetic.h"
#include "core/random.h"
#include "formats/json_writer.h"
#include "formats/recipe_writer.h"
#include "tasks/train/settings.h"

#include <inttypes.h>

/* Reading all of a large data set would cost as much as an epoch. */
enum { MOST_SAMPLES_READ = 512 };

/* So many images may differ, or one, since a user who meets a bad one will mend it. */
enum { IMAGES_PER_REPAIR = 20, HASH_DIGITS = 4 };

#define IMAGES_KEY "image_hashes"

uint64_t om_weights_fingerprint(const om_module *net) {
    uint64_t hash = 0;
    for (int i = 0; i < net->parameter_count; i++) {
        const om_tensor *tensor = net->parameters[i]->tensor;
        hash = om_hash_bytes(hash, tensor->data, om_tensor_bytes(tensor));
    }
    return hash;
}

/* A bad sample adds nothing here; training deals with it when it comes. */
static om_status hash_sample(const om_dataset *dataset, int64_t index, om_sample *sample,
                             uint64_t *hash) {
    om_status status = om_dataset_read(dataset, index, sample);
    const om_image *image = &sample->pixels;
    if (status == OM_OK && sample->bytes) {
        *hash = om_hash_bytes(*hash, sample->bytes, sample->length);
    } else if (status == OM_OK) {
        *hash =
            om_hash_bytes(*hash, image->pixels,
                          (size_t)image->height * (size_t)image->width * (size_t)image->channels);
    }
    return status == OM_ERROR_MEMORY ? status : OM_OK;
}

static json_t *hash_text(uint64_t hash) {
    return json_sprintf("%016" PRIx64, hash);
}

static om_status add_data(json_t *inputs, const char *key, om_dataset *dataset) {
    if (!dataset) {
        return om_json_set(inputs, key, json_null());
    }
    const om_dataset_labels *labels = NULL;
    OM_TRY(om_dataset_find_labels(dataset, &labels));
    int64_t count = om_dataset_describe(dataset)->samples;
    uint64_t label_hash = om_hash_bytes(0, labels->of_sample, (size_t)count * sizeof(int32_t));
    char hashes[MOST_SAMPLES_READ * HASH_DIGITS + 1] = "";
    char *end = hashes;
    om_sample sample = {0};
    om_status status = OM_OK;
    for (int64_t i = 0; status == OM_OK && i < count; i += om_ceil_div(count, MOST_SAMPLES_READ)) {
        uint64_t hash = 0;
        status = hash_sample(dataset, i, &sample, &hash);
        end += snprintf(end, HASH_DIGITS + 1, "%04x", (unsigned)(hash & 0xffff));
    }
    om_sample_free(&sample);
    OM_TRY(status);
    return om_json_set(inputs, key,
                       json_pack("{sI so ss}", "samples", (json_int_t)count, "labels_hash",
                                 hash_text(label_hash), IMAGES_KEY, hashes));
}

static json_t *describe_model(const om_model *model, uint64_t weights) {
    return json_pack("{ss so}", "architecture", model->classifier.facts.name, "weights_hash",
                     weights ? hash_text(weights) : json_null());
}

static json_t *list_frozen(const om_module *net) {
    json_t *names = json_array();
    for (int i = 0; net && i < net->parameter_count; i++) {
        const om_parameter *parameter = net->parameters[i];
        if (parameter->kind != OM_BUFFER && !parameter->trainable) {
            om_json_append(&names, json_string(parameter->name));
        }
    }
    return names;
}

/* In timm's terms, which other programs' files have fixed. */
static om_status add_preprocessing(json_t *inputs, const om_model *model) {
    const om_recipe recipe = {model->classifier.preprocessing, model->classifier.crop_fraction};
    OM_TRY(om_recipe_write_timm(&recipe, &model->classifier.facts, inputs));
    OM_TRY(om_json_set(inputs, "crop_rounding",
                       json_string(om_crop_rounding_names[recipe.steps.crop_rounding])));
    return om_json_set(inputs, "apply_exif", json_boolean(model->apply_exif));
}

om_status om_inputs_fingerprint(const om_model *model, uint64_t weights, om_dataset *training,
                                om_dataset *validation, json_t **inputs) {
    const om_classifier *classifier = &model->classifier;
    *inputs = json_pack("{so so so}", "model", describe_model(model, weights), "frozen",
                        list_frozen(classifier->net), "classes",
                        om_json_strings(classifier->classes, classifier->labels));
    OM_TRY(om_json_made(*inputs));
    OM_TRY(add_preprocessing(*inputs, model));
    OM_TRY(add_data(*inputs, "training", training));
    return add_data(*inputs, "validation", validation);
}

/* Of two lists, names the first item that differs. */
static om_status compare(const char *key, const char *part, const json_t *now,
                         const json_t *before) {
    if (json_equal(now, before)) {
        return OM_OK;
    }
    om_brief what;
    (void)snprintf(what.text, sizeof what.text, "%s%s%s", key, *part ? "." : "", part);
    if (json_is_array(now) && json_is_array(before)) {
        size_t i = 0;
        while (json_equal(json_array_get(now, i), json_array_get(before, i))) {
            i++;
        }
        now = json_array_get(now, i);
        before = json_array_get(before, i);
        size_t used = strlen(what.text);
        (void)snprintf(what.text + used, sizeof what.text - used, "[%zu]", i);
    }
    return om_refuse_change(what.text, om_json_brief(now).text, om_json_brief(before).text);
}

static om_status compare_images(const char *key, const json_t *now, const json_t *before,
                                int *changed) {
    size_t length = json_string_length(now);
    int count = (int)(length / HASH_DIGITS);
    int different = length == json_string_length(before) ? 0 : count;
    for (size_t at = 0; length == json_string_length(before) && at < length; at += HASH_DIGITS) {
        different +=
            memcmp(json_string_value(now) + at, json_string_value(before) + at, HASH_DIGITS) != 0;
    }
    *changed += different;
    return different <= om_max(count / IMAGES_PER_REPAIR, 1)
               ? OM_OK
               : OM_FAIL(OM_ERROR_ARGUMENT,
                         "cannot resume, since %d of the %d %s images that were checked have "
                         "changed; change them back, or start again (--overwrite)",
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
            OM_TRY(strcmp(part, IMAGES_KEY) == 0 ? compare_images(key, ours, value, changed)
                                                 : compare(key, part, ours, value));
        }
    }
    return OM_OK;
}
