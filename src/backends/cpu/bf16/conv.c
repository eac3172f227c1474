/* A convolution or an input gradient in bf16. The direct algorithm's tasks are those of f32's, but
 * a block of rows is rounded into cache first, once for all its strips. The others' drivers serve
 * both precisions. */
#include "backends/cpu/bf16/plans.h"
#include "backends/cpu/gather.h"

/* A side filter has scales of its own, so it is a second product over the same strips. */
static om_product side_product(const om_conv_plan *plan) {
    om_product side = plan->product;
    side.depth = plan->side.channels;
    return side;
}

static int64_t part_floats(const om_product *product) {
    return (om_bf16_pairs(product->depth) + product->scaled) * product->kernels->panel;
}

static void pack_part(const om_product *product, const float *stored, const float *scale,
                      int64_t columns, float *part) {
    int64_t panel = product->kernels->panel;
    product->bf16->pair_rows(
        &(om_row_pairing){stored, panel, product->depth, panel, part, panel, OM_BAND});
    float *scales = part + om_bf16_pairs(product->depth) * panel;
    for (int64_t c = 0; product->scaled && c < panel; c++) {
        scales[c] = scale && c < columns ? scale[c] : 1;
    }
}

void om_bf16_pack_strip(const om_conv_plan *plan, const float *stored, const float *const *scales,
                        int64_t columns, float *strip) {
    const om_product *own = &plan->product;
    pack_part(own, stored, scales[0], columns, strip);
    if (plan->side.channels) {
        om_product side = side_product(plan);
        pack_part(&side, stored + own->depth * plan->kernels->panel, scales[1], columns,
                  strip + part_floats(own));
    }
}

static void round_block(const om_conv_plan *plan, const om_product *product,
                        const om_conv_source *source, const float *data, const om_block *block,
                        float *rounded) {
    if (plan->reads_rows) {
        om_product_prepare(product, NULL,
                           &(om_activations){data + block->first_row * source->channels,
                                             block->rows, source->channels, .sums = rounded});
        return;
    }
    om_gather gather = {.plan = plan,
                        .source = source,
                        .data = data,
                        .channels = source->channels / plan->groups,
                        .stride = 2 * om_product_pair_stride(product),
                        .bf16 = plan->bf16};
    om_product_end_rows(product, block->rows, rounded);
    om_gather_rows(&gather, block->first_row, block->rows, rounded);
}

/* A task fetches its share of the next block's input, if that lies in one piece, and target. */
static void look_ahead(const om_conv_call *call, int64_t task, const om_block *block,
                       om_lookahead *walks) {
    const om_conv_plan *plan = call->plan;
    int64_t first = block->first_row + block->rows;
    int64_t rows = om_conv_thread_goes_on(plan, task)
                       ? om_min(block->rows, plan->images * plan->height * plan->width - first)
                       : 0;
    const float *target = call->target.residual ? call->target.residual : call->target.data;
    const float *data[] = {plan->reads_rows ? call->input : target, target};
    int64_t per_row[] = {plan->reads_rows ? plan->input.channels : plan->channels,
                         plan->reads_rows ? plan->channels : 0};
    int64_t floats = rows * (per_row[0] + per_row[1]) / plan->blocks.strips;
    uintptr_t step =
        om_lookahead_over(NULL, floats, om_product_fetches(&plan->product, block->rows)).walk.step;
    for (int i = 0; i < 2; i++) {
        int64_t share = rows * per_row[i] / plan->blocks.strips;
        const float *start = data[i] + first * per_row[i] + block->first_strip * share;
        walks[i] = (om_lookahead){
            {(uintptr_t)start, step}, (uintptr_t)(start + block->strips * share), NULL};
    }
    walks[0].then = per_row[1] ? &walks[1] : NULL;
}

static int64_t rounded_floats(const om_conv_plan *plan, const om_product *product) {
    return product->depth ? om_product_sum_floats(product, plan->blocks.block_rows) : 0;
}

static void run_task(void *job, int64_t task, int thread) {
    const om_conv_call *call = job;
    const om_conv_plan *plan = call->plan;
    const om_product *own = &plan->product;
    om_product side = side_product(plan);
    int64_t tasks_per_group = plan->tasks / plan->groups;
    int64_t group = task / tasks_per_group;
    om_block block = om_block_of(&plan->blocks, task % tasks_per_group);

    om_conv_scratch *scratch = om_scratch_of(call, thread);
    om_activations rows = {.rows = block.rows, .sums = scratch->floats};
    om_activations side_rows = {.rows = block.rows, .sums = rows.sums + rounded_floats(plan, own)};
    float *spare = side_rows.sums + rounded_floats(plan, &side);
    if (scratch->held_rows != task / plan->blocks.strip_blocks) {
        scratch->held_rows = task / plan->blocks.strip_blocks;
        round_block(plan, own, &plan->input,
                    call->input + group * (plan->input.channels / plan->groups), &block, rows.sums);
        if (side.depth) {
            round_block(plan, &side, &plan->side, call->side_input, &block, side_rows.sums);
        }
    }
    om_lookahead walks[2];
    look_ahead(call, task, &block, walks);
    om_lookahead *lookahead = call->lookahead ? call->lookahead : walks;
    om_product_weights weights = om_conv_block_weights(call, group, &block);
    om_target target = om_target_at(&call->target, block.first_row,
                                    group * own->columns + block.first_strip * own->strip_columns);
    if (!side.depth) {
        om_product_run(own, &rows, &weights, &target, spare, lookahead);
        return;
    }
    /* The first product leaves its sums in the target, as the second's residual. */
    om_product_weights first = weights;
    first.upcoming = weights.first_strip += part_floats(own);
    om_target unfinished = {.data = target.data,
                            .stride = target.stride,
                            .bias = target.bias,
                            .residual = target.residual};
    om_product_run(own, &rows, &first, &unfinished, spare, lookahead);
    target.bias = NULL;
    target.residual = target.data;
    om_product_run(&side, &side_rows, &weights, &target, spare, lookahead);
}

static double rounding_cycles(const om_conv_plan *plan, const om_product *product, int64_t rows) {
    const double per_line_gathered = 4;
    int64_t lines = plan->reads_rows || !product->depth ? 0 : rows * plan->input.y.size;
    return om_product_prepare_cycles(product, rows) + per_line_gathered * (double)lines;
}

static bool plan_direct(om_conv_plan *plan) {
    /* The rows that pass through the cache are f32 at both ends, so the same blocks suit. */
    if (!om_plan_direct(plan)) {
        return false;
    }
    om_product *own = &plan->product;
    own->depth -= plan->side.channels;
    om_product_use_bf16(own, plan->bf16);
    const om_blocks *blocks = &plan->blocks;
    om_product side = side_product(plan);
    plan->run_task = run_task;
    plan->thread_bytes =
        om_thread_bytes(rounded_floats(plan, own) + rounded_floats(plan, &side) +
                        om_product_scratch_floats(own, blocks->block_rows, blocks->block_strips));

    int64_t rows = om_ceil_div(blocks->run_rows, blocks->blocks_per_run);
    double per_strip = om_product_strip_cycles(own, rows) +
                       (side.depth ? om_product_strip_cycles(&side, rows) : 0);
    plan->cycles =
        om_blocks_cycles(blocks, plan->groups, plan->threads,
                         rounding_cycles(plan, own, rows) + rounding_cycles(plan, &side, rows),
                         (double)blocks->block_strips * per_strip);
    return true;
}

static const om_conv_algorithm *counterpart(const om_conv_algorithm *f32) {
    static const om_conv_algorithm direct = {.name = "direct", .plan = plan_direct};
    if (f32->strassen || f32->skips) {
        return NULL;
    }
    return f32->plan == om_plan_direct                 ? &direct
           : f32->plan == om_plan_scatter || f32->form ? f32
                                                       : NULL;
}

bool om_plan_bf16(om_conv_plan *plan, const om_node *node, const om_cpu_settings *settings) {
    plan->bf16 = settings->bf16;
    plan->algorithm = counterpart(plan->algorithm);
    if (!plan->bf16 || !plan->algorithm || !om_multiplies_in_bf16(node) ||
        !plan->algorithm->plan(plan)) {
        return false;
    }
    if (plan->algorithm->form) {
        return plan->bf16->winograd_input[plan->algorithm->form->kind] != NULL;
    }
    om_product *own = &plan->product;
    own->scaled = node->in[OM_CONV_SCALE] || node->in[OM_CONV_SIDE_SCALE];
    om_product side = side_product(plan);
    own->strip_floats = part_floats(own) + (side.depth ? part_floats(&side) : 0);

    /* Packing is priced by its result's size, but reads twice that, and then rounds it. */
    const double unpriced_per_byte = 1.25;
    if (plan->packs_each_run) {
        plan->cycles += unpriced_per_byte * (double)om_conv_weight_bytes(plan) / plan->threads;
    }
    return true;
}
