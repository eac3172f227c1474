#include "tasks/fingerprint.h"

#include "core/arithmetic.h"
#include "core/random.h"
#include "formats/json_writer.h"
#include "formats/recipe_writer.h"

#include <inttypes.h>

/* Reading all of a large data set would cost as much as an epoch. */
enum { MOST_SAMPLES_READ = 512 };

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
    char hashes[MOST_SAMPLES_READ * OM_IMAGE_HASH_DIGITS + 1] = "";
    char *end = hashes;
    om_sample sample = {0};
    om_status status = OM_OK;
    for (int64_t i = 0; status == OM_OK && i < count; i += om_ceil_div(count, MOST_SAMPLES_READ)) {
        uint64_t hash = 0;
        status = hash_sample(dataset, i, &sample, &hash);
        end += snprintf(end, OM_IMAGE_HASH_DIGITS + 1, "%04x", (unsigned)(hash & 0xffff));
    }
    om_sample_free(&sample);
    OM_TRY(status);
    return om_json_set(inputs, key,
                       json_pack("{sI so ss}", "samples", (json_int_t)count, "labels_hash",
                                 hash_text(label_hash), OM_IMAGE_HASHES_KEY, hashes));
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
