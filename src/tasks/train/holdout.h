/* Setting samples aside for validation. */
#ifndef OM_TASKS_TRAIN_HOLDOUT_H
#define OM_TASKS_TRAIN_HOLDOUT_H

#include "data/dataset.h"

/* Draws that share of each class, to the nearest sample, but never its last one. held is NULL if
 * that leaves nothing. The caller releases both data sets, even on failure. */
om_status om_hold_out(om_dataset *dataset, double share, uint64_t seed, om_dataset **kept,
                      om_dataset **held);

#endif
