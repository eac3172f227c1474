#include "formats/keras/keras.h"

#include "core/error.h"
#include "core/mapping.h"
#include "formats/foreign.h"

/* The file may have been taken for a model by its name alone. */
static om_status check_kind(const om_mapping *file) {
    const char *kind = om_foreign_describe(file);
    return kind && !om_seems_zip(file) && !om_seems_hdf5(file)
               ? OM_FAIL(OM_ERROR_FORMAT, "not a Keras model, but %s", kind)
               : OM_OK;
}

om_status om_keras_read(const char *path, om_onnx_document *document) {
    om_mapping *file = NULL;
    OM_TRY(om_mapping_open(path, &file));
    om_status status = check_kind(file);
    status = status == OM_OK ? om_keras_parse(file->bytes, file->size, document) : status;
    om_mapping_release(file);
    return status;
}
