#include "tasks/train/learner.h"

#include "nn/optimizer.h"
#include "tasks/feed.h"
#include "tasks/ranking.h"

#include <ommat/ops.h>

#include <math.h>

enum { IMAGES, TARGETS, INPUTS };
enum { LOSS, LOGITS, OUTPUTS };

static void trace_step(om_context *ctx, om_value *const *inputs, om_value **outputs, void *user) {
    const om_learner *self = user;
    om_tape *tape = om_optimizer_tape(ctx, self->optimizer, NULL);
    outputs[LOGITS] = om_forward(ctx, self->net, inputs[IMAGES], self->mode);
    outputs[LOSS] = om_cross_entropy(ctx, outputs[LOGITS], inputs[TARGETS],
                                     OM_CROSS_ENTROPY(.label_smoothing = self->label_smoothing));
    om_optimizer_step(ctx, self->optimizer, tape, outputs[LOSS]);
}

om_status om_learner_open(om_model *model, const om_train_settings *settings, om_learner *learner) {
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
    return om_function_create(trace_step, learner, INPUTS, OUTPUTS, &model->device, &learner->step);
}

void om_learner_close(om_learner *learner) {
    om_function_destroy(learner->step);
    om_optimizer_destroy(learner->optimizer);
    *learner = (om_learner){0};
}

om_status om_learner_step(om_learner *learner, const om_batch *batch, double rate, double *loss,
                          int32_t *correct) {
    bool mixed = batch->output_count > OM_FEED_TARGETS;
    om_tensor *const inputs[] = {batch->outputs[OM_FEED_IMAGES],
                                 batch->outputs[mixed ? OM_FEED_TARGETS : OM_FEED_LABELS]};
    om_tensor *outputs[OUTPUTS] = {0};
    OM_TRY(om_optimizer_set_rate(learner->optimizer, rate));
    OM_TRY(om_function_run(learner->step, inputs, outputs));

    const int64_t *labels = batch->outputs[OM_FEED_LABELS]->data;
    const float *logits = outputs[LOGITS]->data;
    int64_t classes = outputs[LOGITS]->shape.dims[1];
    *loss = *(const float *)outputs[LOSS]->data;
    *correct = 0;
    for (int64_t i = 0; i < batch->count; i++) {
        *correct +=
            om_rank_of_class(logits + i * classes, (int32_t)classes, (int32_t)labels[i]) == 0;
    }
    om_tensor_release(outputs[LOGITS]);
    om_tensor_release(outputs[LOSS]);
    return OM_OK;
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
