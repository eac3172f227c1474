/* One compiled step of training a classifier. */
#ifndef OM_TASKS_TRAIN_LEARNER_H
#define OM_TASKS_TRAIN_LEARNER_H

#include "tasks/model.h"
#include "tasks/train/spread.h"

#include <ommat/optimizer.h>

typedef struct om_learner {
    om_module *net;
    om_optimizer *optimizer;
    om_function *step; /* Or with pieces, one pass. */
    struct om_pieces *pieces;
    om_mode mode;
    double label_smoothing;
} om_learner;

/* learner is zeroed, and must stay where it is. Close it even on failure. */
om_status om_learner_open(om_model *model, const om_train_settings *settings, om_group *group,
                          const om_spread *spread, om_learner *learner);
void om_learner_close(om_learner *learner);

/* A batch's mean loss, and how many of its samples were labelled right. */
typedef struct om_tally {
    double loss, correct;
} om_tally;

/* Learns from a batch of the training feed. */
om_status om_learner_step(om_learner *learner, const om_batch *batch, double rate, om_tally *tally);

/* How a step's function starts and ends, in one piece or in many. */
enum { OM_STEP_IMAGES, OM_STEP_TARGETS, OM_STEP_INPUTS };
enum { OM_STEP_LOSS, OM_STEP_LOGITS, OM_STEP_OUTPUTS };

/* Sets the outputs, and gives the tape that they are on. */
om_tape *om_learner_trace_loss(om_context *ctx, const om_learner *learner, om_value *const *inputs,
                               om_value **outputs);

/* Runs that function on count of a batch's rows, and adds to tally. It sets the first inputs. */
om_status om_learner_run(om_learner *learner, const om_batch *batch, int64_t first, int64_t count,
                         om_tensor **inputs, om_tally *tally);

/* Gives every rank rank 0's weights and optimizer's state. */
om_status om_learner_follow_root(const om_learner *learner, om_group *group);

/* Whether the weights and the optimizer's state are. */
bool om_learner_is_finite(const om_learner *learner);

#endif
