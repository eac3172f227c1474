/* The cheapest set of vertices that separates a small graph's sources from its sinks. */
#ifndef OM_PASSES_MIN_CUT_H
#define OM_PASSES_MIN_CUT_H

#include "ops/loop.h"

typedef struct om_cut_vertex {
    int cost;        /* From 0 to 15. */
    int input_count; /* A vertex without inputs is a source. */
    int inputs[OM_MAX_ELEMENT_INPUTS];
    bool sink;
    bool cut; /* The answer. */
} om_cut_vertex;

/* count is at most OM_MAX_TERMS. */
void om_min_cut(om_cut_vertex *vertices, int count);

#endif
