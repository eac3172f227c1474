/* What the tensors of a file say about a ResNet. */
#ifndef OM_FORMATS_RESNET_WEIGHTS_H
#define OM_FORMATS_RESNET_WEIGHTS_H

#include "formats/weights.h"

/* Reads depths and widths off the names and shapes. Strides leave no trace there, and are those of
 * v1.5. */
om_status om_resnet_infer_config(const om_weights *source, om_resnet_config *config);

#endif
