/* A ResNet whose random weights and statistics keep activations in a steady range, as training
 * would. The initializers leave every batch norm an identity, which would test little. */
#ifndef OM_TESTS_NN_STEADY_RESNET_H
#define OM_TESTS_NN_STEADY_RESNET_H

#include "nn/initialize.h"
#include "nn/resnet.h"

#include <math.h>

static inline om_status supply_steady(const char *name, const om_shape *shape, om_tensor **tensor,
                                      void *user) {
    (void)user;
    om_parameter_options spread = {.bound = 0.1};
    if (shape->rank > 1) {
        spread.bound = sqrt(3 / (double)om_shape_product(shape, 1, shape->rank));
    } else if (strstr(name, ".weight") || strstr(name, ".running_var")) {
        spread.mean = 1;
    }
    OM_TRY(om_tensor_new(shape, OM_NCHW, tensor));
    om_initialize(*tensor, om_key_for_name(1, name), &spread);
    return OM_OK;
}

static inline om_status steady_resnet(const om_resnet_config *config, om_module **net) {
    return om_resnet_create(config, &(om_parameter_source){.supply = supply_steady}, net);
}

#endif
