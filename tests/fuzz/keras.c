/* An input is JSON: a model's "config", the "version" of Keras, and for a .h5 file the "attributes"
 * of its groups. A stand-in for HDF5 has every small array that is asked for. */
#include "core/error.h"
#include "core/memory.h"
#include "formats/keras/translate.h"
#include "fuzz/harness.h"
#include "fuzz/network.h"

#include <string.h>

typedef struct stand_in {
    om_keras_store store;
    const json_t *attributes;
} stand_in;

static bool has(om_keras_store *store, const char *path) {
    (void)store;
    return !strstr(path, "/vars/") && strlen(path) % 2;
}

static om_status read_strings(om_keras_store *store, const char *path, const char *attribute,
                              json_t *strings) {
    const json_t *group = json_object_get(((stand_in *)store)->attributes, path);
    json_array_extend(strings, json_object_get(group, attribute));
    return OM_OK;
}

static om_status read_floats(om_keras_store *store, const char *path, const om_shape *shape,
                             float **values) {
    enum { MOST_ELEMENTS = 2048 };
    (void)store;
    if (om_shape_count(shape) > MOST_ELEMENTS) {
        return OM_FAIL(OM_ERROR_FORMAT, "%s is missing", path);
    }
    *values = om_alloc((size_t)om_shape_count(shape), sizeof(float));
    return *values ? OM_OK : OM_ERROR_MEMORY;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    json_t *root = json_loadb((const char *)data, size, 0, NULL);
    stand_in store = {{has, read_strings, read_floats}, json_object_get(root, "attributes")};
    om_keras_source source = {json_object_get(root, "config"), &store.store,
                              (int)(json_integer_value(json_object_get(root, "version")) % 400),
                              .is_legacy = store.attributes != NULL};
    om_onnx_document document = {0};
    if (source.config && succeeds(om_keras_translate(&source, &document))) {
        try_network(&document);
    }
    om_onnx_document_free(&document);
    json_decref(root);
    return 0;
}
