#include "backends/cpu/separable_plan.h"

#include <math.h>

/* Wider ends gain nothing from staying in cache, and more from Strassen's algorithm. */
enum { MOST_NARROW_CHANNELS = 512, MOST_STEM_CHANNELS = 4 };

/* Measured with caches of 32 and 512 KiB.  */
enum { BAND_FLOATS = 8192, GROUP_FLOATS = 32768, GROUP_CHANNELS = 256, SLIDE_BANDS = 8 };

/* Each band reads all the weights again. */
enum { LEAST_BAND_PIXELS = 224 };

static bool is_stem_axis(const om_window_axis *axis) {
    return axis->dilation == 1 && om_max(axis->pad_before, axis->pad_after) < axis->size &&
           axis->stride <= axis->size;
}

/* By itself, any other is better off with conv_plan.h's choice. */
static bool is_usual_stem(const om_shape *input, const om_window_axis *axes) {
    return input->dims[OM_C] == 3 && axes[0].size == 3 && axes[1].size == 3 && axes[0].stride == 2;
}

/* Strassen's algorithm then saves more than a pass of its own for the gate costs. */
static bool is_large_projection(const om_shape *input, const om_shape *output) {
    enum { LEAST_CHANNELS = 160, LEAST_PIXELS = 100, PANEL_PAIR = 32 };
    return om_min(input->dims[OM_C], output->dims[OM_C]) >= LEAST_CHANNELS &&
           output->dims[OM_C] % PANEL_PAIR == 0 &&
           om_shape_product(output, OM_H, OM_W + 1) >= LEAST_PIXELS;
}

bool om_separable_is_supported(const om_node *node) {
    const om_separable_attrs *attrs = node->attrs;
    const om_window_axis *axes = attrs->stages[OM_DEPTHWISE].window.axes;
    const om_shape *input = &node->in[OM_SEPARABLE_INPUT]->shape;
    bool suits = om_has_stage(node, OM_DEPTHWISE) ? om_suits_depthwise_lines(&axes[0], &axes[1])
                 : node->in[OM_SEPARABLE_GATE]
                     ? !is_large_projection(input, &node->out->shape)
                     : is_usual_stem(input, attrs->stages[OM_EXPAND].window.axes);
    if (!suits || om_shape_count(input) == 0 || om_shape_count(&node->out->shape) == 0 ||
        attrs->stages[OM_PROJECT].channels > MOST_NARROW_CHANNELS) {
        return false;
    }
    if (!om_separable_has_stem(node)) {
        return !om_has_stage(node, OM_EXPAND) || input->dims[OM_C] <= MOST_NARROW_CHANNELS;
    }
    const om_window_axis *stem = attrs->stages[OM_EXPAND].window.axes;
    return input->dims[OM_C] <= MOST_STEM_CHANNELS && is_stem_axis(&stem[0]) &&
           is_stem_axis(&stem[1]) &&
           input->dims[OM_C] * stem[0].size * stem[1].size <= OM_MAX_STEM_DEPTH;
}

static int64_t lines_under(const om_window_axis *axis, int64_t outputs) {
    return (outputs - 1) * axis->stride + axis->size;
}

/* Parts that share lines repeat the expansion where they meet, and each reads all the weights.
 * Parts that share channels each read all the input, and their results must be added up. */
static double task_cycles(const om_separable_plan *plan, int64_t line_parts,
                          int64_t channel_parts) {
    const double per_weight = 0.1;
    const double per_shared_float = 1;
    int64_t lines = om_ceil_div(plan->height, line_parts);
    int64_t wide_lines = om_min(plan->wide.height, lines_under(&plan->wide.y, lines));
    int64_t projected = plan->projects ? plan->channels : 0;
    double inputs = (double)(wide_lines * plan->wide.width * plan->depth);
    double outputs = (double)(lines * plan->width);
    double per_channel =
        (inputs + outputs * (double)(plan->taps + projected)) / 2 / plan->kernels->lanes +
        per_weight * (double)(plan->depth + projected);
    double shared = channel_parts == 1 ? 0 : inputs + 2 * outputs * (double)projected;
    int64_t channels = om_ceil_div(plan->panels, channel_parts) * plan->kernels->panel;
    return per_channel * (double)channels + per_shared_float * shared;
}

static void share_out(om_separable_plan *plan, int threads) {
    double least = INFINITY;
    for (int64_t across = 1; across <= om_min(threads, plan->panels); across++) {
        for (int64_t down = 1; down <= om_min(threads / across, plan->height); down++) {
            int64_t tasks = plan->images * down * across;
            double cycles = (double)om_ceil_div(tasks, threads) * task_cycles(plan, down, across);
            if (cycles < 0.99 * least) {
                least = cycles;
                plan->line_parts = down;
                plan->channel_parts = across;
                plan->tasks = tasks;
            }
        }
    }
}

static void cut_bands(om_separable_plan *plan) {
    const om_window_axis *down = &plan->wide.y;
    int64_t panel = plan->kernels->panel;
    int64_t line_floats = plan->wide.width * panel;
    int64_t lines = om_ceil_div(plan->height, plan->line_parts);
    int64_t most = om_max(1, om_max(BAND_FLOATS / panel, LEAST_BAND_PIXELS) /
                                 (plan->wide.width * down->stride));
    int64_t bands = om_ceil_div(lines, most);
    plan->band_lines = om_ceil_div(lines, bands);

    int64_t pixels = plan->band_lines * plan->width;
    int64_t panels = om_ceil_div(plan->panels, plan->channel_parts);
    int64_t groups =
        om_ceil_div(panels, om_max(1, om_min(GROUP_CHANNELS, GROUP_FLOATS / pixels) / panel));
    plan->group_panels = om_ceil_div(panels, groups);
    plan->filtered_stride = om_scratch_stride(plan->group_panels * panel);
    plan->filtered_floats = plan->projects ? pixels * plan->filtered_stride : 0;

    plan->kept_lines = bands > 1 ? down->size - down->stride : 0;
    plan->slide_lines = (om_min(bands, SLIDE_BANDS) - 1) * plan->band_lines * down->stride;
    int64_t wide_lines =
        plan->slide_lines + (panels - 1) * plan->kept_lines + lines_under(down, plan->band_lines);
    plan->wide_floats = plan->expands && plan->depthwise
                            ? om_round_up(wide_lines * line_floats, OM_LINE_FLOATS)
                            : 0;
}

static void plan_stem(om_separable_plan *plan, om_layout layout) {
    const om_conv_source *in = &plan->input;
    plan->planes = layout == OM_NCHW ? in->channels : 1;
    int64_t pixel = in->channels / plan->planes;
    plan->padded_line = (in->x.pad_before + in->width + in->x.pad_after) * pixel;
    plan->padded_plane =
        lines_under(&in->y, lines_under(&plan->wide.y, plan->band_lines)) * plan->padded_line;
    plan->padded_floats = om_round_up(plan->planes * plan->padded_plane, OM_LINE_FLOATS);
    for (int64_t k = 1, before = 0; k < plan->depth; k++) {
        int64_t tap = k / in->channels;
        int64_t place = tap / in->x.size * plan->padded_line + tap % in->x.size * pixel +
                        k % in->channels * (pixel == 1 ? plan->padded_plane : 1);
        plan->hops[k - 1] = place - before;
        before = place;
    }
}

void om_separable_plan_make(const om_node *node, const om_cpu_kernels *kernels, int threads,
                            om_separable_plan *plan) {
    const om_separable_attrs *attrs = node->attrs;
    const om_value *input = node->in[OM_SEPARABLE_INPUT];
    const int64_t *dims = node->out->shape.dims;
    *plan = (om_separable_plan){
        .kernels = kernels,
        .images = dims[OM_N],
        .height = dims[OM_H],
        .width = dims[OM_W],
        .channels = dims[OM_C],
        .wide = om_conv_source_of(&input->shape, &attrs->stages[OM_DEPTHWISE].window),
        .expands = om_has_stage(node, OM_EXPAND),
        .projects = om_has_stage(node, OM_PROJECT),
    };
    plan->input = plan->wide;
    if (plan->expands) {
        plan->input = om_conv_source_of(&input->shape, &attrs->stages[OM_EXPAND].window);
        plan->depth = plan->input.channels * plan->input.y.size * plan->input.x.size;
        plan->wide.height = attrs->stages[OM_EXPAND].height;
        plan->wide.width = attrs->stages[OM_EXPAND].width;
        plan->wide.channels = attrs->stages[OM_EXPAND].channels;
    }
    if (om_has_stage(node, OM_DEPTHWISE)) {
        plan->depthwise = om_depthwise_lines_for(kernels, &plan->wide.y);
        plan->taps = plan->wide.y.size * plan->wide.x.size;
    }
    plan->panels = om_ceil_div(plan->wide.channels, kernels->panel);
    share_out(plan, threads);
    cut_bands(plan);
    if (om_separable_has_stem(node)) {
        plan_stem(plan, input->layout);
    }
}
