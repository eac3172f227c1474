/* Preprocessing and class names inside an ONNX file. docs/models.md has the stored form. */
#ifndef OM_FORMATS_EXPORT_METADATA_H
#define OM_FORMATS_EXPORT_METADATA_H

#include "formats/classifier.h"
#include "formats/json.h"
#include "formats/onnx/document.h"

/* What messages call it. */
#define OM_ONNX_CONFIG_KEY "ommat_config"

/* States the names only if the classifier has classes. */
om_status om_onnx_write_config(const om_classifier *classifier, om_onnx_document *document);

/* A config as timm's, or NULL if the document has none. Messages give no path. */
om_status om_onnx_read_config(const om_onnx_document *document, json_t **config);

#endif
