/* The input gradient of any strided convolution. Each pixel of the result's gradient is multiplied
 * by the whole filter, and the terms are added to the pixels that its window read. A task owns a
 * band of the output's lines, so a pixel whose window meets two bands is multiplied twice. */
#include "backends/cpu/conv_plan.h"
#include "core/arithmetic.h"

#include <string.h>

enum { BLOCK_COLUMNS = 256, BLOCK_ROWS = 56 };

/* The window of the convolution that this is the gradient of. */
static om_window_axis forward_axis(const om_window_axis *axis, int64_t spread) {
    return (om_window_axis){.size = axis->size,
                            .stride = spread,
                            .dilation = axis->dilation,
                            .pad_before = om_axis_extent(axis) - 1 - axis->pad_before};
}

static int64_t most_rows(const om_conv_plan *plan) {
    return plan->product.strassen ? 2 * BLOCK_ROWS : BLOCK_ROWS;
}

static int64_t block_strips(const om_conv_plan *plan) {
    return om_min(plan->product.strips, BLOCK_COLUMNS / plan->product.strip_columns);
}

static int64_t term_stride(const om_conv_plan *plan) {
    return om_scratch_stride(block_strips(plan) * plan->product.strip_columns);
}

typedef struct task {
    const om_conv_call *call;
    om_window_axis y, x;
    int64_t first_line, end_line; /* Of the output, numbered through the batch. */
    float *terms;
    om_lookahead lookahead;
    bool started;
} task;

/* The first input line whose tap at this offset falls on an output line or past it. */
static int64_t first_reaching(const task *work, int64_t image, int64_t line, int64_t offset) {
    const om_conv_plan *plan = work->call->plan;
    int64_t distance = om_max(0, line - image * plan->height + work->y.pad_before - offset);
    return image * plan->input.height +
           om_min(plan->input.height, om_ceil_div(distance, work->y.stride));
}

static om_target band_of(const task *work, int64_t *floats) {
    const om_conv_plan *plan = work->call->plan;
    *floats = (work->end_line - work->first_line) * plan->width * plan->channels;
    return om_target_at(&work->call->target, work->first_line * plan->width, 0);
}

/* Put off until a product has had the time to fetch the band. */
static void start_band(task *work) {
    int64_t floats = 0;
    om_target band = band_of(work, &floats);
    if (!work->started && !band.residual) {
        memset(band.data, 0, (size_t)floats * sizeof(float));
    } else if (!work->started && band.residual != band.data) {
        memcpy(band.data, band.residual, (size_t)floats * sizeof(float));
    }
    work->started = true;
}

/* Adds columns [first, end) of one input pixel's terms, which start at terms. */
static void add_terms(const task *work, int64_t group, int64_t pixel, const float *terms,
                      int64_t first, int64_t end) {
    const om_conv_plan *plan = work->call->plan;
    const om_conv_source *in = &plan->input;
    int64_t channels = plan->channels / plan->groups;
    int64_t top = pixel / in->width / in->height * plan->height;
    om_tap_range down =
        om_taps_within(&work->y, pixel / in->width % in->height, om_max(0, work->first_line - top),
                       om_min(plan->height, work->end_line - top));
    om_tap_range across = om_taps_within(&work->x, pixel % in->width, 0, plan->width);
    int64_t together = work->x.dilation == 1 && plan->groups == 1 ? across.end - across.first : 1;
    for (int64_t r = down.first; r < down.end; r++) {
        int64_t line = top + down.origin + r * work->y.dilation;
        for (int64_t s = across.first; s < across.end; s += together) {
            int64_t column = (r * work->x.size + s) * channels;
            int64_t from = om_max(first, column);
            int64_t length = om_min(end, column + together * channels) - from;
            if (length > 0) {
                int64_t at = line * plan->width + across.origin + s * work->x.dilation;
                float *to = work->call->target.data + at * plan->channels + group * channels +
                            from - column;
                plan->kernels->scale_row(terms + (from - first), NULL, length,
                                         &(om_target){.data = to, .residual = to});
            }
        }
    }
}

static void scatter_pixels(task *work, int64_t group, int64_t first_pixel, int64_t count) {
    const om_conv_call *call = work->call;
    const om_conv_plan *plan = call->plan;
    const om_product *product = &plan->product;
    om_target terms = {.data = work->terms, .stride = term_stride(plan)};
    om_activations rows = {
        call->input + first_pixel * plan->input.channels + group * product->depth, count,
        plan->input.channels, .sums = work->terms + most_rows(plan) * terms.stride};
    om_product_prepare(product, call->weights + group * om_conv_matrix_floats(plan), &rows);
    for (om_block block = {0}; block.first_strip < product->strips;
         block.first_strip += block.strips) {
        block.strips = om_min(block_strips(plan), product->strips - block.first_strip);
        block.next_strip = (block.first_strip + block.strips) % product->strips;
        om_product_weights weights = om_conv_block_weights(call, group, &block);
        om_product_run(product, &rows, &weights, &terms,
                       rows.sums + om_product_sum_floats(product, most_rows(plan)),
                       &work->lookahead);
        start_band(work);
        int64_t first = block.first_strip * product->strip_columns;
        for (int64_t i = 0; i < count; i++) {
            add_terms(work, group, first_pixel + i, terms.data + i * terms.stride, first,
                      first + weights.columns);
        }
    }
}

static void run_task(void *job, int64_t index, int thread) {
    const om_conv_call *call = job;
    const om_conv_plan *plan = call->plan;
    om_block block = om_block_of(&plan->blocks, index);
    task work = {.call = call,
                 .y = forward_axis(&plan->input.y, plan->spread_y),
                 .x = forward_axis(&plan->input.x, plan->spread_x),
                 .first_line = block.first_row,
                 .end_line = block.first_row + block.rows,
                 .terms = om_scratch_of(call, thread)->floats};
    int64_t first =
        plan->input.width * first_reaching(&work, work.first_line / plan->height, work.first_line,
                                           om_axis_extent(&work.y) - 1);
    int64_t end = plan->input.width *
                  first_reaching(&work, (work.end_line - 1) / plan->height, work.end_line, 0);
    int64_t floats = 0;
    om_target band = band_of(&work, &floats);
    work.lookahead = om_lookahead_over(
        band.residual ? band.residual : band.data, floats,
        block_strips(plan) *
            om_product_fetches(&plan->product, om_min(end - first, most_rows(plan))));
    for (int64_t count = 0; first < end; first += count) {
        int64_t blocks = om_ceil_div(end - first, most_rows(plan));
        count = om_min(end - first, om_round_up(om_ceil_div(end - first, blocks), 2));
        for (int64_t group = 0; group < plan->groups; group++) {
            scatter_pixels(&work, group, first, count);
        }
    }
    start_band(&work);
}

bool om_plan_scatter(om_conv_plan *plan) {
    const om_conv_source *in = &plan->input;
    om_product *product = &plan->product;
    if (!om_conv_spreads(plan) ||
        !om_product_init(product, plan->kernels, plan->algorithm->strassen,
                         in->channels / plan->groups,
                         in->y.size * in->x.size * (plan->channels / plan->groups))) {
        return false;
    }
    if (plan->bf16) {
        om_product_use_bf16(product, plan->bf16);
    }
    if (!om_conv_cross(plan)) {
        return false;
    }
    plan->matrices = plan->groups;
    plan->taps_are_columns = true;

    /* Strassen's pairs of rows never join two images: one's NaN must not spoil another. */
    bool by_image = product->strassen && in->width % 2;
    int64_t overlap = om_max(0, om_axis_extent(&in->y) - plan->spread_y);
    plan->blocks = (om_blocks){.runs = by_image ? plan->images : 1,
                               .run_rows = by_image ? plan->height : plan->images * plan->height,
                               .unit = plan->spread_y,
                               .strips = 1};
    int64_t lines = plan->spread_y * om_max(1, most_rows(plan) / in->width);
    om_blocks_cut(&plan->blocks, om_max(lines, 16 * overlap), om_max(1, overlap), plan->threads);
    plan->tasks = plan->blocks.row_blocks;
    plan->run_task = run_task;
    plan->thread_bytes = om_thread_bytes(
        most_rows(plan) * term_stride(plan) + om_product_sum_floats(product, most_rows(plan)) +
        om_product_scratch_floats(product, most_rows(plan), block_strips(plan)));

    int64_t pixels = om_ceil_div(plan->blocks.block_rows + overlap, plan->spread_y) * in->width;
    int64_t rows = om_min(pixels, most_rows(plan));
    double adding = (double)rows * (50 + 3.0 * (double)product->columns / plan->kernels->lanes);
    double per_block = om_product_prepare_cycles(product, rows) + adding +
                       (double)product->strips * om_product_strip_cycles(product, rows);
    plan->cycles = om_blocks_cycles(&plan->blocks, plan->groups, plan->threads, 0,
                                    per_block * (double)pixels / (double)rows);
    return true;
}
