/* What one loop computes: some wanted values, and the elementwise nodes between them and values
 * that are already in memory. */
#ifndef OM_PASSES_CONE_H
#define OM_PASSES_CONE_H

#include "graph/backend.h"
#include "ops/loop.h"

/* What scheduling knows of a value. */
typedef struct om_progress {
    const om_node *node; /* Its producer as traced, or NULL. */
    int readers;         /* Its uses by nodes that are still to be computed, and as an output. */
    bool stored;
    bool must_be_stored; /* It is an output, or a node that no loop can hold reads it. */
} om_progress;

typedef struct om_cone {
    const om_progress *progress; /* By value index. */
    om_loop_limits limits;
    om_shape shape;
    om_layout layout;
    /* Each after its inputs. Leaves are stored; the others are computed. */
    om_value *terms[OM_MAX_TERMS];
    int term_count, leaf_count;
    om_value *results[OM_MAX_NODE_OUTPUTS];
    int result_count;
} om_cone;

static inline bool om_fits_loop(const om_node *node) {
    return node->op->element || node->op->reduction;
}

/* The shape that a loop walks to compute node. */
static inline const om_shape *om_loop_shape(const om_node *node) {
    return &(node->op->reduction ? node->in[0] : node->out)->shape;
}

/* Starts a cone, whose limits are set, with one result. Returns NULL, or else a value that must be
 * stored first. */
om_value *om_cone_start(om_cone *cone, const om_progress *progress, om_value *result);

/* Adds a result if it needs nothing stored first, fits, and would save reading something twice. */
bool om_cone_extend(om_cone *cone, om_value *result);

/* Adds as results those terms that later nodes need and that are cheaper to store than to compute
 * again. */
void om_cone_choose_stores(om_cone *cone);

/* Fills in a loop node, whose attributes are loop. */
void om_cone_to_node(const om_cone *cone, om_loop *loop, om_node *node);

#endif
