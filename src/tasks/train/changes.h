/* What has changed between the inputs of a run and those that its checkpoint recorded. */
#ifndef OM_TASKS_TRAIN_CHANGES_H
#define OM_TASKS_TRAIN_CHANGES_H

#include "tasks/fingerprint.h"

/* Refuses the first difference, among the keys that before has. A few images may differ,
 * and are added to changed. */
om_status om_inputs_compare(const json_t *now, json_t *before, int *changed);

#endif
