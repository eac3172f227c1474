/* How one convolution runs: its sizes, its algorithm and its blocking. */
#ifndef OM_BACKENDS_CPU_CONV_PLAN_H
#define OM_BACKENDS_CPU_CONV_PLAN_H

#include "backends/cpu/blocks.h"
#include "backends/cpu/isa.h"
#include "backends/cpu/product.h"
#include "ops/conv.h"

/* An input of a convolution, and the window that slides over it. A dense layer's is one pixel. */
typedef struct om_conv_source {
    int64_t height, width, channels;
    om_window_axis y, x;
} om_conv_source;

typedef struct om_conv_plan om_conv_plan;

/* One run's operands. */
typedef struct om_conv_call {
    const om_conv_plan *plan;
    const float *input, *side_input, *weights;
    om_target target;

    char *scratch; /* plan->thread_bytes for each thread. */
} om_conv_call;

typedef struct om_conv_algorithm {
    const char *name;
    /* Completes a plan whose sizes are set, or returns false if the algorithm does not apply. */
    bool (*plan)(om_conv_plan *plan);
    const om_winograd_form *form;
    bool strassen;
} om_conv_algorithm;

struct om_conv_plan {
    int64_t images, height, width, channels; /* Of the output. */
    int64_t groups;
    om_conv_source input, side; /* side has no channels if there is none. */
    const om_cpu_kernels *kernels;
    int threads;
    const om_conv_algorithm *algorithm;

    /* The packed weights are a row of matrices of one shape: one a group, or one a Winograd slot.
     */
    om_product product;
    int64_t matrices;
    om_blocks blocks;
    int64_t tasks;
    void (*run_task)(void *call, int64_t task, int thread);
    size_t thread_bytes;
    double cycles; /* Estimated, on the busiest thread, with the weights in cache. */
};

bool om_plan_direct(om_conv_plan *plan);
bool om_plan_winograd(om_conv_plan *plan);
bool om_plan_depthwise(om_conv_plan *plan);

/* Every algorithm; NULL past the last. */
const om_conv_algorithm *om_conv_algorithm_at(int index);

/* The plan with the least estimated time. */
om_conv_plan om_conv_choose(const om_node *node, const om_cpu_settings *settings, int threads);

static inline int64_t om_conv_matrix_floats(const om_conv_plan *plan) {
    return plan->product.strips * plan->product.strip_floats;
}

static inline size_t om_conv_weight_bytes(const om_conv_plan *plan) {
    return (size_t)(plan->matrices * om_conv_matrix_floats(plan)) * sizeof(float);
}

/* The strips of one matrix that a block multiplies by. */
om_product_weights om_conv_block_weights(const om_conv_call *call, int64_t matrix,
                                         const om_block *block);

/* A thread's scratch starts with the number of the row block whose rows it holds, on a cache line
 * of its own; a run starts it at -1. */
typedef struct om_thread_scratch {
    int64_t held_rows;
    _Alignas(64) float floats[];
} om_thread_scratch;

static inline om_thread_scratch *om_scratch_of(const om_conv_call *call, int thread) {
    return (om_thread_scratch *)(call->scratch + (size_t)thread * call->plan->thread_bytes);
}

static inline size_t om_thread_bytes(int64_t floats) {
    return sizeof(om_thread_scratch) + (size_t)(floats + 15) / 16 * 64;
}

#endif
