/* The separable step. separable_plan.h has the scheme. */
#include "backends/cpu/separable_plan.h"
#include "backends/cpu/steps.h"
#include "core/error.h"

#include <stdio.h>
#include <string.h>

typedef struct job {
    const om_separable_plan *plan;
    const om_operands *operands;
    const float *weights;
    om_target targets[OM_STAGES]; /* The last stage's has its data. */
} job;

typedef struct range {
    int64_t first, end;
} range;

static range share_of(int64_t count, int64_t part, int64_t parts) {
    return (range){count * part / parts, count * (part + 1) / parts};
}

/* A task, at one of its bands. */
typedef struct band {
    const job *job;
    const om_separable_plan *plan;
    const float *image, *gate;
    om_target result; /* The image's. */
    float *padded, *wide, *filtered;
    range panels, lines;
    int64_t top;   /* The wide line under the first window's top, which may be padding. */
    range fresh;   /* The wide lines that the band before has not left. */
    int64_t slide; /* In lines. */
    bool is_first; /* Later ones find the weights in cache. */
} band;

static const float *panel_weights(const band *at, int64_t panel) {
    return at->job->weights + panel * om_separable_panel_floats(at->plan);
}

/* Where a panel's wide lines start, at the band's top. Each panel lies higher than the one before
 * by the lines that are kept: it spares those, and finds its own in place, though all panels share
 * nearly the same memory. */
static float *wide_lines(const band *at, int64_t panel) {
    const om_separable_plan *plan = at->plan;
    int64_t line = at->slide + (at->panels.end - 1 - panel) * plan->kept_lines;
    return at->wide + line * plan->wide.width * plan->kernels->panel;
}

static void slide_down(band *at) {
    const om_separable_plan *plan = at->plan;
    at->slide += plan->band_lines * plan->wide.y.stride;
    if (at->slide > plan->slide_lines) {
        int64_t lines = (at->panels.end - at->panels.first) * plan->kept_lines;
        memmove(at->wide, wide_lines(at, at->panels.end - 1),
                (size_t)(lines * plan->wide.width * plan->kernels->panel) * sizeof(float));
        at->slide = 0;
    }
}

static void pad_input(const band *at) {
    const om_separable_plan *plan = at->plan;
    const om_conv_source *in = &plan->input;
    int64_t pixel = in->channels / plan->planes;
    int64_t first = at->fresh.first * in->y.stride - in->y.pad_before;
    int64_t end = (at->fresh.end - 1) * in->y.stride - in->y.pad_before + in->y.size;
    for (int64_t plane = 0; plane < plan->planes; plane++) {
        float *to = at->padded + plane * plan->padded_plane;
        for (int64_t y = first; y < end; y++, to += plan->padded_line) {
            if (y >= 0 && y < in->height) {
                memcpy(to + in->x.pad_before * pixel,
                       at->image + (plane * in->height + y) * in->width * pixel,
                       (size_t)(in->width * pixel) * sizeof(float));
            } else {
                memset(to, 0, (size_t)plan->padded_line * sizeof(float));
            }
        }
    }
}

static om_target expanded_target(const band *at, int64_t panel) {
    const om_separable_plan *plan = at->plan;
    int64_t stride = plan->kernels->panel;
    if (!plan->depthwise) {
        return om_target_at(&at->result, at->fresh.first * plan->width, panel * stride);
    }
    const om_target *stage = &at->job->targets[OM_EXPAND];
    return (om_target){.data = wide_lines(at, panel) +
                               (at->fresh.first - at->top) * plan->wide.width * stride,
                       .stride = stride,
                       .bias = stage->bias ? stage->bias + panel * stride : NULL,
                       .activation = stage->activation};
}

static void expand(const band *at, int64_t panel, int64_t channels, const float *next) {
    const om_separable_plan *plan = at->plan;
    int64_t width = plan->wide.width;
    om_narrow_product product = {
        .b = panel_weights(at, panel),
        .depth = plan->depth,
        .columns = channels,
        .target = expanded_target(at, panel),
        .next = next,
        .next_floats = at->is_first ? om_separable_panel_floats(plan) : 0,
    };
    if (!plan->planes) {
        product.a = at->image + at->fresh.first * width * plan->depth;
        product.a_stride = plan->depth;
        product.rows = (at->fresh.end - at->fresh.first) * width;
        plan->kernels->narrow_product(&product);
        return;
    }
    product.a_stride = plan->input.x.stride * plan->input.channels / plan->planes;
    product.hops = plan->hops;
    product.rows = width;
    for (int64_t y = 0; y < at->fresh.end - at->fresh.first; y++) {
        product.a = at->padded + y * plan->input.y.stride * plan->padded_line;
        plan->kernels->narrow_product(&product);
        product.target.data += width * product.target.stride;
    }
}

static void filter(const band *at, int64_t panel, int64_t channels, int64_t place_in_group) {
    const om_separable_plan *plan = at->plan;
    const om_target *stage = &at->job->targets[OM_DEPTHWISE];
    int64_t width = plan->kernels->panel;
    om_depthwise_lines lines = {
        .height = plan->wide.height,
        .width = plan->wide.width,
        .top = at->top,
        .left = -plan->wide.x.pad_before,
        .lines = at->lines.end - at->lines.first,
        .columns = plan->width,
        .channels = channels,
        .weights = panel_weights(at, panel) + plan->depth * width,
    };
    if (plan->expands) {
        int64_t padding = om_max(0, -at->top);
        lines.input = wide_lines(at, panel) + padding * lines.width * width;
        lines.pixel_stride = width;
        lines.height -= at->top + padding;
        lines.top = -padding;
    } else {
        lines.input = at->image + panel * width;
        lines.pixel_stride = plan->wide.channels;
    }
    lines.line_stride = lines.width * lines.pixel_stride;
    lines.target = plan->projects
                       ? (om_target){.data = at->filtered + place_in_group * width,
                                     .stride = plan->filtered_stride,
                                     .bias = stage->bias ? stage->bias + panel * width : NULL,
                                     .activation = stage->activation}
                       : om_target_at(&at->result, at->lines.first * plan->width, panel * width);
    plan->depthwise(&lines);
}

static void apply_gate(const band *at, range group) {
    const om_separable_plan *plan = at->plan;
    int64_t first = group.first * plan->kernels->panel;
    int64_t count = om_min(group.end * plan->kernels->panel, plan->wide.channels) - first;
    const float *from = at->image + at->lines.first * plan->width * plan->wide.channels + first;
    for (int64_t pixel = 0; pixel < (at->lines.end - at->lines.first) * plan->width; pixel++) {
        const float *const factors[] = {from + pixel * plan->wide.channels, at->gate + first};
        plan->kernels->elements.of[OM_ELEMENT_MUL](
            factors, at->filtered + pixel * plan->filtered_stride, count);
    }
}

static const float *strip_weights(const band *at, int64_t column, int64_t panel) {
    const om_separable_plan *plan = at->plan;
    int64_t width = om_round_up(om_separable_strip_columns(plan, column), plan->kernels->lanes);
    return at->job->weights + om_separable_strip_offset(plan, column) +
           panel * plan->kernels->panel * width;
}

static void project(const band *at, range group) {
    const om_separable_plan *plan = at->plan;
    int64_t panel = plan->kernels->panel;
    om_target result = at->result;
    if (group.first > at->panels.first) {
        result.bias = NULL;
        result.residual = result.data;
    }
    if (group.end < at->panels.end) {
        result.activation = OM_ACTIVATION_NONE;
    }
    om_narrow_product product = {
        .a = at->filtered,
        .a_stride = plan->filtered_stride,
        .rows = (at->lines.end - at->lines.first) * plan->width,
        .depth = om_min(group.end * panel, plan->wide.channels) - group.first * panel,
    };
    for (int64_t column = 0; column < plan->channels; column += product.columns) {
        product.columns = om_separable_strip_columns(plan, column);
        product.b = strip_weights(at, column, group.first);
        product.target = om_target_at(&result, at->lines.first * plan->width, column);
        bool last = column + product.columns == plan->channels;
        product.next =
            last ? (at->gate ? strip_weights(at, 0, group.end) : panel_weights(at, group.end))
                 : strip_weights(at, column + product.columns, group.first);
        product.next_floats = !at->is_first       ? 0
                              : last && !at->gate ? om_separable_panel_floats(plan)
                                                  : product.depth * panel;
        plan->kernels->narrow_product(&product);
    }
}

/* Like the weights, they have left the cache since the last run. */
static inline __attribute__((always_inline)) void fetch_biases(const band *at, int64_t panel) {
    int64_t first = panel * at->plan->kernels->panel;
    int64_t end = om_min(first + at->plan->kernels->panel, at->plan->wide.channels);
    for (om_stage stage = OM_EXPAND; stage <= OM_DEPTHWISE; stage++) {
        const float *bias = at->job->targets[stage].bias;
        for (int64_t c = first; bias && c < end; c += OM_LINE_FLOATS) {
            __builtin_prefetch(bias + c);
        }
    }
}

static void run_band(const band *at) {
    const om_separable_plan *plan = at->plan;
    int64_t width = plan->kernels->panel;
    bool expands = plan->expands && at->fresh.first < at->fresh.end;
    if (expands && plan->planes) {
        pad_input(at);
    }
    for (range group = {.end = at->panels.first}; group.end < at->panels.end;) {
        group = (range){group.end, om_min(group.end + plan->group_panels, at->panels.end)};
        for (int64_t panel = group.first; panel < group.end; panel++) {
            int64_t channels = om_min(width, plan->wide.channels - panel * width);
            fetch_biases(at, panel + 1);
            if (expands) {
                bool last = plan->projects && panel + 1 == group.end;
                expand(at, panel, channels,
                       last ? strip_weights(at, 0, group.first) : panel_weights(at, panel + 1));
            }
            if (plan->depthwise) {
                filter(at, panel, channels, panel - group.first);
            }
        }
        if (at->gate) {
            apply_gate(at, group);
        }
        if (plan->projects) {
            project(at, group);
        }
    }
}

static int64_t result_floats(const om_separable_plan *plan) {
    return plan->images * plan->height * plan->width * plan->channels;
}

static bool adds_parts(const om_separable_plan *plan) {
    return plan->projects && plan->channel_parts > 1;
}

static float *partial_result(const job *work, int64_t part) {
    return (float *)work->operands->scratch + (part - 1) * result_floats(work->plan);
}

static om_target result_of_part(const job *work, int64_t part) {
    const om_separable_plan *plan = work->plan;
    om_target result = work->targets[om_last_stage(plan)];
    if (adds_parts(plan)) {
        result.activation = OM_ACTIVATION_NONE;
    }
    return adds_parts(plan) && part > 0
               ? (om_target){.data = partial_result(work, part), .stride = plan->channels}
               : result;
}

static void run_task(void *user, int64_t task, int thread) {
    const job *work = user;
    const om_separable_plan *plan = work->plan;
    const om_conv_source *in = &plan->input;
    const om_window_axis *down = &plan->wide.y;
    int64_t part = task % plan->channel_parts;
    int64_t image = task / plan->channel_parts / plan->line_parts;
    range lines =
        share_of(plan->height, task / plan->channel_parts % plan->line_parts, plan->line_parts);
    om_target result = result_of_part(work, part);
    band at = {
        .job = work,
        .plan = plan,
        .image =
            work->operands->in[OM_SEPARABLE_INPUT] + image * in->height * in->width * in->channels,
        .result = om_target_at(&result, image * plan->height * plan->width, 0),
        .padded = om_thread_scratch(work->operands, thread),
        .panels = share_of(plan->panels, part, plan->channel_parts),
        .lines.end = lines.first,
    };
    const float *gates = work->operands->in[OM_SEPARABLE_GATE];
    at.gate = gates ? gates + image * in->channels : NULL;
    at.wide = at.padded + plan->padded_floats;
    at.filtered = at.wide + plan->wide_floats;
    memset(at.padded, 0, (size_t)plan->padded_floats * sizeof(float));
    while (at.lines.end < lines.end) {
        if (plan->wide_floats && at.lines.end > lines.first) {
            slide_down(&at);
        }
        at.is_first = at.lines.end == lines.first;
        at.lines = (range){at.lines.end, om_min(at.lines.end + plan->band_lines, lines.end)};
        at.top = at.lines.first * down->stride - down->pad_before;
        int64_t bottom = (at.lines.end - 1) * down->stride - down->pad_before + down->size;
        at.fresh = (range){om_max(at.fresh.end, at.top), om_min(bottom, plan->wide.height)};
        run_band(&at);
    }
}

static void add_parts(void *user, int64_t task, int thread) {
    (void)thread;
    const job *work = user;
    const om_separable_plan *plan = work->plan;
    range own = share_of(result_floats(plan), task, plan->tasks);
    float *sums = work->operands->out + own.first;
    for (int64_t part = 1; part < plan->channel_parts; part++) {
        om_target target = {.data = sums, .residual = sums};
        if (part + 1 == plan->channel_parts) {
            target.activation = work->targets[OM_PROJECT].activation;
        }
        plan->kernels->scale_row(partial_result(work, part) + own.first, NULL, own.end - own.first,
                                 &target);
    }
}

static void run(const om_step *step, const om_operands *operands) {
    const om_separable_plan *plan = step->state;
    const om_separable_attrs *attrs = step->node->attrs;
    job work = {.plan = plan, .operands = operands, .weights = step->weights->data};
    for (om_stage stage = 0; stage < OM_STAGES; stage++) {
        work.targets[stage] = (om_target){
            .data = operands->out,
            .stride = plan->channels,
            .bias = operands->in[om_stage_input(stage, OM_STAGE_BIAS)],
            .residual = operands->in[OM_SEPARABLE_RESIDUAL],
            .activation = (om_activation)attrs->stages[stage].activation,
        };
    }
    om_parallel(step->threads, plan->tasks, run_task, &work);
    if (adds_parts(plan)) {
        om_parallel(step->threads, plan->tasks, add_parts, &work);
    }
}

static om_status prepare(const om_cpu_settings *settings, om_step *step) {
    om_separable_plan *plan = om_alloc(1, sizeof *plan);
    if (!plan) {
        return OM_ERROR_MEMORY;
    }
    om_separable_plan_make(step->node, settings->kernels, step->threads, plan);
    step->state = plan;
    step->run = run;
    step->threads = (int)om_min(step->threads, plan->tasks);
    step->thread_scratch_bytes =
        (size_t)(plan->padded_floats + plan->wide_floats + plan->filtered_floats) * sizeof(float);
    if (adds_parts(plan)) {
        step->scratch_bytes =
            (size_t)((plan->channel_parts - 1) * result_floats(plan)) * sizeof(float);
    }
    (void)snprintf(step->kernel, sizeof step->kernel, "f32_separable_%dx%d_%s", OM_TILE_ROWS,
                   plan->kernels->panel, plan->kernels->isa);
    return om_separable_acquire_weights(plan, step);
}

const om_step_entry om_separable_steps[] = {{&om_op_separable, prepare}, {0}};
