/* Any convolution as a product whose rows are output pixels. A plain 1x1 reads its input where it
 * lies; otherwise a block of rows at a time is gathered into cache. */
#include "backends/cpu/conv_plan.h"
#include "backends/cpu/gather.h"
#include "core/arithmetic.h"

/* Measured with a second-level cache of 512 KiB. Rows are those of one kernel call. */
enum { BLOCK_FLOATS = 12288, CACHED_WEIGHTS = 131072 };
enum { LEAST_ROWS = 18, STREAMING_ROWS = 54, MOST_ROWS = 120 };
enum { SKIPPING_ROWS = 198, SKIPPING_FLOATS = 204800 };

static bool has_same_pixels(const om_conv_plan *plan, const om_conv_source *in) {
    return in->y.size * in->x.size == 1 && in->y.stride * in->x.stride == 1 &&
           in->height == plan->height && in->width == plan->width;
}

static bool reads_in_place(const om_conv_plan *plan) {
    return has_same_pixels(plan, &plan->input) &&
           (plan->side.channels == 0 ||
            (has_same_pixels(plan, &plan->side) &&
             om_product_can_split(&plan->product, plan->input.channels)));
}

static int64_t gathered_floats(const om_conv_plan *plan) {
    return reads_in_place(plan) ? 0
                                : plan->blocks.block_rows * om_scratch_stride(plan->product.depth);
}

static void gather_block(const om_conv_call *call, int64_t group, const om_block *block,
                         float *rows) {
    const om_conv_plan *plan = call->plan;
    int64_t channels = plan->input.channels / plan->groups;
    om_gather gather = {.plan = plan,
                        .source = &plan->input,
                        .data = call->input + group * channels,
                        .channels = channels,
                        .stride = om_scratch_stride(plan->product.depth)};
    om_gather_rows(&gather, block->first_row, block->rows, rows);
    if (plan->side.channels) {
        gather.source = &plan->side;
        gather.data = call->side_input;
        gather.channels = plan->side.channels;
        om_gather_rows(&gather, block->first_row, block->rows, rows + channels);
    }
}

/* The next block would start with a wait for memory, so its input or its target, whichever is
 * larger, is fetched during this one. Each of a block's tasks fetches a share. */
static om_lookahead look_ahead(const om_conv_call *call, int64_t task, const om_block *block) {
    const om_conv_plan *plan = call->plan;
    int64_t first = block->first_row + block->rows;
    int64_t rows = om_conv_thread_goes_on(plan, task)
                       ? om_min(block->rows, plan->images * plan->height * plan->width - first)
                       : 0;
    const float *data = call->target.residual ? call->target.residual : call->target.data;
    int64_t per_row = plan->channels;
    if (reads_in_place(plan) && plan->input.channels >= plan->channels) {
        data = call->input;
        per_row = plan->input.channels;
    }
    int64_t share = rows * per_row / plan->blocks.strips;
    return om_lookahead_over(data + first * per_row + block->first_strip * share, share,
                             om_product_fetches(&plan->product, block->rows));
}

static void run_task(void *job, int64_t task, int thread) {
    const om_conv_call *call = job;
    const om_conv_plan *plan = call->plan;
    const om_product *product = &plan->product;
    /* A block's groups are consecutive, since they share the input's cache lines. */
    int64_t across = plan->blocks.strip_blocks;
    int64_t group = task / across % plan->groups;
    om_block block =
        om_block_of(&plan->blocks, task / across / plan->groups * across + task % across);

    om_conv_scratch *scratch = om_scratch_of(call, thread);
    float *gathered = scratch->floats;
    om_activations rows = {gathered, block.rows, om_scratch_stride(product->depth),
                           .sums = gathered + gathered_floats(plan)};
    if (reads_in_place(plan)) {
        rows.stride = plan->input.channels;
        rows.data = call->input + block.first_row * rows.stride + group * product->depth;
        rows.side_depth = plan->side.channels;
        rows.side = rows.side_depth ? call->side_input + block.first_row * rows.side_depth : NULL;
    }
    if (scratch->held_rows != task / plan->blocks.strip_blocks) {
        scratch->held_rows = task / plan->blocks.strip_blocks;
        if (!reads_in_place(plan)) {
            gather_block(call, group, &block, gathered);
        }
        om_product_prepare(product, call->weights + group * om_conv_matrix_floats(plan), &rows);
    }
    om_product_weights weights = om_conv_block_weights(call, group, &block);
    om_target target =
        om_target_at(&call->target, block.first_row,
                     group * product->columns + block.first_strip * product->strip_columns);
    om_lookahead lookahead = look_ahead(call, task, &block);
    om_product_run(product, &rows, &weights, &target,
                   rows.sums + om_product_sum_floats(product, plan->blocks.block_rows),
                   call->lookahead ? call->lookahead : &lookahead);
}

/* Blocks are small enough to stay in the second-level cache, unless the weights do not fit there
 * beside them: then each pass over the weights must serve many rows. */
static void cut_blocks(om_conv_plan *plan) {
    const om_product *product = &plan->product;
    int64_t pixels = plan->height * plan->width;
    /* Strassen's pairs of rows never join two images: one's NaN must not spoil another. Nor may
     * one's zeros decide whether another is crossed. */
    bool by_image = (product->strassen && pixels % 2) || (product->unskipped && product->crossed);
    int64_t unit = product->unskipped ? OM_SKIPPING_ROWS : product->strassen ? 2 : 1;
    plan->blocks = (om_blocks){.runs = by_image ? plan->images : 1,
                               .run_rows = by_image ? pixels : plan->images * pixels,
                               .unit = unit,
                               .strips = product->strips,
                               .block_strips = OM_MOST_RUN_COLUMNS / product->strip_columns};
    int64_t rows_in_cache = BLOCK_FLOATS / om_max(1, product->depth + product->columns / 2);
    int64_t least = om_conv_matrix_floats(plan) <= CACHED_WEIGHTS ? LEAST_ROWS : STREAMING_ROWS;
    int64_t room = product->crossed ? 2 : 1; /* Those processors have twice the cache. */
    if (product->unskipped) { /* Its short tiles take many rows to repay loading the weights. */
        int64_t rows = om_min(SKIPPING_ROWS, SKIPPING_FLOATS / om_max(1, product->depth));
        om_blocks_cut(&plan->blocks, om_max(STREAMING_ROWS, rows), STREAMING_ROWS - OM_TILE_ROWS,
                      plan->threads);
        return;
    }
    om_blocks_cut(&plan->blocks,
                  om_max(room * least * unit, om_min(room * rows_in_cache, MOST_ROWS * unit)),
                  LEAST_ROWS * unit, plan->threads);
}

bool om_plan_direct(om_conv_plan *plan) {
    const om_conv_source *in = &plan->input;
    int64_t depth = in->channels / plan->groups * in->y.size * in->x.size + plan->side.channels;
    om_product *product = &plan->product;
    if (om_conv_spreads(plan) || !om_product_init(product, plan->kernels, plan->algorithm->strassen,
                                                  depth, plan->channels / plan->groups)) {
        return false;
    }
    if (!product->strassen && depth && om_conv_may_narrow(plan)) {
        om_product_narrow(product, product->columns);
    }
    if (plan->algorithm->skips) {
        product->unskipped = om_unskipped_share(plan);
    }
    if (!om_conv_cross(plan) || (plan->algorithm->skips && (!plan->kernels->skipping || !depth))) {
        return false;
    }
    cut_blocks(plan);
    const om_blocks *blocks = &plan->blocks;
    plan->matrices = plan->groups;

    plan->tasks = plan->groups * blocks->row_blocks * blocks->strip_blocks;
    plan->run_task = run_task;
    plan->writes_rows = plan->groups == 1;
    plan->reads_rows = reads_in_place(plan);
    plan->thread_bytes = om_thread_bytes(
        gathered_floats(plan) + om_product_sum_floats(product, blocks->block_rows) +
        om_product_scratch_floats(product, blocks->block_rows, blocks->block_strips));

    int64_t rows = om_ceil_div(blocks->run_rows, blocks->blocks_per_run);
    double gathering = 2.0 * (double)gathered_floats(plan) / plan->kernels->lanes;
    plan->cycles = om_blocks_cycles(
        blocks, plan->groups, plan->threads, gathering + om_product_prepare_cycles(product, rows),
        (double)blocks->block_strips * om_product_strip_cycles(product, rows));
    return true;
}
