/* A step whose batch comes in pieces. Each pass adds its gradients to the buckets, the last one's
 * are summed over the ranks as they appear, and then every rank makes the same update. */
#ifndef OM_TASKS_TRAIN_PIECES_H
#define OM_TASKS_TRAIN_PIECES_H

#include "tasks/train/learner.h"

om_status om_pieces_open(om_learner *learner, const om_device_options *device, om_group *group,
                         const om_spread *spread);
void om_pieces_close(struct om_pieces *self);

/* batch is this rank's part. The tally is of the whole. */
om_status om_pieces_step(om_learner *learner, const om_batch *batch, om_tally *tally);

#endif
