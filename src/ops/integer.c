/* The pass that makes these gives them their shapes, after all differentiating is done. */
#include "ops/integer.h"

static double qconv_flops(const om_node *node) {
    const om_shape *w = &node->in[OM_QCONV_FILTER]->shape;
    return 2 * (double)om_shape_product(w, 1, w->rank) * (double)om_shape_count(&node->out->shape);
}

const om_op om_op_qconv = {
    .name = "qconv",
    .required_inputs = 4,
    .any_layout = OM_IN(OM_QCONV_INPUT) | OM_IN(OM_QCONV_RESIDUAL),
    .attrs_size = sizeof(om_qconv_attrs),
    .flops = qconv_flops,
};

const om_op om_op_qadd = {
    .name = "qadd",
    .required_inputs = 2,
    .any_layout = OM_IN(0) | OM_IN(1),
    .attrs_size = sizeof(om_qpair_attrs),
};

const om_op om_op_qmul = {
    .name = "qmul",
    .required_inputs = 2,
    .any_layout = OM_IN(0) | OM_IN(1),
    .attrs_size = sizeof(om_qpair_attrs),
};

const om_op om_op_qtable = {
    .name = "qtable",
    .required_inputs = 1,
    .any_layout = OM_IN(0),
    .attrs_size = sizeof(om_qtable_attrs),
};

const om_op om_op_qmax_pool = {
    .name = "qmax_pool",
    .required_inputs = 1,
    .any_layout = OM_IN(0),
    .attrs_size = sizeof(om_pool_attrs),
};

const om_op om_op_qavg_pool = {
    .name = "qavg_pool",
    .required_inputs = 2,
    .any_layout = OM_IN(OM_QPOOL_INPUT),
    .attrs_size = sizeof(om_qavg_pool_attrs),
};
