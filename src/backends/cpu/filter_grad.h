/* How one filter gradient runs. It is a product whose depth is the batch's pixels. A task sums one
 * block of the gradient over one part of the batch, a chunk at a time, in scratch of its own. */
#ifndef OM_BACKENDS_CPU_FILTER_GRAD_H
#define OM_BACKENDS_CPU_FILTER_GRAD_H

#include "backends/cpu/winograd_tiles.h"

typedef struct om_filter_task om_filter_task;

typedef struct om_filter_plan {
    om_conv_plan conv; /* The sizes and the algorithm. */

    /* Set by the algorithm. The gradient is [groups, filters, channels, taps]. */
    int64_t groups, filters, channels;
    int64_t units;               /* Of the batch: pixels, tiles or lines. */
    bool tiles_pair;             /* Two units share each row of a product. */
    int64_t most_chunk;          /* Units. */
    int64_t positions, slots;    /* Products for each chunk, and the sums that they add to. */
    int64_t columns_per_channel; /* In each product. */
    int64_t folds;       /* Of a block's filters, and of its channels, into one of a product's. */
    int64_t filter_unit; /* A product has room for a multiple of so many filters. */
    int64_t spare, spare_per_filter, spare_per_channel; /* Floats of om_filter_task.spare. */
    int64_t pixels_per_unit;                            /* Of the result's gradient, at most. */
    double depth_per_unit;                              /* In all the products together. */
    double cycles_per_vector; /* To pack one row of a product's operand. */
    void (*add_chunk)(om_filter_task *task, int64_t first, int64_t count);
    void (*store)(om_filter_task *task); /* Writes its block of the gradient. */

    int64_t block_filters, block_channels, parts, chunk;
} om_filter_plan;

bool om_filter_plan_direct(om_filter_plan *plan);
bool om_filter_plan_strassen(om_filter_plan *plan);
bool om_filter_plan_winograd(om_filter_plan *plan);
bool om_filter_plan_skipping(om_filter_plan *plan);
bool om_filter_plan_stem(om_filter_plan *plan);
bool om_filter_plan_depthwise(om_filter_plan *plan);

/* Completes a plan with the blocks that take the least estimated time. */
void om_filter_plan_blocks(om_filter_plan *plan);

/* A thread's scratch, in floats. Each position's operands are bands of the result's gradient and
 * then bands of the input; each filter's sums are [slots, columns]. */
typedef struct om_filter_layout {
    int64_t band_stride, input_bands, position_stride;
    int64_t slot_stride, sum_stride;
    int64_t most_listed;
    int64_t operands, sums, spare, end; /* The fetch list comes first. */
} om_filter_layout;

om_filter_layout om_filter_layout_of(const om_filter_plan *plan);

struct om_filter_task {
    const om_filter_plan *plan;
    const float *input, *result_grad; /* At the block's first channel and first filter. */
    int64_t first_channel, filters, channels;
    int64_t begin, end; /* Its units, which it walks again for a side pair. */
    float *block;       /* In the gradient. */
    bool started;       /* The sums hold an earlier chunk. */
    bool stored;        /* The block does. */
    om_filter_layout at;
    float *operands, *sums, *spare;
    uintptr_t *lines;
    int64_t listed;
};

/* Has the next om_filter_multiply fetch what these outputs will read. */
void om_filter_fetch(om_filter_task *task, const om_tile *outputs);
void om_filter_fetch_pixels(om_filter_task *task, int64_t first, int64_t end);

/* Hands over those lines, as a walk of so many steps. */
om_fetch_list om_filter_take_list(om_filter_task *task, int64_t steps);

/* Adds each position's product, of this depth, to its slot's sums. */
void om_filter_multiply(om_filter_task *task, const int32_t *depths, const uint8_t *slots);

/* The same where each position has one depth and a slot of its own. */
void om_filter_multiply_alike(om_filter_task *task, int64_t depth);

/* Stores one filter of the block from [taps, channels]. */
void om_filter_store(const om_filter_task *task, int64_t filter, const float *taps);

/* The outputs from one on, to the end of its line or to the one before end. */
static inline om_tile om_stretch_at(const om_conv_plan *conv, int64_t pixel, int64_t end) {
    int64_t line = pixel / conv->width;
    int64_t x = pixel % conv->width;
    return (om_tile){line / conv->height, line % conv->height, x, 1,
                     om_min(conv->width - x, end - pixel)};
}

static inline bool om_filter_is_pointwise(const om_conv_plan *conv) {
    return om_window_is_pointwise(&(om_window){2, {conv->input.y, conv->input.x}});
}

/* The pixel that a tile's first output reads, if the window is pointwise. */
static inline const float *om_pointwise_input(const om_filter_task *task, const om_tile *at) {
    const om_conv_source *in = &task->plan->conv.input;
    int64_t line = at->image * in->height + at->y * in->y.stride;
    return task->input + (line * in->width + at->x * in->x.stride) * in->channels;
}

static inline int64_t om_filter_taps(const om_filter_plan *plan) {
    return plan->conv.input.y.size * plan->conv.input.x.size;
}

static inline int64_t om_filter_floats(const om_filter_plan *plan) {
    return plan->groups * plan->filters * plan->channels * om_filter_taps(plan);
}

om_status om_prepare_filter_grad(const om_cpu_settings *settings, om_step *step);

#endif
