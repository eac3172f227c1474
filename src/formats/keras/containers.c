/* The two kinds of file: a zip archive of JSON and HDF5, and the older HDF5 file alone. */
#include "formats/keras/keras.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"
#include "formats/json.h"
#include "formats/keras/archive.h"
#include "formats/keras/hdf5.h"
#include "formats/keras/translate.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Weights hardly compress, so more than this is a bomb. */
enum { MOST_EXPANSION = 32, SPARE_BYTES = 64 << 20 };

static om_status parse_json(const char *name, const void *text, size_t size, json_t **root) {
    if (size > OM_MAX_TEXT_BYTES) {
        return OM_FAIL(OM_ERROR_LIMIT, "%s is larger than %d MiB", name, OM_MAX_TEXT_BYTES >> 20);
    }
    json_error_t error;
    OM_TRY(om_json_parse(text, size, 0, root, &error));
    return *root ? OM_OK : OM_FAIL(OM_ERROR_FORMAT, "%s is not valid JSON: %s", name, error.text);
}

static om_status parse_version(const json_t *text, int *version) {
    if (!json_is_string(text)) {
        return OM_FAIL(OM_ERROR_FORMAT, "it has no keras_version");
    }
    char *rest = NULL;
    long major = strtol(json_string_value(text), &rest, 10);
    if ((major != 2 && major != 3) || *rest != '.') {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "saved by Keras %.20s; only 2 and 3 are supported",
                       json_string_value(text));
    }
    *version = OM_KERAS_VERSION((int)major, (int)om_max(0, om_min(strtol(rest + 1, NULL, 10), 99)));
    return OM_OK;
}

static om_status open_archive(om_zip_member *members, json_t **metadata, om_keras_source *source) {
    OM_TRY(parse_json(members[0].name, members[0].bytes, members[0].size, &source->config));
    OM_TRY(parse_json(members[1].name, members[1].bytes, members[1].size, metadata));
    OM_TRY(parse_version(json_object_get(*metadata, "keras_version"), &source->version));
    return om_blame(om_hdf5_open(members[2].bytes, members[2].size, &source->store),
                    members[2].name);
}

static om_status open_legacy(const uint8_t *bytes, size_t size, json_t *strings,
                             om_keras_source *source) {
    OM_TRY(om_hdf5_open(bytes, size, &source->store));
    OM_TRY(source->store->read_strings(source->store, "/", "model_config", strings));
    const json_t *text = json_array_get(strings, 0);
    if (!text) {
        return OM_FAIL(OM_ERROR_FORMAT, "an HDF5 file with no Keras model in it; save one with "
                                        "model.save, as save_weights leaves the layers out");
    }
    OM_TRY(parse_json("model_config", json_string_value(text), json_string_length(text),
                      &source->config));
    json_array_clear(strings);
    OM_TRY(source->store->read_strings(source->store, "/", "backend", strings));
    const char *backend = json_string_value(json_array_get(strings, 0));
    if (backend && strcmp(backend, "theano") == 0) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED,
                       "not supported: a model of Theano, which flips its kernels");
    }
    json_array_clear(strings);
    OM_TRY(source->store->read_strings(source->store, "/", "keras_version", strings));
    OM_TRY(source->store->read_strings(source->store, "model_weights", "keras_version", strings));
    return parse_version(json_array_get(strings, 0), &source->version);
}

om_status om_keras_parse(const uint8_t *bytes, size_t size, om_onnx_document *document) {
    om_keras_source source = {.is_legacy = size < 2 || memcmp(bytes, "PK", 2) != 0};
    om_zip_member members[] = {
        {.name = "config.json", .most_bytes = OM_MAX_TEXT_BYTES},
        {.name = "metadata.json", .most_bytes = OM_MAX_TEXT_BYTES},
        {.name = "model.weights.h5", .most_bytes = size * MOST_EXPANSION + SPARE_BYTES}};
    errno = 0;
    json_t *metadata = source.is_legacy ? json_array() : NULL;
    om_status status = source.is_legacy ? open_legacy(bytes, size, metadata, &source)
                                        : om_zip_extract(bytes, size, OM_COUNT(members), members);
    if (status == OM_OK && !source.is_legacy) {
        status = open_archive(members, &metadata, &source);
    }
    if (status == OM_OK) {
        status = om_keras_translate(&source, document);
    }
    status = om_unless_out_of_memory(status);
    om_hdf5_close(source.store);
    json_decref(source.config);
    json_decref(metadata);
    for (size_t i = 0; i < OM_COUNT(members); i++) {
        om_free(members[i].bytes);
    }
    return status;
}
