/* Tensors whose bytes are in other files. */
#ifndef OM_FORMATS_ONNX_EXTERNAL_H
#define OM_FORMATS_ONNX_EXTERNAL_H

#include "formats/onnx/document.h"

/* Makes each such tensor an ordinary one. They lie in the folder of the model's file, and a NULL
 * model refuses them. */
om_status om_onnx_read_external_data(om_onnx_document *document, const char *model);

#endif
