/* How a fused loop runs: block by block, each instruction over a whole block that stays in the
 * first-level cache. */
#ifndef OM_BACKENDS_CPU_LOOP_PLAN_H
#define OM_BACKENDS_CPU_LOOP_PLAN_H

#include "backends/cpu/kernels.h"
#include "graph/backend.h"
#include "ops/loop.h"

enum { OM_BLOCK_FLOATS = 1024, OM_BLOCK_COLUMNS = 256, OM_BLOCK_ROWS = 32, OM_NO_SLOT = -1 };

/* An input or a result. Its stride is 0 along an axis that it is broadcast or reduced on. */
typedef struct om_loop_stream {
    int64_t strides[OM_MAX_RANK];
    int total; /* A reduction's first row of totals. */
} om_loop_stream;

typedef struct om_loop_plan {
    const om_loop *loop;
    const om_cpu_kernels *kernels;

    /* The axes in the order of the walk, merged where every stream allows. The last two are a
     * block's rows and columns. */
    int rank;
    int64_t dims[OM_MAX_RANK];
    om_loop_stream inputs[OM_MAX_NODE_INPUTS], results[OM_MAX_NODE_OUTPUTS];

    /* A term's block of thread scratch, or OM_NO_SLOT if it is used where it lies in memory. */
    int8_t slots[OM_MAX_TERMS];
    uint16_t results_of[OM_MAX_TERMS]; /* A mask of the results that store or reduce it. */
    int slot_count;

    /* Tasks split one axis. If that is reduced, each has a part of the totals to itself. */
    int split_axis;
    int64_t tasks, split_unit;
    int64_t parts, total_rows, total_length;
} om_loop_plan;

/* With by_pixels, channels stay an axis of their own. */
void om_loop_plan_init(om_loop_plan *plan, const om_node *node, const om_cpu_kernels *kernels,
                       int threads, bool by_pixels);

static inline size_t om_loop_total_bytes(const om_loop_plan *plan) {
    return (size_t)(plan->parts * plan->total_rows * plan->total_length) * sizeof(double);
}

static inline size_t om_loop_thread_bytes(const om_loop_plan *plan) {
    return (size_t)plan->slot_count * OM_BLOCK_FLOATS * sizeof(float);
}

#endif
