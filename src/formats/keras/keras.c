#include "formats/keras/keras.h"

#include "core/arithmetic.h"
#include "core/error.h"

#include <string.h>

static bool starts_with(const om_mapping *file, const char *signature) {
    size_t length = strlen(signature);
    return file->size >= length && memcmp(file->bytes, signature, length) == 0;
}

/* A zip archive lists its members at its end. */
static bool lists_member(const om_mapping *file, const char *name) {
    size_t tail = (size_t)om_min((int64_t)file->size, 1 << 20);
    return memmem(file->bytes + file->size - tail, tail, name, strlen(name)) != NULL;
}

bool om_is_keras_file(const om_mapping *file) {
    return starts_with(file, "\x89HDF\r\n\x1a\n") ||
           (starts_with(file, "PK\x03\x04") && lists_member(file, "config.json") &&
            lists_member(file, "model.weights."));
}

om_status om_keras_read(const char *path, om_onnx_document *document) {
    om_mapping *file = NULL;
    OM_TRY(om_mapping_open(path, &file));
    om_status status = om_keras_parse(file->bytes, file->size, document);
    om_mapping_release(file);
    return status;
}
