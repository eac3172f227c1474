/* What the built-in models need of the layers, beyond the public API. */
#ifndef OM_NN_LAYERS_H
#define OM_NN_LAYERS_H

#include <ommat/layers.h>

/* A convolution with no parameters yet: the caller adds "weight", and then "bias" if it likes. */
om_module *om_bare_conv2d(om_module *parent, const char *name, const om_conv2d_options *options);

#endif
