/* Graph to graph. Compiling runs them in this order; each leaves the graph pruned. */
#ifndef OM_PASSES_PASSES_H
#define OM_PASSES_PASSES_H

#include "graph/backend.h"

/* A batch norm of constants behind a convolution becomes that convolution's scale and bias. */
om_status om_fold_batch_norm(om_graph *graph, const om_backend *backend);

/* Additions and activations move into the nodes that feed them. */
om_status om_fuse(om_graph *graph, const om_backend *backend);

/* Gives every value a layout, and converts where two meet. Afterwards each output has the layout
 * asked for, and a node of its own that writes it. */
om_status om_choose_layouts(om_graph *graph, const om_backend *backend,
                            const om_layout *output_layouts);

/* Places the values between steps, which are the graph's nodes in order, in one arena. offsets has
 * an entry for each of the graph's values; those of inputs, outputs and constants mean nothing. */
om_status om_plan_memory(const om_graph *graph, const om_step *steps, size_t *offsets,
                         size_t *arena_bytes);

#endif
