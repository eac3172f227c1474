/* Stands in for the translator where OMMAT_KERAS is off. */
#include "formats/keras/keras.h"

#include "core/error.h"

om_status om_keras_parse(const uint8_t *bytes, size_t size, om_onnx_document *document) {
    (void)bytes, (void)size, (void)document;
    return OM_FAIL(OM_ERROR_UNSUPPORTED,
                   "a Keras model, which this build cannot read (OMMAT_KERAS is off)");
}
