/* A window of 7 rows at stride 2, as in a ResNet's first layer: Winograd's algorithm down the
 * columns, and a direct product along the rows, which with 3 channels is where the depth is.
 *
 * Even input lines meet 4 of the taps and odd lines 3, each at stride 1. F(4, 4) and F(4, 3) on the
 * same points share their output transform, so 4 output lines take 13 multiplies in place of 28. */
#include "backends/cpu/conv_plan.h"
#include "core/arithmetic.h"

#include <math.h>
#include <string.h>

enum { TAPS = 7, LINES = 4, POINTS = OM_COMBINED_ROWS, AT_ONE = 0, AT_INFINITY = 5 };

/* Pixels of a task, whose sums then stay in the second-level cache. */
enum { MOST_WIDTH = 128 };

/* The odd lines do without the last. */
static const double points[POINTS] = {1, 0, -1, 0.5, -2, INFINITY, -0.5};

/* For even and odd lines, and each point: the polynomial whose roots are the other points. */
static const float input_transform[2][POINTS][OM_COMBINED_ROWS] = {
    {{0, -0.5F, -0.75F, 1.75F, 3, 1},
     {0.5F, 0.25F, -2.5F, -1.25F, 2, 1},
     {0, 0.5F, -0.25F, -2.25F, 1, 1},
     {0, -1, -2.5F, 0, 2.5F, 1},
     {0, 0.25F, 0, -1.25F, 0, 1},
     {0, 0.5F, 0.25F, -2.5F, -1.25F, 2, 1},
     {0, 1, -1.5F, -2, 1.5F, 1}},
    {{0, -1, 0.5F, 2.5F, 1},
     {1, -1.5F, -2, 1.5F, 1},
     {0, 1, -2.5F, 0.5F, 1},
     {0, -2, -1, 2, 1},
     {0, 0.5F, -1, -0.5F, 1},
     {0, 1, -1.5F, -2, 1.5F, 1}},
};

/* The points' powers. */
static const float output_transform[LINES][POINTS] = {
    {1, 1, 1, 1, 1, 0, 1},
    {1, 0, -1, 0.5F, -2, 0, -0.5F},
    {1, 0, 1, 0.25F, 4, 0, 0.25F},
    {1, 0, -1, 0.125F, -8, 1, -0.125F},
};

static int phases_at(int point) {
    return point == POINTS - 1 ? 1 : 2;
}

/* What a tap of one phase's filter adds to the transformed weight at a point. */
static double tap_factor(int phase, int point, int tap) {
    if (point == AT_INFINITY) {
        return 2 * tap + phase >= TAPS - 2;
    }
    double divisor = 0;
    for (int power = OM_COMBINED_ROWS - 1; power >= 0; power--) {
        divisor = divisor * points[point] + input_transform[phase][point][power];
    }
    return pow(points[point], tap) / divisor;
}

static void pack_strip(const om_conv_plan *plan, const float *stored, float *strip) {
    int64_t count = plan->product.strip_floats / 2;
    for (int point = 0; point < POINTS; point++) {
        for (int phase = 0; phase < phases_at(point); phase++) {
            double factors[TAPS] = {0};
            for (int tap = phase; tap < TAPS; tap += 2) {
                factors[tap] = tap_factor(phase, point, tap / 2);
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

/* Floats of one input line under this many windows. */
static int64_t line_floats(const om_conv_source *in, int64_t windows) {
    return ((windows - 1) * in->x.stride + in->x.size) * in->channels;
}

/* A stretch of up to 4 output lines, and its scratch. */
typedef struct task {
    const om_conv_call *call;
    int64_t image, y, x, width;
    float *zeros, *line, *rows, *sums, *product;
} task;

/* Transforms one phase's lines at a point, and lays each window out in its row. */
static void transform_lines(const task *work, int point, int phase) {
    const om_conv_plan *plan = work->call->plan;
    const om_conv_source *in = &plan->input;
    int64_t origin = (work->x * in->x.stride - in->x.pad_before) * in->channels;
    int64_t first = om_max(0, origin);
    int64_t end = om_min(in->width * in->channels, origin + line_floats(in, work->width));
    if (first < end) {
        const float *lines[OM_COMBINED_ROWS];
        for (int64_t i = 0; i < OM_COMBINED_ROWS; i++) {
            int64_t y = 2 * (work->y + i) + phase - in->y.pad_before;
            bool used = y >= 0 && y < in->height && i + phase < OM_COMBINED_ROWS;
            lines[i] = used ? work->call->input + first +
                                  (work->image * in->height + y) * in->width * in->channels
                            : work->zeros;
        }
        plan->kernels->combine_rows(lines, input_transform[phase][point], end - first,
                                    &(om_target){.data = work->line + (first - origin)});
    }
    int64_t window = plan->product.depth / 2;
    plan->kernels->copy_rows(work->rows + phase * window, om_scratch_stride(2 * window), work->line,
                             in->x.stride * in->channels, work->width, window);
}

static void multiply_at(const task *work, int point, om_lookahead *lookahead) {
    const om_conv_plan *plan = work->call->plan;
    om_product product = plan->product;
    om_activations rows = {work->rows, work->width, om_scratch_stride(product.depth), NULL};
    product.depth = product.depth / 2 * phases_at(point);
    om_product_weights weights =
        om_conv_block_weights(work->call, point, &(om_block){.strips = product.strips});
    /* Every power of 1 is 1, so a bias added there reaches each line once. */
    om_target sums = {.data = work->sums + point * work->width * plan->channels,
                      .stride = plan->channels,
                      .bias = point == AT_ONE ? work->call->target.bias : NULL};
    om_product_run(&product, &rows, &weights, &sums, work->product, lookahead);
}

static void transform_sums(const task *work) {
    enum { CHUNK = 512 }; /* Stays in the first-level cache from line to line. */
    const om_conv_plan *plan = work->call->plan;
    om_target whole = work->call->target;
    whole.bias = NULL;
    int64_t length = work->width * plan->channels;
    for (int64_t start = 0; start < length; start += CHUNK) {
        const float *sums[POINTS];
        for (int point = 0; point < POINTS; point++) {
            sums[point] = work->sums + point * length + start;
        }
        for (int64_t y = work->y; y < om_min(plan->height, work->y + LINES); y++) {
            int64_t pixel = (work->image * plan->height + y) * plan->width + work->x;
            om_target target = om_target_at(&whole, pixel, start);
            plan->kernels->combine_rows(sums, output_transform[y - work->y],
                                        om_min(CHUNK, length - start), &target);
        }
    }
}

/* A thread's scratch, as offsets in floats. It starts with a line of zeros. */
typedef struct layout {
    int64_t line, rows, sums, product, end;
} layout;

static layout layout_of(const om_conv_plan *plan) {
    int64_t width = plan->blocks.block_rows;
    layout at = {.line = om_scratch_stride(line_floats(&plan->input, width))};
    at.rows = 2 * at.line;
    at.sums = at.rows + width * om_scratch_stride(plan->product.depth);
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
    task work = {call,
                 band / bands,
                 band % bands * LINES,
                 block.first_row % plan->width,
                 block.rows,
                 scratch,
                 scratch + at.line,
                 scratch + at.rows,
                 scratch + at.sums,
                 scratch + at.product};
    memset(scratch, 0, (size_t)at.rows * sizeof(float)); /* The line's padding too. */
    for (int point = 0; point < POINTS; point++) {
        for (int phase = 0; phase < phases_at(point); phase++) {
            transform_lines(&work, point, phase);
        }
        /* The products take turns to fetch the lines that the task ends by writing. */
        int64_t y = om_min(plan->height - 1, work.y + point % LINES);
        om_target line =
            om_target_at(&call->target, (work.image * plan->height + y) * plan->width + work.x, 0);
        om_lookahead lookahead = om_lookahead_over(
            line.data, work.width * plan->channels,
            plan->product.strips * om_product_fetches(&plan->product, work.width));
        multiply_at(&work, point, &lookahead);
    }
    transform_sums(&work);
}

bool om_plan_stem(om_conv_plan *plan) {
    const om_conv_source *in = &plan->input;
    if (in->y.size != TAPS || in->y.stride != 2 || in->y.dilation != 1 || in->x.dilation != 1 ||
        in->x.stride > in->x.size || plan->groups != 1) {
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
