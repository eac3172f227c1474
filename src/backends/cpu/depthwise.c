/* Convolution with one filter for each channel. A task is a line of the output. */
#include "backends/cpu/conv_plan.h"
#include "core/arithmetic.h"

/* The taps of a window that fall on pixels, and not on padding or between spread pixels. */
typedef struct live_taps {
    int64_t first, count;
    int64_t pixel; /* Under the first. */
} live_taps;

/* Live taps are this far apart. */
static int64_t tap_step(const om_window_axis *axis, int64_t spread) {
    int64_t step = 1;
    while (step < axis->size && step * axis->dilation % spread) {
        step++;
    }
    return step;
}

static inline live_taps live_taps_of(const om_window_axis *axis, int64_t spread, int64_t step,
                                     int64_t output, int64_t length) {
    om_tap_range range = om_taps_within(axis, output, 0, (length - 1) * spread + 1);
    int64_t at = range.origin + range.first * axis->dilation;
    if (spread == 1) {
        return (live_taps){range.first, range.end - range.first, at};
    }
    for (; range.first < range.end; range.first++, at += axis->dilation) {
        if (at % spread == 0) {
            return (live_taps){range.first, om_ceil_div(range.end - range.first, step),
                               at / spread};
        }
    }
    return (live_taps){0};
}

static void run_pixels(const om_conv_call *call, int64_t line) {
    const om_conv_plan *plan = call->plan;
    const om_conv_source *in = &plan->input;
    const float *image = call->input + line / plan->height * in->height * in->width * in->channels;
    int64_t panel = plan->kernels->panel;
    int64_t step_y = tap_step(&in->y, plan->spread_y);
    int64_t step_x = tap_step(&in->x, plan->spread_x);
    live_taps down = live_taps_of(&in->y, plan->spread_y, step_y, line % plan->height, in->height);
    /* A dilation past the image's size reaches no second tap, and might overflow. */
    int64_t lines = down.count > 1 ? step_y * in->y.dilation / plan->spread_y : 0;
    om_taps taps = {.rows = down.count,
                    .row_stride = lines * in->width * in->channels,
                    .column_stride = step_x * in->x.dilation / plan->spread_x * in->channels,
                    .channels = in->channels};
    om_depthwise_weights weights = {.row_stride = step_y * in->x.size * panel,
                                    .column_stride = step_x * panel,
                                    .panel_stride = plan->product.strip_floats};
    for (int64_t x = 0; x < plan->width; x++) {
        live_taps across = live_taps_of(&in->x, plan->spread_x, step_x, x, in->width);
        taps.columns = across.count;
        taps.first = down.count && across.count
                         ? image + (down.pixel * in->width + across.pixel) * in->channels
                         : image;
        weights.first = call->weights + (down.first * in->x.size + across.first) * panel;
        om_target target = om_target_at(&call->target, line * plan->width + x, 0);
        plan->kernels->depthwise_sums(&taps, &weights, &target);
    }
}

bool om_suits_depthwise_lines(const om_window_axis *y, const om_window_axis *x) {
    int64_t padding =
        om_max(om_max(y->pad_before, y->pad_after), om_max(x->pad_before, x->pad_after));
    return (y->size == 3 || y->size == 5 || (y->size == 7 && y->stride == 1)) &&
           x->size == y->size && y->stride <= 2 && x->stride == y->stride && y->dilation == 1 &&
           x->dilation == 1 && padding < y->size;
}

om_depthwise_lines_fn *om_depthwise_lines_for(const om_cpu_kernels *kernels,
                                              const om_window_axis *axis) {
    return kernels->depthwise_lines[axis->size / 2 - 1][axis->stride - 1];
}

/* At stride 1, the outputs of each remainder by the dilation see a plain window over the inputs of
 * one remainder. */
static om_window_axis undilated(const om_window_axis *axis) {
    bool divides = axis->stride == 1 && axis->pad_before % axis->dilation == 0 &&
                   axis->pad_after % axis->dilation == 0;
    return divides ? (om_window_axis){axis->size, 1, 1, axis->pad_before / axis->dilation,
                                      axis->pad_after / axis->dilation}
                   : *axis;
}

static void run_task(void *job, int64_t line, int thread) {
    (void)thread;
    const om_conv_call *call = job;
    const om_conv_plan *plan = call->plan;
    const om_conv_source *in = &plan->input;
    om_window_axis down = undilated(&in->y);
    om_window_axis across = undilated(&in->x);
    if (call->target.residual || om_conv_spreads(plan) ||
        !om_suits_depthwise_lines(&down, &across) || in->y.dilation > om_max(1, in->height) ||
        in->x.dilation > om_max(1, in->width / OM_DEPTHWISE_RUN)) {
        run_pixels(call, line);
        return;
    }
    int64_t y = line % plan->height;
    int64_t first_line = y % in->y.dilation;
    for (int64_t x = 0; x < om_min(in->x.dilation, plan->width); x++) {
        om_depthwise_lines lines = {
            .input =
                call->input +
                ((line / plan->height * in->height + first_line) * in->width + x) * in->channels,
            .height = om_ceil_div(in->height - first_line, in->y.dilation),
            .width = om_ceil_div(in->width - x, in->x.dilation),
            .pixel_stride = in->x.dilation * in->channels,
            .line_stride = in->y.dilation * in->width * in->channels,
            .top = y / in->y.dilation * down.stride - down.pad_before,
            .left = -across.pad_before,
            .lines = 1,
            .columns = om_ceil_div(plan->width - x, in->x.dilation),
            .channels = in->channels,
            .weights = call->weights,
            .panel_stride = plan->product.strip_floats,
            .target = om_target_at(&call->target, line * plan->width + x, 0),
        };
        lines.target.stride *= in->x.dilation;
        om_depthwise_lines_for(plan->kernels, &down)(&lines);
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
