/* Convolution in narrow groups that have as many outputs as inputs. A task
 * copies some lines of some channels, with their padding, and multiplies them a vector at a time.
 */
#include "backends/cpu/conv_plan.h"
#include "core/arithmetic.h"

#include <string.h>

enum { MOST_STEPS = 128, MOST_APART = 8 };
enum { BLOCK_CHANNELS = 64, BLOCK_FLOATS = 65536, LEAST_PIXELS = 48 };

static int64_t group_channels(const om_conv_plan *plan) {
    return plan->channels / plan->groups;
}

static int64_t pixel_floats(const om_conv_plan *plan) {
    return om_scratch_stride(plan->blocks.block_strips * plan->product.strip_columns);
}

static int64_t line_floats(const om_conv_plan *plan) {
    return om_inputs_under(&plan->input.x, plan->width) * pixel_floats(plan);
}

static void copy_lines(const om_conv_call *call, const om_block *block, int64_t channel,
                       int64_t channels, float *to) {
    const om_conv_plan *plan = call->plan;
    const om_conv_source *in = &plan->input;
    int64_t image = block->first_row / plan->height;
    int64_t top = block->first_row % plan->height * in->y.stride - in->y.pad_before;
    int64_t pixel = pixel_floats(plan);
    int64_t across = om_inputs_under(&in->x, plan->width);
    int64_t first = om_min(om_max(0, in->x.pad_before), across);
    int64_t end = om_max(first, om_min(across, in->width + in->x.pad_before));
    for (int64_t y = top; y < top + om_inputs_under(&in->y, block->rows);
         y++, to += across * pixel) {
        if (y < 0 || y >= in->height || first == end) {
            memset(to, 0, (size_t)(across * pixel) * sizeof(float));
            continue;
        }
        /* Lanes past the last channel are never stored, but must not be slow to multiply. */
        int64_t before = channels % plan->kernels->lanes ? end : first;
        memset(to, 0, (size_t)(before * pixel) * sizeof(float));
        memset(to + end * pixel, 0, (size_t)((across - end) * pixel) * sizeof(float));
        int64_t at = (image * in->height + y) * in->width + first - in->x.pad_before;
        plan->kernels->copy_rows(to + first * pixel, pixel,
                                 call->input + at * in->channels + channel, in->channels,
                                 end - first, channels);
    }
}

static int64_t list_offsets(const om_conv_plan *plan, int64_t *offsets) {
    const om_conv_source *in = &plan->input;
    int64_t steps = 0;
    for (int64_t tap = 0; tap < in->y.size * in->x.size; tap++) {
        for (int64_t c = 0; c < group_channels(plan); c += plan->kernels->lanes) {
            offsets[steps++] = tap / in->x.size * in->y.dilation * line_floats(plan) +
                               tap % in->x.size * in->x.dilation * pixel_floats(plan) + c;
        }
    }
    return steps;
}

static void run_task(void *job, int64_t task, int thread) {
    const om_conv_call *call = job;
    const om_conv_plan *plan = call->plan;
    const om_conv_source *in = &plan->input;
    int64_t lanes = plan->kernels->lanes;
    om_block block = om_block_of(&plan->blocks, task);
    om_product_weights weights = om_conv_block_weights(call, 0, &block);
    int64_t channel = block.first_strip * plan->product.strip_columns;
    float *lines = om_scratch_of(call, thread)->floats;
    copy_lines(call, &block, channel, weights.columns, lines);

    int64_t offsets[MOST_STEPS];
    int64_t pixel_step = in->x.stride * pixel_floats(plan);
    om_diagonal_product args = {
        .offsets = offsets,
        .steps = list_offsets(plan, offsets),
        .rounds = om_min(lanes, group_channels(plan)) * lanes / plan->kernels->panel,
        .rows = block.rows * plan->width,
        .columns = plan->width,
        .pixel_step = pixel_step,
        .line_step = in->y.stride * line_floats(plan) - (plan->width - 1) * pixel_step,
    };
    int64_t floats = plan->product.depth * lanes;
    int64_t fetches = om_ceil_div(args.rows, OM_TILE_ROWS) * args.rounds * args.steps;
    for (int64_t c = 0; c < weights.columns; c += lanes) {
        args.input = lines + c - c % plan->product.strip_columns;
        args.weights = weights.first_strip + c * plan->product.depth;
        args.channels = om_min(lanes, weights.columns - c);
        args.target = om_target_at(&call->target, block.first_row * plan->width, channel + c);
        const float *next = c + lanes < weights.columns ? args.weights + floats : weights.upcoming;
        args.next = om_lookahead_over(next, floats, fetches).walk;
        plan->kernels->diagonal_product(&args);
    }
}

static bool is_short(const om_window_axis *axis) {
    return axis->size <= MOST_STEPS && axis->stride <= MOST_APART && axis->dilation <= MOST_APART;
}

static bool applies(const om_conv_plan *plan) {
    const om_conv_source *in = &plan->input;
    int64_t lanes = plan->kernels->lanes;
    int64_t group = group_channels(plan);
    return plan->groups > 1 && in->channels == plan->channels && !plan->side.channels &&
           !om_conv_spreads(plan) && group * lanes >= plan->kernels->panel &&
           (lanes % group == 0 || group % lanes == 0) && is_short(&in->y) && is_short(&in->x) &&
           in->y.size * in->x.size * om_ceil_div(group, lanes) <= MOST_STEPS;
}

static int64_t copied_floats(const om_conv_plan *plan) {
    return om_inputs_under(&plan->input.y, plan->blocks.block_rows) * line_floats(plan);
}

/* Its rows are lines. */
static void cut_blocks(om_conv_plan *plan) {
    const om_product *product = &plan->product;
    int64_t strips = om_ceil_div(BLOCK_CHANNELS, product->strip_columns);
    plan->blocks = (om_blocks){.runs = plan->images,
                               .run_rows = plan->height,
                               .unit = 1,
                               .strips = product->strips,
                               .block_strips = om_min(product->strips, strips)};
    int64_t least = om_ceil_div(LEAST_PIXELS, plan->width);
    int64_t in_cache = BLOCK_FLOATS / (plan->input.y.stride * line_floats(plan));
    om_blocks_cut(&plan->blocks, om_max(least, in_cache), least, plan->threads);
}

/* The other algorithms take about a quarter longer than their estimates on such narrow products, so
 * this one is made as low. */
static double estimate(const om_conv_plan *plan) {
    const double per_vector_copied = 1.6;
    const double per_multiply = 0.44;
    const double per_vector_stored = 3.2;
    const om_blocks *blocks = &plan->blocks;
    int64_t results = om_round_up(blocks->block_rows * plan->width, OM_TILE_ROWS) *
                      blocks->block_strips * plan->product.strip_columns;
    double per_task =
        per_vector_copied * (double)copied_floats(plan) +
        (double)results * (per_multiply * (double)plan->product.depth + per_vector_stored);
    return om_blocks_cycles(blocks, 1, plan->threads, 0, per_task / plan->kernels->lanes);
}

bool om_plan_diagonals(om_conv_plan *plan) {
    if (!applies(plan)) {
        return false;
    }
    om_product *product = &plan->product;
    int64_t taps = plan->input.y.size * plan->input.x.size;
    om_product_init(product, plan->kernels, false, taps * group_channels(plan), plan->channels);
    /* A strip is a vector of whole groups, or a group of whole vectors. */
    product->strip_columns = om_max(plan->kernels->lanes, group_channels(plan));
    product->strips = om_ceil_div(plan->channels, product->strip_columns);
    product->strip_floats = product->depth * product->strip_columns;
    plan->matrices = 1;

    cut_blocks(plan);
    plan->tasks = plan->blocks.row_blocks * plan->blocks.strip_blocks;
    plan->run_task = run_task;
    plan->thread_bytes = om_thread_bytes(copied_floats(plan));
    plan->cycles = estimate(plan);
    return true;
}
