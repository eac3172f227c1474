/* What becomes of a batch's bad samples. It all happens on the owner's thread, in order. */
#ifndef OM_DATA_PIPELINE_REPAIR_H
#define OM_DATA_PIPELINE_REPAIR_H

#include "data/pipeline/queue.h"

/* Replaces each sample that failed or leaves it out, if the data set agrees. *smaller is a new
 * batch of the rest, perhaps empty, or NULL if none was left out. After a failure it may be called
 * again.
 */
om_status om_repair_batch(om_batch_queue *queue, om_pending_batch *pending,
                          om_owned_batch **smaller);

#endif
