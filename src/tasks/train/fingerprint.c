#include "tasks/train/fingerprint.h"

#include "core/arithmetic.h"
#include "core/random.h"
#include "formats/json_writer.h"
#include "tasks/train/settings.h"

#include <inttypes.h>

/* Reading all of a large data set would cost as much as an epoch. */
enum { MOST_SAMPLES_READ = 512 };

/* Against accidents, not against forgers. */
static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t length) {
    const uint8_t *rest = bytes;
    uint64_t sum = length;
    for (uint64_t index = 0; length > 0; index++) {
        uint64_t word = 0;
        size_t taken = length < sizeof word ? length : sizeof word;
        if (taken == sizeof word) {
            memcpy(&word, rest, sizeof word); /* One load, where the other is a call. */
        } else {
            memcpy(&word, rest, taken);
        }
        sum += om_random_bits(word, index);
        rest += taken;
        length -= taken;
    }
    return om_random_bits(hash, sum);
}

uint64_t om_weights_fingerprint(const om_module *net) {
    uint64_t hash = 0;
    for (int i = 0; i < net->parameter_count; i++) {
        const om_tensor *tensor = net->parameters[i]->tensor;
        hash = hash_bytes(hash, tensor->data, om_tensor_bytes(tensor));
    }
    return hash;
}

/* A bad sample adds nothing here; training deals with it when it comes. */
static om_status hash_sample(const om_dataset *dataset, int64_t index, om_sample *sample,
                             uint64_t *hash) {
    om_status status = om_dataset_read(dataset, index, sample);
    const om_image *image = &sample->pixels;
    if (status == OM_OK && sample->bytes) {
        *hash = hash_bytes(*hash, sample->bytes, sample->length);
    } else if (status == OM_OK) {
        *hash = hash_bytes(*hash, image->pixels,
                           (size_t)image->height * (size_t)image->width * (size_t)image->channels);
    }
    return status == OM_ERROR_MEMORY ? status : OM_OK;
}

static om_status add_data(json_t *inputs, const char *key, om_dataset *dataset) {
    if (!dataset) {
        return om_json_set(inputs, key, json_string("none"));
    }
    const om_dataset_labels *labels = NULL;
    OM_TRY(om_dataset_find_labels(dataset, &labels));
    int64_t count = om_dataset_describe(dataset)->samples;
    uint64_t label_hash = hash_bytes(0, labels->of_sample, (size_t)count * sizeof(int32_t));
    uint64_t image_hash = 0;
    om_sample sample = {0};
    om_status status = OM_OK;
    for (int64_t i = 0; status == OM_OK && i < count; i += om_ceil_div(count, MOST_SAMPLES_READ)) {
        status = hash_sample(dataset, i, &sample, &image_hash);
    }
    om_sample_free(&sample);
    OM_TRY(status);
    return om_json_set(inputs, key,
                       json_sprintf("%" PRId64 " samples (labels %08x, images %08x)", count,
                                    (uint32_t)label_hash, (uint32_t)image_hash));
}

static json_t *describe_model(const om_model *model) {
    const char *name = model->classifier.architecture;
    return model->first_weights
               ? json_sprintf("%s (weights %08x)", name, (uint32_t)model->first_weights)
               : json_sprintf("%s (random weights)", name);
}

static json_t *describe_classes(const om_classifier *model) {
    uint64_t hash = 0;
    for (int32_t i = 0; i < model->classes; i++) {
        hash = hash_bytes(hash, model->labels[i], strlen(model->labels[i]));
    }
    return json_sprintf("%d classes (names %08x)", model->classes, (uint32_t)hash);
}

static json_t *describe_preprocessing(const om_model *model) {
    const om_preprocessing *steps = &model->classifier.preprocessing;
    const int32_t resizing[] = {steps->resize_height, steps->resize_width,
                                (int32_t)steps->resize_mode, (int32_t)steps->filter,
                                (int32_t)steps->crop_rounding};
    uint64_t scaling = hash_bytes(0, &steps->rescale, sizeof steps->rescale);
    scaling = hash_bytes(scaling, steps->mean, (size_t)steps->channels * sizeof(float));
    scaling = hash_bytes(scaling, steps->std, (size_t)steps->channels * sizeof(float));
    return json_sprintf("%dx%d (resizing %08x, mean and std %08x, EXIF %s)", steps->height,
                        steps->width, (uint32_t)hash_bytes(0, resizing, sizeof resizing),
                        (uint32_t)scaling, model->apply_exif ? "applied" : "ignored");
}

static json_t *describe_frozen(const om_module *net) {
    int count = 0;
    uint64_t hash = 0;
    for (int i = 0; i < net->parameter_count; i++) {
        const om_parameter *parameter = net->parameters[i];
        if (parameter->kind != OM_BUFFER && !parameter->trainable) {
            hash = hash_bytes(hash, parameter->name, strlen(parameter->name));
            count++;
        }
    }
    return count ? json_sprintf("%d tensors (names %08x)", count, (uint32_t)hash)
                 : json_string("none");
}

om_status om_inputs_fingerprint(const om_model *model, om_dataset *training, om_dataset *validation,
                                json_t **inputs) {
    const om_classifier *classifier = &model->classifier;
    *inputs =
        json_pack("{so so so so}", "model", describe_model(model), "preprocessing",
                  describe_preprocessing(model), "frozen part", describe_frozen(classifier->net),
                  "set of classes", describe_classes(classifier));
    OM_TRY(om_json_made(*inputs));
    OM_TRY(add_data(*inputs, "training set", training));
    return add_data(*inputs, "validation set", validation);
}

om_status om_inputs_compare(json_t *now, const json_t *before) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(now, key, value) {
        const char *stored = json_string_value(json_object_get(before, key));
        if (!stored) {
            return OM_FAIL(OM_ERROR_FORMAT, "its record of the %s is missing", key);
        }
        if (strcmp(stored, json_string_value(value)) != 0) {
            return om_refuse_change(key, json_string_value(value), stored);
        }
    }
    return OM_OK;
}
