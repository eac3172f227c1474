/* Convolution by the algorithm in stem_form.h. */
#include "backends/cpu/stem_form.h"
#include "core/arithmetic.h"

enum { TAPS = OM_STEM_TAPS, LINES = OM_STEM_LINES, POINTS = OM_STEM_POINTS };

/* Pixels of a task, whose sums then stay in the second-level cache. */
enum { MOST_WIDTH = 128 };

static void pack_strip(const om_conv_plan *plan, const float *stored, int64_t width, float *strip) {
    int64_t count = plan->product.depth / 2 * width;
    for (int point = 0; point < POINTS; point++) {
        for (int phase = 0; phase < om_stem_phases_at(point); phase++) {
            double factors[TAPS] = {0};
            for (int tap = phase; tap < TAPS; tap += 2) {
                factors[tap] = om_stem_tap_factor(point, tap);
            }
            float *to = strip + point * om_conv_matrix_floats(plan) + phase * count;
            for (int64_t i = 0; i < count; i++) {
                double sum = 0;
                for (int tap = phase; tap < TAPS; tap += 2) {
                    sum += factors[tap] * stored[tap * count + i];
                }
                to[i] = (float)sum;
            }
        }
    }
}

typedef struct task {
    const om_conv_call *call;
    om_stem_input input;
    float *sums, *product;
} task;

static void multiply_at(const task *work, int point, om_lookahead *lookahead) {
    const om_conv_plan *plan = work->call->plan;
    const om_tile *at = &work->input.at;
    om_product product = plan->product;
    om_activations rows = {work->input.rows, at->width, work->input.row_stride, .sums = NULL};
    product.depth = product.depth / 2 * om_stem_phases_at(point);
    om_product_weights weights =
        om_conv_block_weights(work->call, point, &(om_block){.strips = product.strips});
    /* Every power of 1 is 1, so a bias added there reaches each line once. */
    om_target sums = {.data = work->sums + point * at->width * plan->channels,
                      .stride = plan->channels,
                      .bias = point == OM_STEM_AT_ONE ? work->call->target.bias : NULL};
    om_product_run(&product, &rows, &weights, &sums, work->product, lookahead);
}

static void transform_sums(const task *work) {
    enum { CHUNK = 512 }; /* Stays in the first-level cache from line to line. */
    const om_conv_plan *plan = work->call->plan;
    const om_tile *at = &work->input.at;
    om_target whole = work->call->target;
    whole.bias = NULL;
    int64_t length = at->width * plan->channels;
    for (int64_t start = 0; start < length; start += CHUNK) {
        const float *sums[POINTS];
        for (int point = 0; point < POINTS; point++) {
            sums[point] = work->sums + point * length + start;
        }
        for (int64_t y = at->y; y < om_min(plan->height, at->y + LINES); y++) {
            int64_t pixel = (at->image * plan->height + y) * plan->width + at->x;
            om_target target = om_target_at(&whole, pixel, start);
            plan->kernels->combine_rows(sums, om_stem_output_transform[y - at->y],
                                        om_min(CHUNK, length - start), &target);
        }
    }
}

/* A thread's scratch, as offsets in floats. It starts with the input's. */
typedef struct layout {
    int64_t sums, product, end;
} layout;

static layout layout_of(const om_conv_plan *plan) {
    int64_t width = plan->blocks.block_rows;
    layout at = {.sums = om_stem_scratch_floats(plan, width)};
    at.product = at.sums + om_scratch_stride(POINTS * width * plan->channels);
    at.end = at.product + om_product_scratch_floats(&plan->product, width, plan->product.strips);
    return at;
}

static void run_task(void *job, int64_t index, int thread) {
    const om_conv_call *call = job;
    const om_conv_plan *plan = call->plan;
    om_block block = om_block_of(&plan->blocks, index);
    int64_t band = block.first_row / plan->width;
    int64_t bands = om_ceil_div(plan->height, LINES);
    float *scratch = om_scratch_of(call, thread)->floats;
    layout at = layout_of(plan);
    om_tile stretch = {band / bands, band % bands * LINES, block.first_row % plan->width, LINES,
                       block.rows};
    task work = {call, om_stem_begin(plan, call->input, stretch, scratch), scratch + at.sums,
                 scratch + at.product};
    for (int point = 0; point < POINTS; point++) {
        om_stem_transform(&work.input, point);
        /* The products take turns to fetch the lines that the task ends by writing. */
        int64_t y = om_min(plan->height - 1, stretch.y + point % LINES);
        om_target line = om_target_at(
            &call->target, (stretch.image * plan->height + y) * plan->width + stretch.x, 0);
        om_lookahead lookahead = om_lookahead_over(
            line.data, stretch.width * plan->channels,
            plan->product.strips * om_product_fetches(&plan->product, stretch.width));
        multiply_at(&work, point, &lookahead);
    }
    transform_sums(&work);
}

bool om_plan_stem(om_conv_plan *plan) {
    const om_conv_source *in = &plan->input;
    if (!om_stem_fits(plan)) {
        return false;
    }
    om_product *product = &plan->product;
    om_product_init(product, plan->kernels, false, 2 * in->x.size * in->channels, plan->channels);
    plan->matrices = POINTS;
    plan->pack_strip = pack_strip;
    plan->blocks = (om_blocks){.runs = plan->images * om_ceil_div(plan->height, LINES),
                               .run_rows = plan->width,
                               .unit = 1,
                               .strips = 1};
    om_blocks_cut(&plan->blocks, MOST_WIDTH, OM_TILE_ROWS, plan->threads);
    plan->tasks = plan->blocks.row_blocks;
    plan->run_task = run_task;
    plan->thread_bytes = om_thread_bytes(layout_of(plan).end);

    int64_t width = om_ceil_div(plan->width, plan->blocks.blocks_per_run);
    double moved = (double)(width * (POINTS * product->depth + LINES * plan->channels));
    double multiplying = (double)product->strips * om_product_strip_cycles(product, width);
    plan->cycles = om_blocks_cycles(&plan->blocks, 1, plan->threads,
                                    5 * moved / plan->kernels->lanes, POINTS * multiplying);
    return true;
}
