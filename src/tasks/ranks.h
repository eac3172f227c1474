/* What the jobs share when they run on several ranks. Alone, each of these does nothing. */
#ifndef OM_TASKS_RANKS_H
#define OM_TASKS_RANKS_H

#include "data/dataset.h"
#include "group/group.h"
#include "tasks/model.h"

#include <jansson.h>

/* Fails on every rank, naming the first difference, unless all have rank 0's facts. Takes over
 * facts, which are an object, or NULL for want of memory. */
om_status om_ranks_agree(om_group *group, const char *task, json_t *facts);

/* The same for a classifier as it is now, and for data with its indices. validation may be NULL. */
om_status om_ranks_agree_on_inputs(om_group *group, const char *task, const om_model *model,
                                   om_dataset *data, om_dataset *validation);

/* And for a module's tensors. */
om_status om_ranks_agree_on_module(om_group *group, const char *task, const om_module *module);

/* Gives every rank rank 0's tensors. */
om_status om_ranks_copy_module(om_group *group, const om_module *module);

/* Tells every rank which samples the others have skipped. dataset may be NULL. */
om_status om_ranks_merge_skipped(om_group *group, om_dataset *dataset);

#endif
