/* Keras's model files, translated into ONNX documents. Nothing in a file is ever run. */
#ifndef OM_FORMATS_KERAS_KERAS_H
#define OM_FORMATS_KERAS_KERAS_H

#include "formats/onnx/document.h"

/* Fills an empty document, which the caller frees, even on failure. One message lists all the
 * layers that are not supported. Messages give the cause, but not the path. */
om_status om_keras_read(const char *path, om_onnx_document *document);

/* The same for a file's contents. */
om_status om_keras_parse(const uint8_t *bytes, size_t size, om_onnx_document *document);

#endif
