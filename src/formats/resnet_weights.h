/* A ResNet from the tensors of a file. Messages give the cause, but not the path. */
#ifndef OM_FORMATS_RESNET_WEIGHTS_H
#define OM_FORMATS_RESNET_WEIGHTS_H

#include "formats/safetensors.h"
#include "nn/resnet.h"

enum { OM_MAX_CLASSES = 1 << 20 };

/* Reads depths and widths off the names and shapes. Strides leave no trace there, and are those of
 * v1.5. */
om_status om_resnet_infer_config(const om_safetensors *file, om_resnet_config *config);

/* Fails unless the file has exactly the tensors that config calls for. */
om_status om_resnet_from_file(const om_safetensors *file, const om_resnet_config *config,
                              om_module **net);

#endif
