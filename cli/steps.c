#include "steps.h"

#include "output.h"

#include <stdlib.h>

void inference_step(om_context *ctx, om_value *const *inputs, om_value **outputs, void *user) {
    const step_setup *setup = user;
    const om_model_info *info = om_model_describe(setup->model);
    om_model_apply(ctx, setup->model, info->input_count, inputs, info->output_count, outputs);
}

static om_value *loss(om_context *ctx, const om_module *net, om_value *const *batch, om_mode mode) {
    return om_cross_entropy(ctx, om_forward(ctx, net, batch[IMAGES], mode), batch[LABELS], NULL);
}

void training_step(om_context *ctx, om_value *const *inputs, om_value **outputs, void *user) {
    const step_setup *setup = user;
    om_tape *tape =
        om_optimizer_tape(ctx, setup->optimizer, OM_TAPE(.recompute = setup->recompute));
    outputs[0] = loss(ctx, setup->net, inputs, OM_TRAIN);
    om_optimizer_step(ctx, setup->optimizer, tape, outputs[0]);
}

typedef struct probe {
    const om_module *net;
    om_value *const *batch;
} probe;

static om_value *probe_loss(om_context *ctx, om_value *const *parameters, void *user) {
    (void)parameters; /* The layers find the same values by their tensors. */
    const probe *self = user;
    return loss(ctx, self->net, self->batch, OM_PROBE);
}

void hvp_step(om_context *ctx, om_value *const *inputs, om_value **outputs, void *user) {
    const step_setup *setup = user;
    int count = om_module_trainable_count(setup->net);
    om_value **parameters = allocated(calloc((size_t)count, sizeof(om_value *)));
    om_module_variables(ctx, setup->net, parameters);
    outputs[0] =
        om_hvp(ctx, probe_loss, &(probe){setup->net, inputs}, count, parameters, inputs + VECTORS,
               outputs + 1, OM_HVP(.form = setup->hvp_form, .recompute = setup->recompute));
    free(parameters);
}
