#include "tasks/train/learner.h"

#include "nn/optimizer.h"
#include "tasks/feed.h"
#include "tasks/ranking.h"
#include "tasks/ranks.h"
#include "tasks/train/pieces.h"

#include <ommat/ops.h>

#include <math.h>

om_tape *om_learner_trace_loss(om_context *ctx, const om_learner *learner, om_value *const *inputs,
                               om_value **outputs) {
    om_tape *tape = om_optimizer_tape(ctx, learner->optimizer, NULL);
    outputs[OM_STEP_LOGITS] = om_forward(ctx, learner->net, inputs[OM_STEP_IMAGES], learner->mode);
    outputs[OM_STEP_LOSS] =
        om_cross_entropy(ctx, outputs[OM_STEP_LOGITS], inputs[OM_STEP_TARGETS],
                         OM_CROSS_ENTROPY(.label_smoothing = learner->label_smoothing));
    return tape;
}

static void trace_step(om_context *ctx, om_value *const *inputs, om_value **outputs, void *user) {
    const om_learner *self = user;
    om_tape *tape = om_learner_trace_loss(ctx, self, inputs, outputs);
    om_optimizer_step(ctx, self->optimizer, tape, outputs[OM_STEP_LOSS]);
}

om_status om_learner_open(om_model *model, const om_train_settings *settings, om_group *group,
                          const om_spread *spread, om_learner *learner) {
    om_module *net = model->classifier.net;
    learner->net = net;
    learner->mode = settings->keep_statistics > 0 ? OM_EVALUATE : OM_TRAIN;
    learner->label_smoothing = settings->label_smoothing;
    double decay = settings->weight_decay;
    if (settings->optimizer == OM_OPTIMIZER_SGD) {
        OM_TRY(om_sgd_create(
            net, 0,
            OM_SGD(.momentum = 0.9, .nesterov = 1, .weight_decay = decay, .spare_biases = 1),
            &learner->optimizer));
    } else {
        OM_TRY(om_adamw_create(net, 0, OM_ADAMW(.weight_decay = decay, .spare_biases = 1),
                               &learner->optimizer));
    }
    om_optimizer_scale_rate(learner->optimizer, model->classifier.facts.head,
                            settings->head_rate_factor);
    return om_spread_pieces(spread) > 1
               ? om_pieces_open(learner, &model->device, group, spread)
               : om_function_create(trace_step, learner, OM_STEP_INPUTS, OM_STEP_OUTPUTS,
                                    &model->device, &learner->step);
}

void om_learner_close(om_learner *learner) {
    om_function_destroy(learner->step);
    om_pieces_close(learner->pieces);
    om_optimizer_destroy(learner->optimizer);
    *learner = (om_learner){0};
}

static void add_to_tally(om_tensor *const *outputs, const int64_t *labels, om_tally *tally) {
    const float *logits = outputs[OM_STEP_LOGITS]->data;
    const int64_t *dims = outputs[OM_STEP_LOGITS]->shape.dims;
    tally->loss += *(const float *)outputs[OM_STEP_LOSS]->data;
    for (int64_t i = 0; i < dims[0]; i++) {
        tally->correct +=
            om_rank_of_class(logits + i * dims[1], (int32_t)dims[1], (int32_t)labels[i]) == 0;
    }
}

om_status om_learner_run(om_learner *learner, const om_batch *batch, int64_t first, int64_t count,
                         om_tensor **inputs, om_tally *tally) {
    bool mixed = batch->output_count > OM_FEED_TARGETS;
    om_tensor *const wholes[] = {batch->outputs[OM_FEED_IMAGES],
                                 batch->outputs[mixed ? OM_FEED_TARGETS : OM_FEED_LABELS]};
    om_tensor *outputs[OM_STEP_OUTPUTS] = {0};
    om_status status = OM_OK;
    for (int i = 0; i < OM_STEP_INPUTS; i++) {
        inputs[i] = NULL;
        status = status == OM_OK ? om_tensor_rows(wholes[i], first, count, &inputs[i]) : status;
    }
    status = status == OM_OK ? om_function_run(learner->step, inputs, outputs) : status;
    if (status == OM_OK) {
        add_to_tally(outputs, (const int64_t *)batch->outputs[OM_FEED_LABELS]->data + first, tally);
    }
    om_tensor_release(outputs[OM_STEP_LOGITS]);
    om_tensor_release(outputs[OM_STEP_LOSS]);
    om_tensor_release(inputs[OM_STEP_TARGETS]);
    om_tensor_release(inputs[OM_STEP_IMAGES]);
    return status;
}

om_status om_learner_step(om_learner *learner, const om_batch *batch, double rate,
                          om_tally *tally) {
    om_tensor *inputs[OM_STEP_INPUTS];
    *tally = (om_tally){0};
    OM_TRY(om_optimizer_set_rate(learner->optimizer, rate));
    return learner->pieces ? om_pieces_step(learner, batch, tally)
                           : om_learner_run(learner, batch, 0, batch->count, inputs, tally);
}

om_status om_learner_follow_root(const om_learner *learner, om_group *group) {
    OM_TRY(om_ranks_copy_module(group, learner->net));
    return om_ranks_copy_module(group, om_optimizer_state(learner->optimizer));
}

static bool is_finite(const om_module *module) {
    int flaws = 0; /* Not an early exit, so that the loop is vectorized. */
    for (int i = 0; i < module->parameter_count; i++) {
        const om_tensor *tensor = module->parameters[i]->tensor;
        int64_t count = om_shape_count(&tensor->shape);
        for (int64_t j = 0; j < count; j++) {
            flaws |= !isfinite(om_filter_at(tensor->data, j));
        }
    }
    return !flaws;
}

bool om_learner_is_finite(const om_learner *learner) {
    return is_finite(learner->net) && is_finite(om_optimizer_state(learner->optimizer));
}
