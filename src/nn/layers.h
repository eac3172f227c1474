/* What the built-in models need of the layers, beyond the public API. */
#ifndef OM_NN_LAYERS_H
#define OM_NN_LAYERS_H

#include <ommat/layers.h>

/* A convolution with no parameters yet: the caller adds "weight", and then "bias" if it likes. */
om_module *om_bare_conv2d(om_module *parent, const char *name, const om_conv2d_options *options);

/* Likewise. */
om_module *om_bare_dense(om_module *parent, const char *name);

/* The first's user is om_avg_pool2d's options. The second drops all axes after the channels. */
om_forward_fn om_average_pool_layer, om_flatten_layer;

#endif
