/* Convolution with one filter for each channel. A task is a line of the output. */
#include "backends/cpu/taps.h"
#include "core/arithmetic.h"

static void run_task(void *job, int64_t line, int thread) {
    (void)thread;
    const om_conv_call *call = job;
    const om_conv_plan *plan = call->plan;
    const om_conv_source *in = &plan->input;
    const float *image = call->input + line / plan->height * in->height * in->width * in->channels;
    int64_t panel = plan->kernels->panel;
    om_tap_range down = om_taps_within(&in->y, line % plan->height, 0, in->height);
    for (int64_t x = 0; x < plan->width; x++) {
        om_tap_range across = om_taps_within(&in->x, x, 0, in->width);
        om_taps taps = om_taps_of(in, image, down, across);
        om_depthwise_weights weights = {
            .first = call->weights + (down.first * in->x.size + across.first) * panel,
            .row_stride = in->x.size * panel,
            .panel_stride = plan->product.strip_floats,
        };
        om_target target = om_target_at(&call->target, line * plan->width + x, 0);
        plan->kernels->depthwise(&taps, &weights, &target);
    }
}

bool om_plan_depthwise(om_conv_plan *plan) {
    if (plan->input.channels != plan->groups || plan->channels != plan->groups ||
        plan->side.channels) {
        return false;
    }
    /* The weights are packed like a product's: a row for each tap, a column for each channel. */
    int64_t taps = plan->input.y.size * plan->input.x.size;
    om_product_init(&plan->product, plan->kernels, false, taps, plan->channels);
    plan->matrices = 1;
    plan->tasks = plan->images * plan->height;
    plan->run_task = run_task;
    plan->thread_bytes = om_thread_bytes(0);
    plan->cycles = (double)(om_ceil_div(plan->tasks, plan->threads) * plan->width) * (double)taps *
                   (double)om_ceil_div(plan->channels, plan->kernels->lanes);
    return true;
}
