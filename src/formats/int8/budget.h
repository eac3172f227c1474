/* What a list of layers may ask for. A few bytes of settings could otherwise ask for any amount. */
#ifndef OM_FORMATS_INT8_BUDGET_H
#define OM_FORMATS_INT8_BUDGET_H

#include "formats/int8/qnet.h"

/* Checks every layer's shapes and cost for one image, [1, C, H, W], and gives the result's shape.
 * It computes nothing. */
om_status om_qnet_check_budget(const om_qnet *net, const om_shape *image, om_shape *result);

#endif
