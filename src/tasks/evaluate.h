/* Scoring a model on data that has its class indices. */
#ifndef OM_TASKS_EVALUATE_H
#define OM_TASKS_EVALUATE_H

#include "tasks/model.h"
#include "tasks/report.h"

#include <ommat/train.h>

/* options has been read. verdicts is NULL, or has room for every sample. A score that is not finite
 * ends the pass with a loss of NaN, and no failure. */
om_status om_score(om_model *model, om_dataset *relabelled, const om_evaluate_options *options,
                   om_scores *scores, om_verdict *verdicts);

#endif
