/* Depthwise convolution by the dot product of bytes, straight from the input. A task is a band of
 * output lines, two at a time, by some whole units of channels. Twin units overlap the last of
 * those, so they go with it. */
#include "backends/cpu/int8/conv_plan.h"

enum { BAND_LINES = 28, LEAST_LINES = 6, SHUFFLED_BYTES = 16 };

static int64_t unit_places(const om_qconv_plan *plan) {
    return (int64_t)4 * plan->kernels->lanes;
}

static int64_t quad_count(const om_qconv_plan *plan) {
    return om_ceil_div(plan->input.y.size, 4);
}

static int64_t unit_bytes(const om_qconv_plan *plan) {
    return plan->input.x.size * quad_count(plan) * 4 * unit_places(plan);
}

static int64_t unit_count(const om_qconv_plan *plan) {
    int64_t places = unit_places(plan);
    return plan->channels / places + om_ceil_div(plan->channels % places, places / 2);
}

/* Zipping deals each 16 channels to a unit's four vectors, four to each. */
static int64_t channel_at(const om_qconv_plan *plan, int64_t place) {
    int64_t places = unit_places(plan);
    int64_t unit = place / places;
    int64_t lane = place % plan->kernels->lanes;
    int64_t byte = lane / 4 * SHUFFLED_BYTES + place % places / plan->kernels->lanes * 4 + lane % 4;
    return om_quads_first_channel(plan->channels, places, unit) +
           (unit < plan->channels / places ? byte : byte % (places / 2));
}

static void pack_unit(const om_qconv_plan *plan, int64_t unit, int64_t channel, const int8_t *row,
                      int8_t *packed) {
    int64_t places = unit_places(plan);
    int64_t side = plan->input.x.size;
    for (int64_t place = 0; place < places; place++) {
        bool own = channel_at(plan, unit * places + place) == channel;
        for (int64_t tap = 0; own && tap < side * side; tap++) {
            int64_t quad = tap % side * quad_count(plan) + tap / side / 4;
            packed[unit * unit_bytes(plan) + (quad * places + place) * 4 + tap / side % 4] =
                row[tap];
        }
    }
}

/* The twin units may hold a channel again. */
static void pack(const om_qconv_plan *plan, int64_t channel, const int8_t *row, void *packed) {
    int64_t own = channel / unit_places(plan);
    for (int64_t unit = own; unit < om_min(own + 3, unit_count(plan)); unit++) {
        pack_unit(plan, unit, channel, row, packed);
    }
}

static void run_task(void *job, int64_t task, int thread) {
    const om_qconv_call *call = job;
    const om_qconv_plan *plan = call->plan;
    const om_conv_source *in = &plan->input;
    om_block block = om_block_of(&plan->blocks, task);
    om_conv_scratch *scratch = om_thread_scratch(call->operands, thread);
    int64_t line_bytes = in->width * in->channels;
    if (scratch->held_rows < 0) { /* It holds a line of padding. */
        scratch->held_rows = 0;
        memset(scratch->floats, plan->input_zero, (size_t)line_bytes);
    }
    om_quads args = {.weights = call->weights,
                     .side = in->x.size,
                     .stride = in->x.stride,
                     .left = -in->x.pad_before,
                     .width = in->width,
                     .outputs = plan->width,
                     .channels = plan->channels,
                     .first_unit = block.first_strip,
                     .end_unit = block.next_strip ? block.next_strip : unit_count(plan),
                     .padding = plan->input_zero,
                     .target = &call->target};
    int64_t image = block.first_row / plan->height;
    const uint8_t *input = call->input + image * in->height * line_bytes;
    for (int64_t done = 0; done < block.rows; done += 2) {
        for (int i = 0; i < 2; i++) {
            int64_t line = block.first_row + om_min(done + i, block.rows - 1);
            int64_t y = (line - image * plan->height) * in->y.stride - in->y.pad_before;
            for (int64_t r = 0; r < args.side; r++, y++) {
                args.rows[i][r] = y >= 0 && y < in->height ? input + y * line_bytes
                                                           : (const uint8_t *)scratch->floats;
            }
            args.results[i] = call->target.bytes + line * plan->width * plan->channels;
        }
        plan->kernels->conv.quads_lines(&args);
    }
}

static bool applies(const om_qconv_plan *plan) {
    const om_conv_source *in = &plan->input;
    return plan->kernels->conv.quads_lines && om_qconv_is_depthwise(plan) && plan->tame &&
           !plan->has_residual && plan->channels >= unit_places(plan) / 2 &&
           (in->x.size == 3 || in->x.size == 5) && in->y.size == in->x.size && in->x.stride <= 2 &&
           in->x.dilation * in->y.dilation == 1;
}

static bool plan_quads(om_qconv_plan *plan) {
    if (!applies(plan)) {
        return false;
    }
    int64_t places = unit_places(plan);
    om_blocks *blocks = &plan->blocks;
    *blocks = (om_blocks){.runs = plan->images,
                          .run_rows = plan->height,
                          .unit = 2,
                          .strips = om_max(1, plan->channels / places)};
    blocks->block_strips = blocks->strips;
    om_blocks_cut(blocks, BAND_LINES / om_min(plan->input.y.stride, 2), LEAST_LINES, plan->threads);
    plan->byte_bias = plan->kernels->conv.byte_bias;
    plan->places = unit_count(plan) * places;
    plan->tasks = blocks->row_blocks * blocks->strip_blocks;
    plan->weight_bytes = (size_t)(unit_count(plan) * unit_bytes(plan));
    plan->thread_bytes = om_qconv_thread_bytes(plan->input.width * plan->channels);
    plan->cycles = 0; /* Nothing else comes near it. */
    return true;
}

const om_qconv_algorithm om_qconv_quads = {"quads", plan_quads, pack, run_task, channel_at};
