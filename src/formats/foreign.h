/* Files that people mistake for safetensors. */
#ifndef OM_FORMATS_FOREIGN_H
#define OM_FORMATS_FOREIGN_H

#include "core/mapping.h"

/* What file seems to be, and what to do about it; NULL if its start is of no known kind. */
const char *om_foreign_describe(const om_mapping *file);

bool om_seems_zip(const om_mapping *file);
bool om_seems_hdf5(const om_mapping *file);
bool om_seems_onnx(const om_mapping *file);

#endif
