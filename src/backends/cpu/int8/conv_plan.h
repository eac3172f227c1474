/* How one integer convolution runs. */
#ifndef OM_BACKENDS_CPU_INT8_CONV_PLAN_H
#define OM_BACKENDS_CPU_INT8_CONV_PLAN_H

#include "backends/cpu/conv_plan.h"
#include "backends/cpu/int8/kernels.h"
#include "ops/headroom.h"

typedef struct om_qconv_plan om_qconv_plan;

typedef struct om_qconv_algorithm {
    const char *name;
    /* Completes a plan whose sizes and weights' summary are set, or returns false. */
    bool (*plan)(om_qconv_plan *plan);
    /* Writes one output channel's part of the packed weights, which start as zeros. row has its
     * depth weights, by tap and then by input channel. */
    void (*pack)(const om_qconv_plan *plan, int64_t channel, const int8_t *row, void *packed);
    void (*run_task)(void *call, int64_t task, int thread);
    /* Whose start, scale and offset the target has at one of the plan's places. NULL for in order.
     */
    int64_t (*channel_at)(const om_qconv_plan *plan, int64_t place);
} om_qconv_algorithm;

extern const om_qconv_algorithm om_qconv_bytes, om_qconv_pairs, om_qconv_words, om_qconv_winograd,
    om_qconv_quads, om_qconv_depthwise, om_qconv_tiles;

struct om_qconv_plan {
    int64_t images, height, width, channels; /* Of the output. */
    om_conv_source input;
    uint8_t input_zero;
    bool has_residual;
    const om_int8_kernels *kernels;
    int threads;

    /* Narrow groups are merged into ones that fill a panel, with zeros between them. */
    int64_t filter_groups, groups;
    int64_t depth; /* A merged group's taps and channels, rounded up to OM_QGEMM_DEPTH. */

    bool has_headroom, tame;
    int64_t crowded_pairs,
        spare_rows;      /* See om_pair_is_crowded: in all, and the most in a panel. */
    int64_t largest_sum; /* In magnitude, of any input. */

    const om_qconv_algorithm *algorithm;
    int byte_bias; /* What its kernel takes from each activation. */
    int64_t places, tile_rows;
    om_blocks blocks;
    int64_t tasks;
    size_t weight_bytes, thread_bytes;
    double cycles; /* Estimated, on the busiest thread, with the weights in cache. */
};

/* One run's operands. */
typedef struct om_qconv_call {
    const om_qconv_plan *plan;
    const uint8_t *input;
    const int8_t *weights;
    om_qconv_target target;
    const om_operands *operands;
} om_qconv_call;

static inline bool om_qconv_is_depthwise(const om_qconv_plan *plan) {
    return plan->input.channels == plan->filter_groups && plan->channels == plan->filter_groups;
}

/* Whether the products of two neighbouring weights can overflow 16 bits. */
static inline bool om_pair_is_crowded(const int8_t *pair) {
    return abs(pair[0] + pair[1]) > OM_HEADROOM;
}

/* Every algorithm; NULL past the last. */
const om_qconv_algorithm *om_qconv_algorithm_at(int index);

/* A thread's scratch, of thread_bytes, starts as an om_conv_scratch. */
static inline size_t om_qconv_thread_bytes(int64_t bytes) {
    return om_thread_bytes(om_ceil_div(bytes, sizeof(float)));
}

/* om_scratch_stride, in bytes. */
static inline int64_t om_byte_stride(int64_t bytes) {
    return (om_ceil_div(bytes, OM_CACHE_LINE) | 1) * OM_CACHE_LINE;
}

#endif
