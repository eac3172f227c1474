/* Any integer convolution on a matrix unit's tiles. A tile's rows are neighbouring pixels of the
 * input, so no window is gathered: a plain 1x1 reads its input where it lies, and any other a
 * padded copy of a block's lines, at one offset for each tap.
 *
 * In that copy, an output's place is its line times a pitch, plus its column. Tiles run on over the
 * places between lines, whose sums are dropped. At a stride, the lines are dealt into planes. */
#include "backends/cpu/int8/conv_plan.h"

enum { MOST_HEIGHT = 16, MOST_WORDS = 16, PANEL = 64, HALF_PANEL = PANEL / 2 };
enum { SMALL_WEIGHTS = 65536, CACHED_WEIGHTS = 1 << 20, BLOCK_BYTES = 1 << 18, LEAST_ROWS = 96 };
enum { MOST_ROWS = 448, MOST_COPY = 1 << 26 };

typedef struct layout {
    /* A run is the taps whose bytes lie together. Its last step may overlap the one before. */
    int64_t run_taps, run_bytes, steps_per_run, step_words, steps;
    bool in_place;
    int64_t place_bytes, pitch, planes;
    int64_t extra_lines; /* Below an image's last line of outputs, in each plane. */
} layout;

static int64_t group_inputs(const om_qconv_plan *plan) {
    return plan->input.channels / plan->groups;
}

static layout layout_of(const om_qconv_plan *plan) {
    const om_conv_source *in = &plan->input;
    layout at = {.run_taps = plan->groups == 1 && in->x.dilation == 1 ? in->x.size : 1,
                 .place_bytes = in->x.stride * in->channels,
                 .pitch = plan->width + (in->x.size - 1) * in->x.dilation / in->x.stride,
                 .planes = om_min(in->y.stride, (in->y.size - 1) * in->y.dilation + 1),
                 .extra_lines = (in->y.size - 1) * in->y.dilation / in->y.stride};
    at.run_bytes = at.run_taps * group_inputs(plan);
    int64_t words = om_ceil_div(at.run_bytes, 4);
    at.steps_per_run = om_ceil_div(words, MOST_WORDS);
    at.step_words = om_ceil_div(words, at.steps_per_run);
    at.steps = in->y.size * (in->x.size / at.run_taps) * at.steps_per_run;
    at.in_place = in->y.size * in->x.size == 1 && in->y.stride * in->x.stride == 1 &&
                  in->height == plan->height && in->width == plan->width &&
                  4 * at.step_words <= at.run_bytes;
    return at;
}

/* In its run. */
static int64_t step_start(const layout *at, int64_t step) {
    int64_t bytes = 4 * at->step_words;
    return om_max(0, om_min(step % at->steps_per_run * bytes, at->run_bytes - bytes));
}

static int64_t panel_bytes(const layout *at) {
    return at->steps * at->step_words * 4 * PANEL;
}

/* A panel is [2 halves, steps, 2 tiles, words, 16 columns, 4 bytes]. */
static void pack(const om_qconv_plan *plan, int64_t channel, const int8_t *row, void *packed) {
    layout at = layout_of(plan);
    int64_t columns = plan->channels / plan->groups;
    int64_t column = channel % columns;
    int64_t step_bytes = 4 * at.step_words;
    int8_t *to = (int8_t *)packed + channel / columns * plan->blocks.strips * panel_bytes(&at) +
                 column / HALF_PANEL * panel_bytes(&at) / 2 + column / 16 % 2 * step_bytes * 16 +
                 column % 16 * 4;
    for (int64_t step = 0; step < at.steps; step++, to += step_bytes * HALF_PANEL) {
        int8_t weights[4 * MOST_WORDS] = {0};
        int64_t first = step % at.steps_per_run * step_bytes;
        memcpy(weights + first - step_start(&at, step),
               row + step / at.steps_per_run * at.run_bytes + first,
               (size_t)om_min(step_bytes, at.run_bytes - first));
        for (int64_t word = 0; word < at.step_words; word++) {
            memcpy(to + word * 4 * 16, weights + 4 * word, 4);
        }
    }
}

/* Of the copy of a block, counted from the block's first line. */
static int64_t line_in_copy(const om_qconv_plan *plan, const layout *at, int64_t first,
                            int64_t line) {
    return line - first + (line / plan->height - first / plan->height) * at->extra_lines;
}

static int64_t plane_bytes(const om_qconv_plan *plan, const layout *at) {
    int64_t lines = plan->blocks.block_rows / plan->width;
    int64_t images = om_min(plan->images, 1 + om_ceil_div(lines - 1, plan->height));
    return at->in_place ? 0 : (lines + images * at->extra_lines) * at->pitch * at->place_bytes;
}

/* The last tile reads on past the last place. */
static int64_t copy_bytes(const om_qconv_plan *plan, const layout *at) {
    int64_t slack = at->in_place ? 0 : MOST_HEIGHT * at->place_bytes + OM_CACHE_LINE;
    return om_round_up(at->planes * plane_bytes(plan, at) + slack, OM_CACHE_LINE);
}

static void copy_line(const om_qconv_call *call, int64_t image, int64_t y, uint8_t *to,
                      int64_t bytes) {
    const om_conv_source *in = &call->plan->input;
    int64_t before = om_min(bytes, in->x.pad_before * in->channels);
    int64_t inside =
        y >= 0 && y < in->height ? om_min(bytes - before, in->width * in->channels) : 0;
    memset(to, call->plan->input_zero, (size_t)before);
    if (inside) {
        memcpy(to + before, call->input + (image * in->height + y) * in->width * in->channels,
               (size_t)inside);
    }
    memset(to + before + inside, call->plan->input_zero, (size_t)(bytes - before - inside));
}

static void copy_block(const om_qconv_call *call, const layout *at, const om_block *block,
                       uint8_t *to) {
    const om_qconv_plan *plan = call->plan;
    const om_window_axis *axis = &plan->input.y;
    int64_t line_bytes = at->pitch * at->place_bytes;
    int64_t between_planes = plane_bytes(plan, at);
    int64_t end = (block->first_row + block->rows) / plan->width;
    for (int64_t line = block->first_row / plan->width; line < end;) {
        int64_t top = line % plan->height;
        int64_t lines = om_min(end - line, plan->height - top);
        for (int64_t y = top; y < top + lines + at->extra_lines; y++, to += line_bytes) {
            for (int64_t plane = 0; plane < at->planes; plane++) {
                copy_line(call, line / plan->height, y * axis->stride + plane - axis->pad_before,
                          to + plane * between_planes, line_bytes);
            }
        }
        line += lines;
    }
}

static void list_steps(const om_qconv_plan *plan, const layout *at, int64_t *offsets) {
    const om_conv_source *in = &plan->input;
    int64_t between_planes = plane_bytes(plan, at);
    for (int64_t tap = 0; tap < in->y.size * in->x.size; tap += at->run_taps) {
        int64_t y = tap / in->x.size * in->y.dilation;
        int64_t run = y % in->y.stride * between_planes +
                      y / in->y.stride * at->pitch * at->place_bytes +
                      tap % in->x.size * in->x.dilation * in->channels;
        for (int64_t step = 0; step < at->steps_per_run; step++) {
            *offsets++ = run + step_start(at, step);
        }
    }
}

/* Covers a block's places with an even number of tiles, which it returns. tiles may be NULL. */
static int64_t list_tiles(const om_qconv_plan *plan, const layout *at, const om_block *block,
                          om_qtile *tiles) {
    int64_t height = plan->tile_rows;
    int64_t last_start = at->in_place ? plan->blocks.run_rows - height : INT64_MAX;
    int64_t span = at->in_place ? block->rows : plan->width;
    int64_t first_line = block->first_row / plan->width;
    int64_t count = 0;
    int64_t start = -height;
    om_qtile tile = {0};
    for (int64_t row = 0, line = first_line; row < block->rows; line++) {
        int64_t place =
            at->in_place ? block->first_row : line_in_copy(plan, at, first_line, line) * at->pitch;
        for (int64_t end = place + span; place < end;) {
            if (place >= start + height) {
                start = om_min(place, last_start);
                tile = (om_qtile){.offset = start * at->place_bytes, .first_row = row};
                count++;
            }
            int64_t taken = om_min(end, start + height) - place;
            tile.wanted |= ((1U << taken) - 1) << (place - start);
            if (tiles) {
                tiles[count - 1] = tile;
            }
            place += taken;
            row += taken;
        }
    }
    if (tiles && count % 2) {
        tiles[count] = (om_qtile){.offset = tile.offset};
    }
    return om_round_up(count, 2);
}

/* A thread's scratch: the copy, the steps' offsets, and the tiles after their count. */
typedef struct tile_list {
    int64_t count;
    om_qtile tiles[];
} tile_list;

static void run_task(void *job, int64_t task, int thread) {
    const om_qconv_call *call = job;
    const om_qconv_plan *plan = call->plan;
    layout at = layout_of(plan);
    int64_t across = plan->blocks.strip_blocks;
    int64_t group = task / across % plan->groups;
    om_block block =
        om_block_of(&plan->blocks, task / across / plan->groups * across + task % across);

    om_conv_scratch *scratch = om_thread_scratch(call->operands, thread);
    uint8_t *copy = (uint8_t *)scratch->floats;
    int64_t *offsets = (int64_t *)(copy + copy_bytes(plan, &at));
    tile_list *list = (tile_list *)(offsets + at.steps);
    if (scratch->held_rows < 0) {
        list_steps(plan, &at, offsets);
    }
    if (scratch->held_rows != block.row_block) {
        scratch->held_rows = block.row_block;
        list->count = list_tiles(plan, &at, &block, list->tiles);
        if (!at.in_place) {
            copy_block(call, &at, &block, copy);
        }
    }
    int64_t columns = plan->channels / plan->groups;
    int64_t first_column = block.first_strip * PANEL;
    const int8_t *weights = call->weights + group * plan->blocks.strips * panel_bytes(&at);
    bool small = plan->blocks.strips * panel_bytes(&at) <= SMALL_WEIGHTS;
    bool cached = small || (block.row_block && plan->weight_bytes <= CACHED_WEIGHTS);
    plan->kernels->conv.tile_product(&(om_qtiles){
        .a = (at.in_place ? call->input : copy) + group * group_inputs(plan),
        .a_stride = at.place_bytes,
        .offsets = offsets,
        .steps = at.steps,
        .step_words = at.step_words,
        .tiles = list->tiles,
        .count = list->count,
        .height = plan->tile_rows,
        .pass = cached ? 2 : list->count,
        .b = weights + block.first_strip * panel_bytes(&at),
        .next_b = cached ? NULL : weights + block.next_strip * panel_bytes(&at),
        .columns = om_min(block.strips * PANEL, columns - first_column),
        .target =
            om_qconv_target_at(&call->target, block.first_row, group * columns + first_column),
    });
}

/* For half a panel. A step takes as long however few rows and words it has. */
static double block_cycles(const om_qconv_plan *plan, const layout *at) {
    const double per_step = 64;
    const double per_pair = 80;
    om_block block = om_block_of(&plan->blocks, 0);
    double pairs = (double)list_tiles(plan, at, &block, NULL) / 2;
    return pairs * ((double)at->steps * per_step + per_pair);
}

static bool plan_tiles(om_qconv_plan *plan) {
    const om_conv_source *in = &plan->input;
    if (!plan->kernels->conv.tile_product || !in->channels || om_qconv_is_depthwise(plan)) {
        return false;
    }
    layout at = layout_of(plan);
    int64_t columns = plan->channels / plan->groups;
    om_blocks *blocks = &plan->blocks;
    *blocks = (om_blocks){.runs = 1,
                          .run_rows = plan->images * plan->height * plan->width,
                          .unit = at.in_place ? (int64_t)2 * MOST_HEIGHT : plan->width,
                          .strips = om_ceil_div(columns, PANEL)};
    blocks->block_strips = blocks->strips;
    int64_t cached = om_min(MOST_ROWS, BLOCK_BYTES / (at.planes * at.place_bytes));
    om_blocks_cut(blocks, om_max((int64_t)2 * LEAST_ROWS, cached), LEAST_ROWS, plan->threads);
    int64_t units = blocks->block_rows / blocks->unit;
    double lines = (double)units * (double)(1 + at.extra_lines);
    if (!at.in_place &&
        (double)at.planes * lines * (double)at.pitch * (double)at.place_bytes > MOST_COPY) {
        return false;
    }
    plan->tile_rows = om_min(MOST_HEIGHT, blocks->run_rows);
    plan->tasks = plan->groups * blocks->row_blocks * blocks->strip_blocks;
    plan->weight_bytes = (size_t)(plan->groups * blocks->strips * panel_bytes(&at));
    plan->thread_bytes =
        om_qconv_thread_bytes(copy_bytes(plan, &at) + (at.steps + 1) * (int64_t)sizeof(int64_t) +
                              (blocks->block_rows + 1) * (int64_t)sizeof(om_qtile));

    const double bytes_per_cycle = 16;
    const double per_call = 400;
    int64_t halves = om_ceil_div(om_min(columns, blocks->block_strips * PANEL), HALF_PANEL);
    plan->cycles =
        om_blocks_cycles(blocks, plan->groups, plan->threads,
                         (double)copy_bytes(plan, &at) / bytes_per_cycle / (double)plan->groups,
                         per_call + (double)halves * block_cycles(plan, &at));
    return true;
}

const om_qconv_algorithm om_qconv_tiles = {"tiles", plan_tiles, pack, run_task, NULL};
