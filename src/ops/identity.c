#include "ops/identity.h"

static om_status infer(const om_node *node, om_shape *shape) {
    *shape = node->in[0]->shape;
    return OM_OK;
}

static om_status infer_dtype(const om_node *node, om_dtype *dtype) {
    *dtype = node->in[0]->dtype;
    return OM_OK;
}

const om_op om_op_identity = {
    .name = "identity",
    .required_inputs = 1,
    .infer = infer,
    .infer_dtype = infer_dtype,
    .flat_inputs = OM_IN(0),
};
