#include "formats/importers.h"

#include "core/arithmetic.h"
#include "core/text.h"
#include "formats/foreign.h"

#include <string.h>

#ifdef OMMAT_ONNX
#include "formats/keras/keras.h"
#include "formats/onnx/document.h"
#define IF_BUILT(read) read
#else
#define IF_BUILT(read) NULL
#endif

/* A zip archive lists its members at its end. */
static bool lists_member(const om_mapping *file, const char *name) {
    size_t tail = (size_t)om_min((int64_t)file->size, 1 << 20);
    return memmem(file->bytes + file->size - tail, tail, name, strlen(name)) != NULL;
}

static bool seems_keras(const om_mapping *file) {
    return om_seems_hdf5(file) || (om_seems_zip(file) && lists_member(file, "config.json") &&
                                   lists_member(file, "model.weights."));
}

static const om_importer importers[] = {
    {"Keras model", seems_keras, OM_WORDS(".keras", ".h5", ".hdf5"), IF_BUILT(om_keras_read)},
    {"ONNX model", om_seems_onnx, OM_WORDS(".onnx"), IF_BUILT(om_onnx_read)},
};

const om_importer *om_importer_by_suffix(const char *path) {
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < OM_COUNT(importers); i++) {
        if (om_is_one_of(dot, importers[i].suffixes)) {
            return &importers[i];
        }
    }
    return NULL;
}

const om_importer *om_importer_of(const om_mapping *file, const char *path) {
    /* A safetensors header's length has these zeros, and a brace follows. */
    if (file->size > 8 && memcmp(file->bytes + 4, "\0\0\0\0{", 5) == 0) {
        return NULL;
    }
    for (size_t i = 0; i < OM_COUNT(importers); i++) {
        if (importers[i].recognizes(file)) {
            return &importers[i];
        }
    }
    return om_importer_by_suffix(path);
}
