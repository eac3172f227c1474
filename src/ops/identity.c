#include "ops/identity.h"

const om_op om_op_identity = {
    .name = "identity",
    .required_inputs = 1,
    .infer = om_first_input_shape,
    .infer_dtype = om_first_input_dtype,
    .flat_inputs = OM_IN(0),
};
