/* A convolution whose windows lie mostly in the padding, as those of a large dilation do. Each tap
 * is a product of its own, over just the pixels for which it falls inside the image. */
#include "backends/cpu/conv_plan.h"

#include <math.h>
#include <string.h>

/* A product takes a batch of a block's pixels. */
enum { BLOCK_PIXELS = 288, BLOCK_COLUMNS = 256, BATCH_PIXELS = 72 };

/* A thread's scratch, as offsets in floats. It starts with the block's sums. */
typedef struct layout {
    int64_t sum_stride, input_stride;
    int64_t terms, inputs, product, end;
} layout;

static layout layout_of(const om_conv_plan *plan) {
    int64_t strips = plan->blocks.block_strips;
    layout at = {om_scratch_stride(strips * plan->product.strip_columns),
                 om_scratch_stride(plan->input.channels),
                 0,
                 0,
                 0,
                 0};
    at.terms = plan->blocks.block_rows * at.sum_stride;
    at.inputs = at.terms + BATCH_PIXELS * at.sum_stride;
    at.product = at.inputs + BATCH_PIXELS * at.input_stride;
    at.end = at.product + om_product_scratch_floats(&plan->product, BATCH_PIXELS, strips);
    return at;
}

static om_product product_of_tap(const om_conv_plan *plan) {
    om_product product = plan->product;
    product.depth = plan->input.channels;
    return product;
}

/* A row of the block, and the input pixel that a tap brings to it. */
typedef struct pairing {
    int64_t row, source;
} pairing;

static int64_t find_pairings(const om_conv_plan *plan, const om_block *block, int64_t tap,
                             pairing *found) {
    const om_conv_source *in = &plan->input;
    int64_t down = tap / in->x.size * in->y.dilation - in->y.pad_before;
    int64_t across = tap % in->x.size * in->x.dilation - in->x.pad_before;
    int64_t count = 0;
    for (int64_t row = 0; row < block->rows; row++) {
        int64_t line = (block->first_row + row) / plan->width;
        int64_t y = line % plan->height * in->y.stride + down;
        int64_t x = (block->first_row + row) % plan->width * in->x.stride + across;
        if (y >= 0 && y < in->height && x >= 0 && x < in->width) {
            found[count++] = (pairing){row, (line / plan->height * in->height + y) * in->width + x};
        }
    }
    return count;
}

static void add_batch(const om_conv_call *call, const om_product_weights *weights,
                      const pairing *pairings, int64_t count, float *scratch) {
    const om_conv_plan *plan = call->plan;
    om_product product = product_of_tap(plan);
    layout at = layout_of(plan);
    om_activations rows = {.data = scratch + at.inputs, .rows = count, .stride = at.input_stride};
    om_target terms = {.data = scratch + at.terms, .stride = at.sum_stride};
    for (int64_t i = 0; i < count; i++) {
        plan->kernels->copy_rows(scratch + at.inputs + i * rows.stride, 0,
                                 call->input + pairings[i].source * product.depth, 0, 1,
                                 product.depth);
    }
    om_lookahead nothing = om_lookahead_over(scratch, 0, 1);
    om_product_run(&product, &rows, weights, &terms, scratch + at.product, &nothing);
    for (int64_t i = 0; i < count; i++) {
        float *sums = scratch + pairings[i].row * at.sum_stride;
        plan->kernels->scale_row(terms.data + i * terms.stride, NULL, weights->columns,
                                 &(om_target){.data = sums, .residual = sums});
    }
}

static void run_task(void *job, int64_t task, int thread) {
    const om_conv_call *call = job;
    const om_conv_plan *plan = call->plan;
    om_block block = om_block_of(&plan->blocks, task);
    om_product_weights weights = om_conv_block_weights(call, 0, &block);
    float *sums = om_scratch_of(call, thread)->floats;
    int64_t stride = layout_of(plan).sum_stride;
    memset(sums, 0, (size_t)(block.rows * stride) * sizeof *sums);
    for (int64_t tap = 0; tap < plan->input.y.size * plan->input.x.size; tap++) {
        pairing pairings[BLOCK_PIXELS];
        int64_t count = find_pairings(plan, &block, tap, pairings);
        weights.upcoming = weights.first_strip;
        for (int64_t done = 0, batches = om_ceil_div(count, BATCH_PIXELS); batches > 0; batches--) {
            int64_t batch = (count - done) / batches;
            add_batch(call, &weights, pairings + done, batch, sums);
            done += batch;
        }
        weights.first_strip += plan->input.channels * plan->kernels->panel;
    }
    for (int64_t row = 0; row < block.rows; row++) {
        om_target target = om_target_at(&call->target, block.first_row + row,
                                        block.first_strip * plan->product.strip_columns);
        plan->kernels->scale_row(sums + row * stride, NULL, weights.columns, &target);
    }
}

static double mean_taps_inside(const om_window_axis *axis, int64_t inputs, int64_t outputs) {
    int64_t total = 0;
    for (int64_t output = 0; output < outputs; output++) {
        om_tap_range taps = om_taps_within(axis, output, 0, inputs);
        total += taps.end - taps.first;
    }
    return (double)total / (double)outputs;
}

bool om_plan_sparse(om_conv_plan *plan) {
    const om_conv_source *in = &plan->input;
    if (om_conv_spreads(plan) || plan->groups > 1 || plan->side.channels || in->channels == 0) {
        return false;
    }
    om_product *product = &plan->product;
    om_product_init(product, plan->kernels, false, in->y.size * in->x.size * in->channels,
                    plan->channels);
    plan->matrices = 1;
    om_blocks *blocks = &plan->blocks;
    *blocks = (om_blocks){.runs = 1,
                          .run_rows = plan->images * plan->height * plan->width,
                          .unit = 1,
                          .strips = product->strips,
                          .block_strips = BLOCK_COLUMNS / product->strip_columns};
    om_blocks_cut(blocks, BLOCK_PIXELS, BATCH_PIXELS, plan->threads);
    plan->tasks = blocks->row_blocks * blocks->strip_blocks;
    plan->run_task = run_task;
    plan->thread_bytes = om_thread_bytes(layout_of(plan).end);

    /* Uneven tasks, and batches that wait for their weights, waste about a fifth. */
    const double waste = 1.2;
    const double per_pairing = 60;
    const double per_vector_moved = 3;
    double taps = (double)(in->y.size * in->x.size);
    double share = mean_taps_inside(&in->y, in->height, plan->height) *
                   mean_taps_inside(&in->x, in->width, plan->width) / taps;
    double pixels = share * (double)blocks->block_rows;
    int64_t batch = om_min(BATCH_PIXELS, (int64_t)pixels + 1);
    int64_t moved = in->channels + 2 * blocks->block_strips * product->strip_columns;
    om_product of_tap = product_of_tap(plan);
    double per_batch = (double)blocks->block_strips * om_product_strip_cycles(&of_tap, batch);
    double per_tap =
        fmax(1, pixels / (double)batch) * per_batch +
        pixels * (per_pairing + per_vector_moved * (double)moved / plan->kernels->lanes);
    plan->cycles = om_blocks_cycles(blocks, 1, plan->threads, 0, waste * taps * per_tap);
    return true;
}
