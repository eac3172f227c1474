/* 3x3 at stride 1 by Winograd's F(4x4, 3x3), with a quarter of the multiplies and exact sums. The
 * rows of its products are tiles. */
#include "backends/cpu/int8/conv_plan.h"

enum { SIDE = OM_QWINOGRAD_INPUTS, RESULTS = OM_QWINOGRAD_OUTPUTS, SLOTS = OM_QWINOGRAD_SLOTS };
enum { LEAST_TILES = 16, STREAMING_TILES = 32, CACHED_WEIGHTS = 1 << 21 };
enum { MOST_TILES = 48 }; /* In a block, after rounding to whole register tiles. */

static int64_t row_bytes(const om_qconv_plan *plan) {
    return 2 * plan->input.channels;
}

static int64_t strip_bytes(const om_qconv_plan *plan) {
    return SLOTS * row_bytes(plan) * plan->kernels->conv.panel;
}

/* A thread's scratch is the slots [SLOTS, tiles, channels], the sums, and a pixel of padding. */
static int64_t slot_bytes(const om_qconv_plan *plan) {
    return om_byte_stride(plan->blocks.block_rows * row_bytes(plan));
}

static int64_t sum_bytes(const om_qconv_plan *plan) {
    return plan->blocks.block_rows * SLOTS * plan->kernels->conv.panel * (int64_t)sizeof(int32_t);
}

/* 24 times the filter's transform, but 6 times in the last slot: at most 12 times a weight. */
static inline void transform_taps(int a, int b, int c, int *slots, int64_t stride) {
    const int values[SIDE] = {
        6 * a, -4 * (a + b + c), -4 * (a - b + c), a + 2 * b + 4 * c, a - 2 * b + 4 * c, 6 * c};
    for (int64_t i = 0; i < SIDE; i++) {
        slots[i * stride] = values[i];
    }
}

static void pack(const om_qconv_plan *plan, int64_t channel, const int8_t *row, void *packed) {
    int64_t inputs = plan->input.channels;
    int64_t panel = plan->kernels->conv.panel;
    int16_t *column =
        (int16_t *)packed + channel / panel * strip_bytes(plan) / 2 + channel % panel * 2;
    for (int64_t c = 0; c < inputs; c++) {
        int across[3][SIDE];
        int slots[SLOTS];
        for (int64_t y = 0; y < 3; y++) {
            const int8_t *taps = row + 3 * y * inputs + c;
            transform_taps(taps[0], taps[inputs], taps[2 * inputs], across[y], 1);
        }
        for (int x = 0; x < SIDE; x++) {
            transform_taps(across[0][x], across[1][x], across[2][x], slots + x, SIDE);
        }
        for (int64_t slot = 0; slot < SLOTS; slot++) {
            column[(slot * inputs + c - c % 2) * panel + c % 2] = (int16_t)slots[slot];
        }
    }
}

typedef struct tile {
    int64_t image, y, x, height, width;
} tile;

/* Outputs are shared evenly among an axis's tiles, 7 as 4 + 3: short tiles skip multiplies. */
static int64_t tile_start(int64_t length, int64_t index) {
    int64_t count = om_ceil_div(length, RESULTS);
    return length / count * index + om_min(index, length % count);
}

static tile tile_at(const om_qconv_plan *plan, int64_t index) {
    int64_t across = om_ceil_div(plan->width, RESULTS);
    int64_t down = om_ceil_div(plan->height, RESULTS);
    int64_t y = tile_start(plan->height, index / across % down);
    int64_t x = tile_start(plan->width, index % across);
    return (tile){index / across / down, y, x,
                  tile_start(plan->height, index / across % down + 1) - y,
                  tile_start(plan->width, index % across + 1) - x};
}

/* Tall, both, wide, neither: the order that om_slot_rows wants. */
static int group_of(const tile *at) {
    return at->height == RESULTS ? at->width == RESULTS : 2 + (at->width < RESULTS);
}

static om_slot_rows order_tiles(const om_qconv_plan *plan, const om_block *block, tile *ordered) {
    tile tiles[MOST_TILES];
    for (int64_t i = 0; i < block->rows; i++) {
        tiles[i] = tile_at(plan, block->first_row + i);
    }
    int64_t ends[4];
    for (int64_t group = 0, count = 0; group < 4; ends[group++] = count) {
        for (int64_t i = 0; i < block->rows; i++) {
            if (group_of(&tiles[i]) == group) {
                ordered[count++] = tiles[i];
            }
        }
    }
    return (om_slot_rows){slot_bytes(plan), ends[0], ends[1], ends[2]};
}

static void transform_block(const om_qconv_call *call, const tile *tiles, int64_t count,
                            uint8_t *slots) {
    const om_qconv_plan *plan = call->plan;
    const om_conv_source *in = &plan->input;
    uint8_t *padding = slots + SLOTS * slot_bytes(plan) + sum_bytes(plan);
    memset(padding, plan->input_zero, (size_t)in->channels);
    for (int64_t row = 0; row < count; row++) {
        tile at = tiles[row];
        const uint8_t *pixels[SLOTS];
        for (int64_t i = 0; i < SIDE; i++) {
            int64_t y = at.y + i - in->y.pad_before;
            for (int64_t j = 0; j < SIDE; j++) {
                int64_t x = at.x + j - in->x.pad_before;
                pixels[i * SIDE + j] =
                    y >= 0 && y < in->height && x >= 0 && x < in->width
                        ? call->input + ((at.image * in->height + y) * in->width + x) * in->channels
                        : padding;
            }
        }
        plan->kernels->conv.winograd_input((int16_t *)(slots + row * row_bytes(plan)),
                                           slot_bytes(plan) / 2, pixels, in->channels);
    }
}

static void finish_strip(const om_qconv_call *call, const tile *tiles, int64_t count, int64_t strip,
                         const int32_t *sums) {
    const om_qconv_plan *plan = call->plan;
    int64_t panel = plan->kernels->conv.panel;
    for (int64_t row = 0; row < count; row++) {
        tile at = tiles[row];
        om_qconv_target target = om_qconv_target_at(
            &call->target, (at.image * plan->height + at.y) * plan->width + at.x, strip * panel);
        plan->kernels->conv.winograd_output(sums + row * SLOTS * panel, &target, plan->width,
                                            at.height, at.width,
                                            om_min(panel, plan->channels - strip * panel));
    }
}

static void run_task(void *job, int64_t task, int thread) {
    const om_qconv_call *call = job;
    const om_qconv_plan *plan = call->plan;
    om_block block = om_block_of(&plan->blocks, task);
    om_conv_scratch *scratch = om_thread_scratch(call->operands, thread);
    uint8_t *slots = (uint8_t *)scratch->floats;
    int32_t *sums = (int32_t *)(slots + SLOTS * slot_bytes(plan));
    tile tiles[MOST_TILES];
    om_slot_rows rows = order_tiles(plan, &block, tiles);
    if (scratch->held_rows != block.row_block) {
        scratch->held_rows = block.row_block;
        transform_block(call, tiles, block.rows, slots);
    }
    om_qgemm args = {
        .a = slots, .a_stride = row_bytes(plan), .rows = block.rows, .depth = row_bytes(plan)};
    for (int64_t strip = block.first_strip; strip < block.first_strip + block.strips; strip++) {
        args.b = call->weights + strip * strip_bytes(plan);
        bool cached = block.row_block && plan->weight_bytes <= CACHED_WEIGHTS / 4;
        args.next_b =
            cached ? NULL : call->weights + (strip + 1) % plan->blocks.strips * strip_bytes(plan);
        plan->kernels->conv.winograd_products(&args, &rows, sums);
        finish_strip(call, tiles, block.rows, strip, sums);
    }
}

static bool is_plain_3(const om_window_axis *axis) {
    return axis->size == 3 && axis->stride == 1 && axis->dilation == 1;
}

/* The slots along one axis that a tile needs, on average. */
static double mean_slots(int64_t length) {
    int64_t count = om_ceil_div(length, RESULTS);
    return SIDE - 1 + (double)om_max(0, length - (RESULTS - 1) * count) / (double)count;
}

static bool plan_winograd(om_qconv_plan *plan) {
    const om_qconv_kernels *kernels = &plan->kernels->conv;
    const om_conv_source *in = &plan->input;
    int64_t lanes = plan->kernels->lanes;
    if (!is_plain_3(&in->y) || !is_plain_3(&in->x) || plan->groups != 1 ||
        in->channels < 2 * lanes || row_bytes(plan) % OM_QGEMM_DEPTH ||
        plan->largest_sum >= OM_QWINOGRAD_RANGE) {
        return false;
    }
    om_blocks *blocks = &plan->blocks;
    *blocks = (om_blocks){.runs = 1,
                          .run_rows = plan->images * om_ceil_div(plan->height, RESULTS) *
                                      om_ceil_div(plan->width, RESULTS),
                          .unit = kernels->tile_rows,
                          .strips = om_ceil_div(plan->channels, kernels->panel)};
    blocks->block_strips = blocks->strips;
    plan->weight_bytes = (size_t)(blocks->strips * strip_bytes(plan));
    int64_t rows = plan->weight_bytes <= CACHED_WEIGHTS ? LEAST_TILES : STREAMING_TILES;
    om_blocks_cut(blocks, rows, LEAST_TILES, plan->threads);
    plan->tasks = blocks->row_blocks * blocks->strip_blocks;
    plan->thread_bytes =
        om_qconv_thread_bytes(SLOTS * slot_bytes(plan) + sum_bytes(plan) + in->channels);

    const double per_input_vector = 100;
    const double per_output_vector = 100;
    double tiles = (double)blocks->block_rows;
    double vectors = tiles * (double)(blocks->block_strips * kernels->panel) / (double)lanes;
    plan->cycles =
        om_blocks_cycles(blocks, 1, plan->threads,
                         tiles * per_input_vector * (double)in->channels / 2 / (double)lanes,
                         vectors * (mean_slots(plan->height) * mean_slots(plan->width) *
                                        (double)row_bytes(plan) / 4 * kernels->word_cycles +
                                    per_output_vector));
    return true;
}

const om_qconv_algorithm om_qconv_winograd = {"winograd4", plan_winograd, pack, run_task, NULL};
