/* A Keras model's config and weights as an ONNX document. */
#ifndef OM_FORMATS_KERAS_TRANSLATE_H
#define OM_FORMATS_KERAS_TRANSLATE_H

#include "formats/keras/store.h"
#include "formats/onnx/document.h"

#define OM_KERAS_VERSION(major, minor) (100 * (major) + (minor))

typedef struct om_keras_source {
    json_t *config;
    om_keras_store *store;
    int version;    /* Of the Keras that saved it. */
    bool is_legacy; /* Weights are listed by name, as in a .h5 file. */
} om_keras_source;

om_status om_keras_translate(const om_keras_source *source, om_onnx_document *document);

#endif
