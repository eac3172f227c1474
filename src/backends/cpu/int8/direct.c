/* Any integer convolution as a product whose rows are output pixels: of bytes or, where that could
 * overflow 16 bits, by pairs of bytes or of bytes widened to words. A plain 1x1 reads its input
 * where it lies. */
#include "backends/cpu/int8/gather.h"

enum { BLOCK_BYTES = 24576, LEAST_ROWS = 24, MOST_ROWS = 240, CACHED_WEIGHTS = 262144 };
enum { STREAMING_ROWS = 100 };

static bool has_words(const om_qconv_plan *plan) {
    return plan->algorithm == &om_qconv_words;
}

static int64_t row_bytes(const om_qconv_plan *plan) {
    return plan->depth * (has_words(plan) ? 2 : 1);
}

static bool has_pairs(const om_qconv_plan *plan) {
    return plan->algorithm == &om_qconv_pairs;
}

static int64_t spare_offset(const om_qconv_plan *plan) {
    return (row_bytes(plan) + (has_pairs(plan) ? 4 * plan->spare_rows : 0)) *
           plan->kernels->conv.panel;
}

static int64_t panel_bytes(const om_qconv_plan *plan) {
    int64_t list = (plan->spare_rows + 1) * (int64_t)sizeof(int32_t);
    return spare_offset(plan) + (has_pairs(plan) ? om_round_up(list, OM_CACHE_LINE) : 0);
}

static bool reads_in_place(const om_qconv_plan *plan) {
    const om_conv_source *in = &plan->input;
    return in->y.size * in->x.size == 1 && in->y.stride * in->x.stride == 1 &&
           in->height == plan->height && in->width == plan->width &&
           in->channels == plan->groups * plan->depth;
}

static int64_t gathered_stride(const om_qconv_plan *plan) {
    return reads_in_place(plan) ? 0 : om_byte_stride(plan->depth + OM_GATHER_SLACK);
}

static int64_t widened_stride(const om_qconv_plan *plan) {
    return has_words(plan) ? om_byte_stride(row_bytes(plan)) : 0;
}

static void pack(const om_qconv_plan *plan, int64_t channel, const int8_t *row, void *packed) {
    int64_t panel = plan->kernels->conv.panel;
    int64_t columns = plan->channels / plan->groups;
    int64_t strip = channel / columns * plan->blocks.strips + channel % columns / panel;
    int8_t *to = (int8_t *)packed + strip * panel_bytes(plan) + channel % columns % panel * 4;
    bool words = has_words(plan);
    for (int64_t i = 0, count = row_bytes(plan) / 4; i < count; i++, to += 4 * panel) {
        if (words) {
            memcpy(to, (int16_t[]){row[2 * i], row[2 * i + 1]}, 4);
        } else {
            memcpy(to, row + 4 * i, 4);
        }
    }
}

/* The second weight of each crowded pair moves to a spare row, which the panel's columns share. */
static void pack_pairs(const om_qconv_plan *plan, int64_t channel, const int8_t *row,
                       void *packed) {
    pack(plan, channel, row, packed);
    int64_t panel = plan->kernels->conv.panel;
    int8_t *weights = (int8_t *)packed + channel / panel * panel_bytes(plan);
    om_spare_rows *spare = (void *)(weights + spare_offset(plan));
    for (int64_t i = 1; i < plan->depth; i += 2) {
        if (om_pair_is_crowded(row + i - 1)) {
            int32_t quad = (int32_t)(i - i % 4);
            int64_t found = 0;
            while (found < spare->count && spare->offsets[found] != quad) {
                found++;
            }
            spare->offsets[found] = quad;
            spare->count += found == spare->count;
            int8_t *column = weights + channel % panel * 4 + i % 4;
            column[(plan->depth + 4 * found) * panel] = row[i];
            column[quad * panel] = 0;
        }
    }
}

/* Points args at a block's rows, which a thread prepares once for all its tasks on them. */
static void find_rows(const om_qconv_call *call, int64_t group, const om_block *block,
                      om_conv_scratch *scratch, om_qgemm *args) {
    const om_qconv_plan *plan = call->plan;
    int64_t number = group * plan->blocks.row_blocks + block->row_block;
    bool held = scratch->held_rows == number;
    scratch->held_rows = number;
    uint8_t *gathered = (uint8_t *)scratch->floats;
    if (reads_in_place(plan)) {
        args->a_stride = plan->input.channels;
        args->a = call->input + block->first_row * args->a_stride + group * plan->depth;
    } else {
        args->a_stride = gathered_stride(plan);
        args->a = gathered;
        if (!held) {
            om_gather_bytes(call, group, block, gathered, args->a_stride);
        }
    }
    if (has_words(plan)) {
        uint8_t *widened = gathered + plan->blocks.block_rows * gathered_stride(plan);
        for (int64_t row = 0; !held && row < block->rows; row++) {
            plan->kernels->conv.widen((int16_t *)(widened + row * widened_stride(plan)),
                                      args->a + row * args->a_stride, plan->depth);
        }
        args->a_stride = widened_stride(plan);
        args->a = widened;
    }
}

static void run_task(void *job, int64_t task, int thread) {
    const om_qconv_call *call = job;
    const om_qconv_plan *plan = call->plan;
    const om_qconv_kernels *kernels = &plan->kernels->conv;
    int64_t tasks_per_group = plan->tasks / plan->groups;
    int64_t group = task / tasks_per_group;
    om_block block = om_block_of(&plan->blocks, task % tasks_per_group);
    int64_t columns = plan->channels / plan->groups;
    int64_t first_column = block.first_strip * kernels->panel;
    int64_t strip_bytes = panel_bytes(plan);
    const int8_t *weights = call->weights + group * plan->blocks.strips * strip_bytes;
    om_qgemm args = {
        .rows = block.rows,
        .depth = row_bytes(plan),
        .columns = om_min(block.strips * kernels->panel, columns - first_column),
        .b = weights + block.first_strip * strip_bytes,
        .panel_bytes = strip_bytes,
        .spare_offset = spare_offset(plan),
        .next_b = block.row_block && plan->weight_bytes <= CACHED_WEIGHTS
                      ? NULL
                      : weights + block.next_strip * strip_bytes,
        .target =
            om_qconv_target_at(&call->target, block.first_row, group * columns + first_column),
    };
    find_rows(call, group, &block, om_thread_scratch(call->operands, thread), &args);
    (has_words(plan)   ? kernels->word_product
     : has_pairs(plan) ? kernels->pair_product
                       : kernels->byte_product)(&args);
}

static bool applies(const om_qconv_plan *plan) {
    return has_pairs(plan)
               ? plan->kernels->conv.pair_product && plan->groups == 1 && plan->depth <= INT32_MAX
               : has_words(plan) || plan->has_headroom;
}

/* For one row and one vector of columns. Crowded pairs may fall in the same spare row. */
static double vector_cycles(const om_qconv_plan *plan) {
    const om_qconv_kernels *kernels = &plan->kernels->conv;
    double quads = (double)row_bytes(plan) / 4;
    double crowding = (double)plan->crowded_pairs / (double)plan->blocks.strips / quads;
    return quads * (has_words(plan)   ? kernels->word_cycles
                    : has_pairs(plan) ? kernels->pair_cycles * (2 - exp(-crowding))
                                      : kernels->byte_cycles);
}

/* A block's input and output stay in the first-level cache, unless the weights do not fit the
 * second: then each pass over them must serve many rows. */
static bool plan_product(om_qconv_plan *plan) {
    const om_qconv_kernels *kernels = &plan->kernels->conv;
    if (!applies(plan)) {
        return false;
    }
    int64_t columns = plan->channels / plan->groups;
    om_blocks *blocks = &plan->blocks;
    *blocks = (om_blocks){.runs = 1,
                          .run_rows = plan->images * plan->height * plan->width,
                          .unit = kernels->tile_rows,
                          .strips = om_ceil_div(columns, kernels->panel)};
    blocks->block_strips = blocks->strips;
    int64_t group_bytes = blocks->strips * panel_bytes(plan);
    int64_t least = group_bytes <= CACHED_WEIGHTS ? LEAST_ROWS : STREAMING_ROWS;
    int64_t cached = om_min(MOST_ROWS, BLOCK_BYTES / (row_bytes(plan) + columns));
    om_blocks_cut(blocks, om_max(least, cached), least, plan->threads);

    plan->byte_bias = has_words(plan) ? 0 : kernels->byte_bias;
    plan->tasks = plan->groups * blocks->row_blocks * blocks->strip_blocks;
    plan->weight_bytes = (size_t)(plan->groups * group_bytes);
    int64_t prepared = blocks->block_rows * (gathered_stride(plan) + widened_stride(plan));
    plan->thread_bytes = om_qconv_thread_bytes(prepared);

    const double bytes_per_cycle = 12;
    double vectors = (double)blocks->block_rows *
                     (double)om_ceil_div(om_min(columns, blocks->block_strips * kernels->panel),
                                         plan->kernels->lanes);
    plan->cycles =
        om_blocks_cycles(blocks, plan->groups, plan->threads, (double)prepared / bytes_per_cycle,
                         vectors * vector_cycles(plan));
    return true;
}

const om_qconv_algorithm om_qconv_bytes = {"bytes", plan_product, pack, run_task, NULL};
const om_qconv_algorithm om_qconv_pairs = {"pairs", plan_product, pack_pairs, run_task, NULL};
const om_qconv_algorithm om_qconv_words = {"words", plan_product, pack, run_task, NULL};
