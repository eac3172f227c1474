/* What a run starts from, in few enough words to keep in a checkpoint and compare. */
#ifndef OM_TASKS_TRAIN_FINGERPRINT_H
#define OM_TASKS_TRAIN_FINGERPRINT_H

#include "data/dataset.h"
#include "tasks/model.h"

#include <jansson.h>

/* A hash of the module's tensors. */
uint64_t om_weights_fingerprint(const om_module *net);

/* A new object of strings, one for each input of a run. Checkpoints hold them, so their form never
 * changes. validation may be NULL. */
om_status om_inputs_fingerprint(const om_model *model, om_dataset *training, om_dataset *validation,
                                json_t **inputs);

/* Refuses the first difference. */
om_status om_inputs_compare(json_t *now, const json_t *before);

#endif
