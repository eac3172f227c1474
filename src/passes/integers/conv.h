/* The pattern of a convolution, a dense layer or a product by a constant matrix. */
#ifndef OM_PASSES_INTEGERS_CONV_H
#define OM_PASSES_INTEGERS_CONV_H

#include "passes/integers/codes.h"

/* If outlet->value comes from such a layer on dequantized values, makes node, which gives the
 * outlet's result, a qconv. Fails if the layer's sums could overflow. */
om_status om_lower_conv(om_graph *graph, const om_outlet *outlet, om_node *node);

#endif
