/* Integer convolution with one filter for each channel. A task is a band of output lines, which it
 * walks down once for each slab of channels and stretch of columns, with the input lines that a
 * window covers as floats in a ring that fits the first-level cache. */
#include "backends/cpu/int8/conv_plan.h"

enum {
    RUN = OM_QDEPTHWISE_RUN,
    STRETCH_PIXELS = 28,
    MOST_REACH = 256,
    BAND_LINES = 28,
    LINES_AHEAD = 2
};

static int64_t slab_channels(const om_qconv_plan *plan) {
    return (int64_t)OM_QDEPTHWISE_VECTORS * plan->kernels->lanes;
}

static int64_t stretch_outputs(const om_qconv_plan *plan) {
    return om_round_up(om_max(1, STRETCH_PIXELS / plan->input.x.stride), RUN);
}

static int64_t line_pixels(const om_qconv_plan *plan, int64_t outputs) {
    return om_inputs_under(&plan->input.x, om_round_up(outputs, RUN));
}

/* After the ring comes a line of padding. */
static int64_t line_floats(const om_qconv_plan *plan) {
    return line_pixels(plan, om_min(plan->width, stretch_outputs(plan))) * slab_channels(plan);
}

static void pack(const om_qconv_plan *plan, int64_t channel, const int8_t *row, void *packed) {
    int64_t lanes = plan->kernels->lanes;
    int64_t taps = plan->input.y.size * plan->input.x.size;
    for (int64_t tap = 0; tap < taps; tap++) {
        ((float *)packed)[(channel / lanes * taps + tap) * lanes + channel % lanes] = row[tap];
    }
}

typedef struct stretch {
    const om_qconv_call *call;
    int64_t image, first_line, end_line, x;
    float *ring;
    int64_t line_floats;
    int64_t origin, first, end; /* A line's pixel 0 in the image, and its pixels that are inside. */
} stretch;

static void sum_slab(const stretch *at, int64_t channel) {
    const om_qconv_plan *plan = at->call->plan;
    const om_qconv_kernels *kernels = &plan->kernels->conv;
    const om_conv_source *in = &plan->input;
    int64_t ring_lines = om_axis_extent(&in->y);
    const float *lines[OM_QDEPTHWISE_TAPS];
    om_qdepthwise args = {
        .lines = lines,
        .weights = (const float *)at->call->weights + channel * in->y.size * in->x.size,
        .rows = in->y.size,
        .taps = in->x.size,
        .stride = in->x.stride,
        .dilation = in->x.dilation,
        .ahead = LINES_AHEAD * plan->width * plan->channels + slab_channels(plan) - 1,
        .outputs = om_min(stretch_outputs(plan), plan->width - at->x),
        .channels = om_min(slab_channels(plan), plan->channels - channel),
    };
    int64_t top = at->first_line * in->y.stride - in->y.pad_before;
    int64_t converted = om_max(0, top);
    for (int64_t line = at->first_line; line < at->end_line; line++, top += in->y.stride) {
        for (; at->first < at->end && converted < om_min(in->height, top + ring_lines);
             converted++) {
            int64_t pixel =
                (at->image * in->height + converted) * in->width + at->origin + at->first;
            kernels->depthwise_input(
                at->ring + converted % ring_lines * at->line_floats +
                    at->first * slab_channels(plan),
                at->call->input + pixel * in->channels + channel, in->channels, at->end - at->first,
                args.channels, LINES_AHEAD * in->width * in->channels + slab_channels(plan) - 1);
        }
        for (int64_t row = 0; row < args.rows; row++) {
            int64_t y = top + row * in->y.dilation;
            bool inside = y >= 0 && y < in->height;
            lines[row] = at->ring + (inside ? y % ring_lines : ring_lines) * at->line_floats;
        }
        args.target = om_qconv_target_at(
            &at->call->target, (at->image * plan->height + line) * plan->width + at->x, channel);
        kernels->depthwise_line(&args);
    }
}

static void fill(float *to, int64_t count, float value) {
    for (int64_t i = 0; i < count; i++) {
        to[i] = value;
    }
}

static void pad_ring(stretch *at) {
    const om_qconv_plan *plan = at->call->plan;
    const om_conv_source *in = &plan->input;
    int64_t slab = slab_channels(plan);
    int64_t pixels = at->line_floats / slab;
    at->origin = at->x * in->x.stride - in->x.pad_before;
    at->first = om_min(pixels, om_max(0, -at->origin));
    at->end = om_max(at->first, om_min(pixels, in->width - at->origin));
    for (int64_t line = 0; line < om_axis_extent(&in->y); line++) {
        float *floats = at->ring + line * at->line_floats;
        fill(floats, at->first * slab, plan->input_zero);
        fill(floats + at->end * slab, (pixels - at->end) * slab, plan->input_zero);
    }
}

static void run_task(void *job, int64_t task, int thread) {
    const om_qconv_call *call = job;
    const om_qconv_plan *plan = call->plan;
    om_block block = om_block_of(&plan->blocks, task);
    om_conv_scratch *scratch = om_thread_scratch(call->operands, thread);
    stretch at = {.call = call,
                  .image = block.first_row / plan->height,
                  .first_line = block.first_row % plan->height,
                  .end_line = block.first_row % plan->height + block.rows,
                  .ring = scratch->floats,
                  .line_floats = line_floats(plan)};
    fill(at.ring + om_axis_extent(&plan->input.y) * at.line_floats, at.line_floats,
         plan->input_zero);
    for (; at.x < plan->width; at.x += stretch_outputs(plan)) {
        pad_ring(&at);
        for (int64_t slab = block.first_strip; slab < block.first_strip + block.strips; slab++) {
            sum_slab(&at, slab * slab_channels(plan));
        }
    }
}

static bool plan_depthwise(om_qconv_plan *plan) {
    const om_conv_source *in = &plan->input;
    int64_t taps = in->y.size * in->x.size;
    if (!om_qconv_is_depthwise(plan) || taps > OM_QDEPTHWISE_TAPS ||
        om_max(om_axis_extent(&in->y), om_axis_extent(&in->x)) > MOST_REACH ||
        in->x.stride > STRETCH_PIXELS) {
        return false;
    }
    om_blocks *blocks = &plan->blocks;
    *blocks = (om_blocks){.runs = plan->images,
                          .run_rows = plan->height,
                          .unit = 1,
                          .strips = om_ceil_div(plan->channels, slab_channels(plan))};
    blocks->block_strips = blocks->strips;
    om_blocks_cut(blocks, BAND_LINES / om_min(in->y.stride, 2), RUN, plan->threads);
    plan->tasks = blocks->row_blocks * blocks->strip_blocks;
    plan->weight_bytes =
        (size_t)(om_round_up(plan->channels, plan->kernels->lanes) * taps) * sizeof(float);
    plan->thread_bytes = om_thread_bytes((om_axis_extent(&in->y) + 1) * line_floats(plan));
    plan->cycles = (double)plan->weight_bytes; /* Only quads, at 0, comes near it. */
    return true;
}

const om_qconv_algorithm om_qconv_depthwise = {"depthwise", plan_depthwise, pack, run_task, NULL};
