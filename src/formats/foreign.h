/* Files that people mistake for safetensors. */
#ifndef OM_FORMATS_FOREIGN_H
#define OM_FORMATS_FOREIGN_H

#include "core/mapping.h"

/* What file seems to be, and what to do about it; NULL if its start is of no known kind. */
const char *om_foreign_describe(const om_mapping *file);

/* Whether it is meant to be an ONNX or a Keras model: by its start, or else by its name. */
bool om_foreign_is_graph(const om_mapping *file, const char *path);

#endif
