/* Which activations a tape that recomputes does without until its backward pass. */
#ifndef OM_PASSES_CHECKPOINTS_H
#define OM_PASSES_CHECKPOINTS_H

#include "graph/graph.h"

/* Cuts each run of recomputable nodes into the stretches that need the least memory. Sets
 * dropped[value->index] for the large values inside a stretch. */
om_status om_choose_checkpoints(const om_graph *graph, bool *dropped);

#endif
