#include "runtime/custom_step.h"

#include "core/error.h"
#include "ops/custom.h"

#include <stdio.h>

static om_tensor *wrap(const om_value *value, const float *data, om_tensor *tensor) {
    *tensor = (om_tensor){.shape = value->shape, .dtype = value->dtype, .data = (void *)data};
    return tensor;
}

static void run(const om_step *step, const om_operands *operands) {
    const om_node *node = step->node;
    om_tensor tensors[OM_MAX_OP_INPUTS + 1];
    om_tensor *inputs[OM_MAX_OP_INPUTS] = {0};
    for (int i = 0; i < OM_MAX_OP_INPUTS && node->in[i]; i++) {
        inputs[i] = wrap(node->in[i], operands->in[i], &tensors[i]);
    }
    const om_custom_attrs *attrs = node->attrs;
    om_set_error("its run function failed"); /* Unless a call that it makes says more. */
    om_status status =
        attrs->run(inputs, wrap(node->out, operands->out, &tensors[OM_MAX_OP_INPUTS]), attrs->user);
    *operands->status = om_blame(status, attrs->name);
}

void om_prepare_custom(om_step *step) {
    step->run = run;
    (void)snprintf(step->kernel, sizeof step->kernel, "custom");
}
