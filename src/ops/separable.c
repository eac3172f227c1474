#include "ops/separable.h"

static double flops(const om_node *node) {
    const om_separable_attrs *attrs = node->attrs;
    double total = 0;
    for (om_stage stage = 0; stage < OM_STAGES; stage++) {
        if (om_has_stage(node, stage)) {
            const om_shape *filter = &node->in[om_stage_input(stage, OM_STAGE_FILTER)]->shape;
            total += (double)om_shape_count(filter) *
                     (double)(attrs->stages[stage].height * attrs->stages[stage].width);
        }
    }
    return 2 * total * (double)node->out->shape.dims[OM_N];
}

const om_op om_op_separable = {
    .name = "separable",
    .required_inputs = 1,
    .attrs_size = sizeof(om_separable_attrs),
    .flops = flops,
};

bool om_separable_has_stem(const om_node *node) {
    const om_window *window = &((const om_separable_attrs *)node->attrs)->stages[OM_EXPAND].window;
    return om_has_stage(node, OM_EXPAND) && !om_window_is_identity(window);
}
