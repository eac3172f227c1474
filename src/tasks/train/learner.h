/* One compiled step of training a classifier. */
#ifndef OM_TASKS_TRAIN_LEARNER_H
#define OM_TASKS_TRAIN_LEARNER_H

#include "tasks/model.h"
#include "tasks/train/settings.h"

#include <ommat/optimizer.h>

typedef struct om_learner {
    om_module *net;
    om_optimizer *optimizer;
    om_function *step;
    om_mode mode;
    double label_smoothing;
} om_learner;

/* learner is zeroed, and must stay where it is. Close it even on failure. */
om_status om_learner_open(om_model *model, const om_train_settings *settings, om_learner *learner);
void om_learner_close(om_learner *learner);

/* Learns from a batch of the training feed. Gives its mean loss, and how many it got right. */
om_status om_learner_step(om_learner *learner, const om_batch *batch, double rate, double *loss,
                          int32_t *correct);

/* Whether the weights and the optimizer's state are. */
bool om_learner_is_finite(const om_learner *learner);

#endif
