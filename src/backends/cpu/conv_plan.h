/* How one convolution runs: its sizes, its algorithm and its blocking. */
#ifndef OM_BACKENDS_CPU_CONV_PLAN_H
#define OM_BACKENDS_CPU_CONV_PLAN_H

#include "backends/cpu/blocks.h"
#include "backends/cpu/isa.h"
#include "backends/cpu/product.h"
#include "core/pool.h"
#include "graph/backend.h"
#include "ops/conv.h"

/* An input of a convolution, and the window that slides over it. A dense layer's is one pixel. */
typedef struct om_conv_source {
    int64_t height, width, channels;
    om_window_axis y, x;
} om_conv_source;

om_conv_source om_conv_source_of(const om_shape *shape, const om_window *window);

typedef struct om_conv_plan om_conv_plan;

/* One run's operands. */
typedef struct om_conv_call {
    const om_conv_plan *plan;
    const float *input, *side_input, *weights;
    om_target target;

    const om_node *node;
    const om_operands *operands;
    om_lookahead *lookahead; /* In place of a task's own, or NULL. */
} om_conv_call;

/* Readies a step's weights and scratch for its tasks. */
om_conv_call om_conv_begin(const om_step *step, const om_operands *operands);

typedef struct om_conv_algorithm {
    const char *name;
    /* Completes a plan whose sizes are set, or returns false if the algorithm does not apply. */
    bool (*plan)(om_conv_plan *plan);
    const om_winograd_form *form;
    bool strassen, skips;
} om_conv_algorithm;

struct om_conv_plan {
    int64_t images, height, width, channels; /* Of the output. */
    int64_t groups;
    om_conv_source input, side; /* side has no channels if there is none. */
    /* An input gradient is a convolution too: at stride 1, by the filter flipped and transposed,
     * over an input whose pixels are spread out by the forward stride, with zeros between them. */
    bool transposed;
    int64_t spread_y, spread_x;
    const om_cpu_kernels *kernels;
    const om_bf16_kernels *bf16; /* NULL unless it multiplies in bf16. */
    int threads;
    bool half_rate;
    bool crosses;        /* An algorithm that can is to cross its product. */
    bool packs_each_run; /* The weights are not constants. */
    const om_conv_algorithm *algorithm;

    /* The packed weights are a row of matrices of one shape: one a group, or one a Winograd slot.
     */
    om_product product;
    int64_t matrices;
    bool tasks_pack; /* Each packs what it needs as it goes, and the matrices are never stored. */
    bool taps_are_columns; /* In their stored order. Otherwise they are part of the depth. */
    /* Groups share each matrix. A strip's depth is a band of the input's channels, with zeros for
     * those of other groups than a column's own. */
    bool banded;
    int64_t block_inputs; /* The most channels that a block of strips reads. */
    /* Turns a panel [taps and channels, width] into that strip of every matrix. NULL unless the
     * algorithm transforms the filter. */
    void (*pack_strip)(const om_conv_plan *plan, const float *stored, int64_t width, float *strip);

    om_blocks blocks;
    /* A row block's tasks write just its pixels; and they read the same pixels of the input. */
    bool writes_rows, reads_rows;
    int64_t tasks;
    void (*run_task)(void *call, int64_t task, int thread);
    size_t thread_bytes;
    double cycles; /* Estimated, on the busiest thread, with the weights in cache. */
};

bool om_plan_direct(om_conv_plan *plan);
bool om_plan_winograd(om_conv_plan *plan);
bool om_plan_sparse(om_conv_plan *plan);
bool om_plan_scatter(om_conv_plan *plan);
bool om_plan_stem(om_conv_plan *plan);
bool om_plan_depthwise(om_conv_plan *plan);
bool om_plan_diagonals(om_conv_plan *plan);

/* Whether om_depthwise_lines has a kernel for the window, and that kernel. */
bool om_suits_depthwise_lines(const om_window_axis *y, const om_window_axis *x);
om_depthwise_lines_fn *om_depthwise_lines_for(const om_cpu_kernels *kernels,
                                              const om_window_axis *axis);

/* Every algorithm; NULL past the last. */
const om_conv_algorithm *om_conv_algorithm_at(int index);

/* A forward convolution's plan, with only its sizes set. */
om_conv_plan om_conv_sizes(const om_conv_attrs *attrs, const om_shape *input,
                           const om_shape *output, const om_cpu_settings *settings, int threads);

/* What a core usually draws from memory in a cycle. */
enum { OM_STREAMED_BYTES = 5 };

/* Estimated cycles of a layer that would take these with its weights in cache. */
double om_streaming_cycles(double cycles, size_t weight_bytes, int bytes_per_cycle, int threads);

bool om_conv_is_forced(const om_conv_plan *plan, const om_cpu_settings *settings);

/* Sets a step's threads, their scratch and its kernel's name. */
void om_conv_describe(const om_conv_plan *plan, om_step *step);

/* The plan with the least estimated time, which includes packing if that serves only one run. */
om_conv_plan om_conv_choose(const om_node *node, const om_cpu_settings *settings, int threads,
                            bool packs_each_run);

static inline bool om_conv_has_tiles(const om_conv_plan *plan) {
    return plan->bf16 && plan->bf16->has_tiles;
}

static inline bool om_conv_spreads(const om_conv_plan *plan) {
    return plan->spread_y > 1 || plan->spread_x > 1;
}

/* The share of a dense product's time that is left after skipping a ReLU's zeros. In trained
 * ResNets, windows read sparser tensors than 1x1 layers do. */
static inline double om_unskipped_share(const om_conv_plan *plan) {
    return plan->input.y.size * plan->input.x.size > 1 ? 0.55 : 0.65;
}

/* Whether the plan would look for zeros where none are due, or where skipping them cannot pay. */
bool om_conv_skips_in_vain(const om_conv_plan *plan, const om_node *node);

static inline bool om_conv_may_narrow(const om_conv_plan *plan) {
    return !plan->bf16 && !plan->packs_each_run && !plan->crosses && !plan->algorithm->skips;
}

/* For a product whose sizes are final. False if it is to be crossed, and cannot be. */
static inline bool om_conv_cross(om_conv_plan *plan) {
    return !plan->crosses || om_product_cross(&plan->product);
}

/* The first input channel that a strip reads. */
static inline int64_t om_band_start(const om_conv_plan *plan, int64_t strip) {
    int64_t group = strip * plan->product.strip_columns / (plan->channels / plan->groups);
    return om_min(group * (plan->input.channels / plan->groups),
                  plan->input.channels - plan->product.depth);
}

static inline int64_t om_conv_matrix_floats(const om_conv_plan *plan) {
    return om_product_floats(&plan->product);
}

static inline size_t om_conv_weight_bytes(const om_conv_plan *plan) {
    return plan->tasks_pack
               ? 0
               : (size_t)(plan->matrices * om_conv_matrix_floats(plan)) * sizeof(float);
}

/* The strips of one matrix that a block multiplies by. */
om_product_weights om_conv_block_weights(const om_conv_call *call, int64_t matrix,
                                         const om_block *block);

/* Whether the next block of rows is due on the same thread as a task. Prefetching another thread's
 * rows would take them from under it. */
static inline bool om_conv_thread_goes_on(const om_conv_plan *plan, int64_t task) {
    int64_t next = task + plan->blocks.strip_blocks;
    return om_first_choice_of(plan->threads, plan->tasks, task) ==
           om_first_choice_of(plan->threads, plan->tasks, next);
}

/* A thread's scratch starts with the number of the row block whose rows it holds, on a cache line
 * of its own; a run starts it at -1. */
typedef struct om_conv_scratch {
    int64_t held_rows;
    _Alignas(OM_CACHE_LINE) float floats[];
} om_conv_scratch;

static inline om_conv_scratch *om_scratch_of(const om_conv_call *call, int thread) {
    return om_thread_scratch(call->operands, thread);
}

static inline size_t om_thread_bytes(int64_t floats) {
    return sizeof(om_conv_scratch) + om_align((size_t)floats * sizeof(float), OM_CACHE_LINE);
}

#endif
