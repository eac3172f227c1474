/* Graph to graph. Compiling runs them in this order; all up to om_schedule leave the graph pruned.
 */
#ifndef OM_PASSES_PASSES_H
#define OM_PASSES_PASSES_H

#include "graph/backend.h"

/* Removes ops that change nothing or that repeat others, and computes small ones of constants. */
om_status om_simplify(om_graph *graph);

/* The ops between dequantize and quantize become those of ops/integer.h, where they can. */
om_status om_lower_to_integers(om_graph *graph);

/* Ops on images that were transposed to put their channels last move ahead of the transpose. */
om_status om_sink_transposes(om_graph *graph, const om_backend *backend);

/* Layer norms over the channels, and channel shuffles, become the ops of ops/channels.h. */
om_status om_fuse_channels(om_graph *graph, const om_backend *backend);

/* A convolution or dense layer whose constant filter is larger than the device's tensors becomes
 * several, each with some of its outputs. */
om_status om_split_filters(om_graph *graph, const om_device *device);

/* A batch norm, sum or product of constants behind a convolution becomes that convolution's scale
 * and bias, and a border of zeros before it becomes its padding. */
om_status om_fold_batch_norm(om_graph *graph, const om_backend *backend);

/* Whether operand is a constant with one element for each channel of a shape that it broadcasts to.
 */
bool om_is_constant_by_channel(const om_value *operand, const om_shape *whole);

/* Additions and activations move into the nodes that feed them. */
om_status om_fuse(om_graph *graph, const om_backend *backend);

/* Gives every value a layout, and converts where two meet. Afterwards each output has the layout
 * asked for, and a node of its own that writes it. */
om_status om_choose_layouts(om_graph *graph, const om_backend *backend);

/* A depthwise convolution of constant weights takes on the convolutions on either side of it. */
om_status om_fuse_separable(om_graph *graph, const om_backend *backend);

/* A derivative computes again what is cheap to compute, or most of what it reads if its tape
 * recomputes, so that it need not be kept. */
om_status om_recompute(om_graph *graph);

/* For a back end that runs loops: replaces every elementwise op and reduction with them. */
om_status om_schedule(om_graph *graph, om_loop_limits limits);

/* Has each assignment written straight over its variable, or, if that is still read afterwards,
 * copied there at the end. */
om_status om_place_updates(om_graph *graph);

/* Offers each heavy step the loops beside it. */
om_status om_join_steps(const om_graph *graph, const om_device *device, om_step *steps);

/* Places the values between steps, which are the graph's nodes in order, in one arena. offsets has
 * an entry for each of the graph's values; those of inputs, outputs and constants mean nothing. */
om_status om_plan_memory(const om_graph *graph, const om_step *steps, size_t alignment,
                         size_t *offsets, size_t *arena_bytes);

#endif
