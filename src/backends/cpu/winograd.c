/* 3x3 convolution by Winograd's algorithm: a block of tiles is transformed, multiplied by each slot
 * of the weights and transformed back, all in cache. */
#include "backends/cpu/packing.h"
#include "backends/cpu/winograd_tiles.h"
#include "core/arithmetic.h"

#include <string.h>

enum { TAPS = 9, SLOTS = OM_MAX_SLOTS * OM_MAX_SLOTS };

/* Measured with a second-level cache of 512 KiB. */
enum { BLOCK_COLUMNS = 128, LEAST_TILES = 24, USUAL_TILES = 25, MOST_TILES = 30 };
enum { CROSSED_TILES = 50 };                     /* With one of 1 MiB. */
enum { PACKED_COLUMNS = 32, PACKED_TILES = 64 }; /* Where tasks pack. */
enum { BANDED_COLUMNS = 64, MOST_BANDED_STRIPS = BANDED_COLUMNS / 4 };

/* Each position that a tile needs has a row, in the transformed input and in the sums. A slot's
 * rows are adjacent, so that one product serves them. Row 0 stands in for skipped positions. */
typedef struct slot_rows {
    int32_t first[SLOTS + 1];
} slot_rows;

/* Lists the tiles too, of which there are at most PACKED_TILES. */
static slot_rows count_rows(const om_conv_plan *plan, int64_t first_tile, int64_t tiles,
                            om_tile *found) {
    const om_winograd_form *form = plan->algorithm->form;
    int32_t of_size[OM_MAX_TILE + 1][OM_MAX_TILE + 1] = {{0}};
    for (int64_t i = 0; i < tiles; i++) {
        found[i] = om_tile_at(plan, first_tile + i);
        of_size[found[i].height][found[i].width]++;
    }
    slot_rows rows = {{1}};
    for (int size = 0; size < form->outputs * form->outputs; size++) {
        int height = size / form->outputs + 1;
        int width = size % form->outputs + 1;
        for (int y = 0; of_size[height][width] && y < form->span; y++) {
            for (int x = 0; form->first_output[y] < height && x < form->span; x++) {
                rows.first[1 + form->slot[y] * form->slots + form->slot[x]] +=
                    form->first_output[x] < width ? of_size[height][width] : 0;
            }
        }
    }
    for (int slot = 0; slot < plan->matrices; slot++) {
        rows.first[slot + 1] += rows.first[slot];
    }
    return rows;
}

/* Takes a tile's rows from the front of what is left of each slot. */
static void take_rows(const om_winograd_form *form, const om_tile *t, slot_rows *left,
                      int64_t stride, int32_t *offsets) {
    for (int y = 0; y < form->span; y++) {
        int32_t *first = &left->first[(ptrdiff_t)form->slot[y] * form->slots];
        int64_t width = form->first_output[y] < t->height ? t->width : 0;
        for (int x = 0; x < form->span; x++) {
            *offsets++ =
                form->first_output[x] < width ? first[form->slot[x]]++ * (int32_t)stride : 0;
        }
    }
}

static int64_t tap_floats(const om_conv_plan *plan) {
    return plan->product.depth * plan->kernels->panel;
}

static om_winograd_filter_row_fn *filter_row(const om_conv_plan *plan) {
    return plan->bf16 ? plan->bf16->winograd_filter_row : plan->kernels->winograd_filter_row;
}

/* A thread's scratch, as offsets in floats. It starts with a pixel of zeros. */
typedef struct layout {
    int64_t input_stride, sum_stride, slot_stride;
    int64_t inputs, sums, taps, slots, product, end;
} layout;

static layout layout_of(const om_conv_plan *plan) {
    const om_winograd_form *form = plan->algorithm->form;
    const om_blocks *blocks = &plan->blocks;
    int64_t rows = 1 + blocks->block_rows * form->span * form->span;
    int64_t sharing = form->span - form->slots + 1; /* Positions of the last slot. */
    int64_t most_in_slot = blocks->block_rows * sharing * sharing;
    layout at = {.input_stride = plan->bf16 ? om_product_pair_stride(&plan->product)
                                            : om_scratch_stride(plan->block_inputs),
                 .sum_stride =
                     om_scratch_stride(blocks->block_strips * plan->product.strip_columns)};
    at.inputs = om_scratch_stride(plan->block_inputs);
    at.sums = at.inputs + rows * at.input_stride;
    at.taps = at.sums + rows * at.sum_stride;
    int64_t packed = plan->tasks_pack ? blocks->block_strips : 0;
    at.slot_stride = om_scratch_stride(packed * plan->product.strip_floats);
    at.slots = at.taps + packed * TAPS * tap_floats(plan);
    at.product = at.slots + form->slots * at.slot_stride;
    at.end =
        at.product + om_product_scratch_floats(&plan->product, most_in_slot, blocks->block_strips);
    return at;
}

typedef struct task {
    const om_conv_call *call;
    const om_winograd_form *form;
    int64_t index;
    om_block block;
    const om_tile *tiles;
    slot_rows rows;
    layout at;
    float *scratch;
} task;

static int64_t inputs_of_strips(const om_conv_plan *plan, int64_t first, int64_t count) {
    return om_band_start(plan, first + count - 1) - om_band_start(plan, first) +
           plan->product.depth;
}

static void transform_inputs(const task *work) {
    const om_conv_plan *plan = work->call->plan;
    const om_winograd_form *form = work->form;
    const float *input = work->call->input + om_band_start(plan, work->block.first_strip);
    int64_t channels = inputs_of_strips(plan, work->block.first_strip, work->block.strips);
    float *zeros = work->scratch;
    memset(zeros, 0, (size_t)channels * sizeof(float));
    slot_rows left = work->rows;
    for (int64_t i = 0; i < work->block.rows; i++) {
        om_tile t = work->tiles[i];
        const float *pixels[OM_MAX_POSITIONS];
        om_tile_inputs(plan, &t, input, zeros, pixels);
        int32_t offsets[OM_MAX_POSITIONS];
        take_rows(form, &t, &left, work->at.input_stride, offsets);
        (plan->bf16 ? plan->bf16->winograd_input : plan->kernels->winograd_input)[form->kind](
            pixels, channels, work->scratch + work->at.inputs, offsets, OM_BAND);
    }
}

/* The offset of the first input pixel that a tile reads and no tile above it does, or nearly. */
static int64_t fresh_input(const om_conv_plan *plan, int64_t index) {
    const om_conv_source *in = &plan->input;
    om_tile t = om_tile_at(plan, index);
    int64_t line = t.image * in->height + (t.y ? t.y * in->y.stride / plan->spread_y + 1 : 0);
    return om_min(line, plan->images * in->height) * in->width * in->channels;
}

/* Fetches the lines that the next block adds. Each of a block's tasks fetches a share. */
static om_lookahead look_ahead(const task *work) {
    const om_conv_plan *plan = work->call->plan;
    const om_block *block = &work->block;
    int64_t next = block->first_row + block->rows + om_tiles_across(plan) - 1;
    int64_t first = fresh_input(plan, next);
    int64_t end =
        om_conv_thread_goes_on(plan, work->index) ? fresh_input(plan, next + block->rows) : first;
    int64_t share = om_max(0, end - first) / plan->blocks.strips;

    int64_t mean_rows = work->rows.first[plan->matrices] / plan->matrices;
    return om_lookahead_over(work->call->input + first + block->first_strip * share, share,
                             plan->matrices * om_product_fetches(&plan->product, mean_rows));
}

static om_product_weights stored_weights(const task *work, int slot) {
    const om_conv_plan *plan = work->call->plan;
    om_product_weights weights = om_conv_block_weights(work->call, slot, &work->block);
    weights.upcoming = slot + 1 < plan->matrices
                           ? weights.first_strip + om_conv_matrix_floats(plan)
                           : om_conv_block_weights(work->call, 0, &work->block).upcoming;
    return weights;
}

/* Transforms the task's strips as they are needed, a row of slots at a time. */
static om_product_weights fresh_weights(const task *work, int slot) {
    const om_conv_plan *plan = work->call->plan;
    const om_product *product = &plan->product;
    float *slots = work->scratch + work->at.slots;
    int64_t stride = work->at.slot_stride;
    for (int64_t i = 0; slot % work->form->slots == 0 && i < work->block.strips; i++) {
        float *taps = work->scratch + work->at.taps + i * TAPS * tap_floats(plan);
        if (slot == 0) {
            om_pack_panel(work->call, (work->block.first_strip + i) * product->strip_columns, taps);
        }
        filter_row(plan)(work->form, slot / work->form->slots, taps, tap_floats(plan),
                         slots + i * product->strip_floats, stride);
    }
    const float *first = slots + slot % work->form->slots * stride;
    return (om_product_weights){
        .first_strip = first, .strips = work->block.strips, .upcoming = first + stride};
}

static void multiply_slots(const task *work) {
    const om_conv_plan *plan = work->call->plan;
    om_lookahead lookahead = look_ahead(work);
    const layout *at = &work->at;
    int64_t steps[MOST_BANDED_STRIPS] = {0};
    for (int64_t i = 0; plan->banded && i + 1 < work->block.strips; i++) {
        int64_t strip = work->block.first_strip + i;
        steps[i] = om_band_start(plan, strip + 1) - om_band_start(plan, strip);
    }
    /* The weights' zero padding too: the output transform reads whole vectors. */
    int64_t before_last = (work->block.strips - 1) * plan->product.strip_columns;
    int64_t columns =
        before_last +
        om_strip_width(&plan->product,
                       work->block.first_strip * plan->product.strip_columns + before_last);
    for (int slot = 0; slot < plan->matrices; slot++) {
        int64_t first = work->rows.first[slot];
        float *inputs = work->scratch + at->inputs + first * at->input_stride;
        om_activations rows = {inputs, work->rows.first[slot + 1] - first, at->input_stride, inputs,
                               .steps = plan->banded ? steps : NULL};
        om_product_weights weights =
            (plan->tasks_pack ? fresh_weights : stored_weights)(work, slot);
        weights.columns = columns;
        om_target sums = {.data = work->scratch + at->sums + first * at->sum_stride,
                          .stride = at->sum_stride};

        if (plan->tasks_pack) { /* With so few strips, the wait is for the next slot's rows. */
            lookahead =
                om_lookahead_over(rows.data + rows.rows * rows.stride, rows.rows * rows.stride,
                                  weights.strips * om_product_fetches(&plan->product, rows.rows));
        }
        om_product_run(&plan->product, &rows, &weights, &sums, work->scratch + at->product,
                       &lookahead);
    }
}

static void transform_outputs(const task *work) {
    const om_conv_plan *plan = work->call->plan;
    float *sums = work->scratch + work->at.sums;
    memset(sums, 0, (size_t)work->at.sum_stride * sizeof(float));
    int32_t offsets[OM_MAX_POSITIONS];
    om_winograd_output args = {
        .sums = sums,
        .offsets = offsets,
        .line_stride = plan->input.y.dilation * plan->width * plan->channels,
        .channels = om_min(work->block.strips * plan->product.strip_columns,
                           plan->channels - work->block.first_strip * plan->product.strip_columns),
    };
    slot_rows left = work->rows;
    for (int64_t i = 0; i < work->block.rows; i++) {
        om_tile t = work->tiles[i];
        take_rows(work->form, &t, &left, work->at.sum_stride, offsets);
        args.height = t.height;
        args.width = t.width;
        args.target =
            om_target_at(&work->call->target, (t.image * plan->height + t.y) * plan->width + t.x,
                         work->block.first_strip * plan->product.strip_columns);
        args.target.stride *= plan->input.x.dilation;
        plan->kernels->winograd_output[work->form->kind](&args);
    }
}

static void run_task(void *job, int64_t index, int thread) {
    const om_conv_call *call = job;
    const om_conv_plan *plan = call->plan;
    om_conv_scratch *scratch = om_scratch_of(call, thread);
    om_block block = om_block_of(&plan->blocks, index);
    om_tile tiles[PACKED_TILES];
    task work = {.call = call,
                 .form = plan->algorithm->form,
                 .index = index,
                 .block = block,
                 .tiles = tiles,
                 .rows = count_rows(plan, block.first_row, block.rows, tiles),
                 .at = layout_of(plan),
                 .scratch = scratch->floats};
    if (scratch->held_rows != block.row_block || plan->banded) {
        scratch->held_rows = block.row_block;
        transform_inputs(&work);
    }
    multiply_slots(&work);
    transform_outputs(&work);
}

/* Weights that are packed for one run, or in bf16, are not worth double precision. */
static void pack_strip(const om_conv_plan *plan, const float *taps, int64_t width, float *strip) {
    const om_winograd_form *form = plan->algorithm->form;
    int64_t count = plan->product.depth * width;
    int64_t stride = om_conv_matrix_floats(plan);
    if (!plan->packs_each_run && !plan->bf16) {
        plan->kernels->winograd_filter(form, taps, count, strip, stride);
        return;
    }
    for (int row = 0; row < form->slots; row++) {
        filter_row(plan)(form, row, taps, count, strip + row * stride * form->slots, stride);
    }
}

static void cut_blocks(om_conv_plan *plan) {
    const om_product *product = &plan->product;
    plan->blocks = (om_blocks){.runs = 1,
                               .run_rows = om_tile_count(plan),
                               .unit = 1,
                               .strips = product->strips,
                               .block_strips = (plan->banded ? BANDED_COLUMNS : BLOCK_COLUMNS) /
                                               product->strip_columns};
    /* Wider layers have more weights to stream for each block, and so take more tiles at once. */
    int64_t wanted = om_min(om_max(USUAL_TILES, product->depth / 4), MOST_TILES);
    if (plan->tasks_pack) {
        plan->blocks.block_strips = om_max(1, PACKED_COLUMNS / product->strip_columns);
        om_blocks_cut(&plan->blocks, PACKED_TILES, PACKED_TILES, plan->threads);
        return;
    }
    if (product->crossed) {
        plan->blocks.block_strips = OM_CROSSED_PANELS;
        wanted = CROSSED_TILES;
    }
    om_blocks_cut(&plan->blocks, wanted, LEAST_TILES, plan->threads);
}

static void estimate(om_conv_plan *plan) {
    const double per_vector_in = 4;
    const double per_vector_out = 3.5;
    const double per_row = 6;
    const double per_vector_packed = 10;
    const om_blocks *blocks = &plan->blocks;
    const om_winograd_form *form = plan->algorithm->form;
    int64_t tiles = om_ceil_div(blocks->run_rows, blocks->blocks_per_run);
    om_tile first_tiles[PACKED_TILES];
    slot_rows rows = count_rows(plan, 0, tiles, first_tiles);
    double positions = (double)(tiles * form->span * form->span);
    double lanes = plan->kernels->lanes;
    double columns = (double)(blocks->block_strips * plan->product.strip_columns);
    double per_task = positions * (per_row + per_vector_out * columns / lanes);
    for (int slot = 0; slot < plan->matrices; slot++) {
        int64_t count = rows.first[slot + 1] - rows.first[slot];
        per_task += (double)blocks->block_strips * om_product_strip_cycles(&plan->product, count);
    }
    if (plan->tasks_pack) {
        per_task +=
            per_vector_packed * (double)(plan->matrices * plan->product.depth) * columns / lanes;
    }
    double transforming =
        positions * (per_row + per_vector_in * (double)plan->block_inputs / lanes);
    if (plan->banded) {
        per_task += transforming;
        transforming = 0;
    }
    plan->cycles = om_blocks_cycles(blocks, 1, plan->threads, transforming, per_task);
}

/* The most input channels that one strip's groups have. */
static int64_t band_depth(const om_conv_plan *plan) {
    int64_t width = plan->product.strip_columns;
    int64_t per_group = plan->channels / plan->groups;
    int64_t groups = 1;
    for (int64_t column = 0; plan->banded && column < plan->channels; column += width) {
        int64_t last = om_min(plan->channels, column + width) - 1;
        groups = om_max(groups, last / per_group - column / per_group + 1);
    }
    return groups * (plan->input.channels / plan->groups);
}

static int64_t most_block_inputs(const om_conv_plan *plan) {
    const om_blocks *blocks = &plan->blocks;
    int64_t most = 0;
    for (int64_t first = 0; first < blocks->strips; first += blocks->block_strips) {
        most = om_max(most, inputs_of_strips(plan, first,
                                             om_min(blocks->block_strips, blocks->strips - first)));
    }
    return most;
}

bool om_plan_winograd(om_conv_plan *plan) {
    const om_winograd_form *form = plan->algorithm->form;
    plan->banded = plan->groups > 1;
    if (!om_window_fits_form(plan) ||
        (plan->banded && (plan->transposed || plan->packs_each_run || plan->bf16))) {
        return false;
    }
    om_product_init(&plan->product, plan->kernels, false, plan->input.channels, plan->channels);
    if (plan->input.channels && om_conv_may_narrow(plan)) {
        om_product_narrow(&plan->product, plan->channels / plan->groups);
        plan->product.depth = band_depth(plan);
        plan->product.strip_floats = plan->product.depth * plan->product.strip_columns;
    }
    if (plan->bf16) {
        om_product_use_bf16(&plan->product, plan->bf16);
    }
    plan->matrices = (int64_t)form->slots * form->slots;
    plan->pack_strip = pack_strip;
    /* Where transformed weights would far outweigh the transformed input, they stay in cache. */
    plan->tasks_pack = plan->packs_each_run && 4 * om_tile_count(plan) * form->span * form->span <=
                                                   plan->matrices * plan->channels;
    if ((plan->crosses && (plan->banded || plan->tasks_pack)) || !om_conv_cross(plan)) {
        return false;
    }
    cut_blocks(plan);
    plan->block_inputs = most_block_inputs(plan);
    plan->tasks = plan->blocks.row_blocks * plan->blocks.strip_blocks;
    plan->run_task = run_task;
    plan->thread_bytes = om_thread_bytes(layout_of(plan).end);
    estimate(plan);
    return true;
}
