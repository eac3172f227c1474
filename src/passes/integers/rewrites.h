/* The steps of om_lower_to_integers. Each looks at one node, and may replace it, give its result a
 * stand_in, and insert nodes at its position. */
#ifndef OM_PASSES_INTEGERS_REWRITES_H
#define OM_PASSES_INTEGERS_REWRITES_H

#include "graph/graph.h"

typedef om_status om_rewrite(om_graph *graph, int position);

/* These visit each node that the graph had, or backwards the inserted ones too, and then prune. */
om_status om_rewrite_forwards(om_graph *graph, om_rewrite *rewrite);
om_status om_rewrite_backwards(om_graph *graph, om_rewrite *rewrite);

/* Points node at its inputs' stand-ins. */
void om_follow_stand_ins(om_node *node);

/* Does the same for the outputs, and prunes. */
void om_finish_rewriting(om_graph *graph);

/* Computes quantize and dequantize of constants. The first spares what a product reads as weights.
 */
om_rewrite om_fold_all_but_weights, om_fold_conversion;

/* A signed quantize or dequantize becomes an unsigned one and a table that flips the top bit. */
om_rewrite om_make_unsigned;

/* Ops that only pick elements work on bytes: a dequantize or a flip moves after them, and, going
 * backwards, a quantize before them. */
om_rewrite om_sink_conversion, om_hoist_quantize;

/* Whatever depends on one byte alone becomes a table, or nothing if it is that byte. */
om_status om_tabulate(om_graph *graph);

/* The integer node that gives a quantize's result; then, going backwards, any that gives floats. */
om_rewrite om_lower_byte_result, om_lower_float_result;

/* A table that only clamps moves into the node that feeds it. */
om_rewrite om_absorb_clamp;

#endif
