/* Running a fused loop over a region of its elements. */
#ifndef OM_BACKENDS_CPU_LOOP_RUN_H
#define OM_BACKENDS_CPU_LOOP_RUN_H

#include "backends/cpu/loop_plan.h"

/* One run's operands. */
typedef struct om_loop_call {
    const om_loop_plan *plan;
    const om_operands *operands;
    double *totals; /* om_loop_total_bytes of room. */
} om_loop_call;

/* A range on each of the plan's axes. */
typedef struct om_loop_region {
    int64_t first[OM_MAX_RANK], end[OM_MAX_RANK];
} om_loop_region;

/* Readies one part of the totals. */
void om_loop_clear(const om_loop_call *call, int64_t part);

/* scratch has om_loop_thread_bytes of room. */
void om_loop_run(const om_loop_call *call, const om_loop_region *region, int64_t part,
                 float *scratch);

/* Adds up the parts, in order, and writes the reductions' results. */
void om_loop_conclude(const om_loop_call *call);

#endif
