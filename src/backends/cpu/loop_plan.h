/* How a fused loop runs: its axes, its program and its tasks. */
#ifndef OM_BACKENDS_CPU_LOOP_PLAN_H
#define OM_BACKENDS_CPU_LOOP_PLAN_H

#include "backends/cpu/kernels.h"
#include "backends/cpu/loop_program.h"
#include "graph/backend.h"

/* An input or a result. Its stride is 0 along an axis that it is broadcast or reduced on. */
typedef struct om_loop_stream {
    int operand;
    int64_t strides[OM_MAX_RANK];
    om_columns columns;
    bool is_full;           /* Each element is visited once, so it is worth prefetching. */
    om_reduction reduction; /* Only if it has partial results of its own. */
    int64_t scratch;        /* The offset of those, or of its chunk, in a thread's floats. */
    int total_row;
} om_loop_stream;

typedef struct om_loop_plan {
    const om_loop *loop;
    const om_cpu_kernels *kernels;
    om_loop_program program;

    /* The axes in the order of the walk, merged where every stream allows. The last two are a
     * block's rows and columns. */
    int rank;
    int64_t dims[OM_MAX_RANK];
    int64_t block_rows, block_columns;
    int64_t thread_floats; /* The program's chunks come first. */

    /* Tasks split one axis. If that is reduced, each has a part of the totals to itself. */
    int split_axis;
    int64_t tasks, split_unit;
    int64_t parts, total_rows, total_length;

    int stream_count;
    om_loop_stream streams[]; /* The inputs, then the results. */
} om_loop_plan;

/* With by_pixels, channels stay an axis of their own. Returns NULL when memory runs out. */
om_loop_plan *om_loop_plan_make(const om_node *node, const om_cpu_kernels *kernels, int threads,
                                bool by_pixels);

static inline size_t om_loop_total_bytes(const om_loop_plan *plan) {
    return (size_t)(plan->parts * plan->total_rows * plan->total_length) * sizeof(double);
}

static inline size_t om_loop_thread_bytes(const om_loop_plan *plan) {
    return (size_t)plan->thread_floats * sizeof(float);
}

#endif
