/* What a run starts from, to keep in a checkpoint and compare. */
#ifndef OM_TASKS_TRAIN_FINGERPRINT_H
#define OM_TASKS_TRAIN_FINGERPRINT_H

#include "data/dataset.h"
#include "tasks/model.h"

#include <jansson.h>

/* A hash of the module's tensors. */
uint64_t om_weights_fingerprint(const om_module *net);

/* A new object. Checkpoints hold it, so it may gain keys, but none changes its meaning. weights
 * is their hash or 0, and validation may be NULL. */
om_status om_inputs_fingerprint(const om_model *model, uint64_t weights, om_dataset *training,
                                om_dataset *validation, json_t **inputs);

/* Refuses the first difference, among the keys that before has. A few images may differ,
 * and are added to changed. */
om_status om_inputs_compare(const json_t *now, json_t *before, int *changed);

#endif
