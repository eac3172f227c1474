/* How a separable node runs. A task takes some lines of one image's result and some of the wide
 * channels, and goes down its lines band by band. In a band it expands and filters one panel of
 * channels at a time, in the first-level cache, and projects a group of panels at a time. */
#ifndef OM_BACKENDS_CPU_SEPARABLE_PLAN_H
#define OM_BACKENDS_CPU_SEPARABLE_PLAN_H

#include "backends/cpu/conv_plan.h"
#include "ops/separable.h"

enum { OM_MAX_STEM_DEPTH = 100 };

typedef struct om_separable_plan {
    const om_cpu_kernels *kernels;
    om_depthwise_lines_fn *depthwise;        /* NULL for none, and then there are no taps. */
    int64_t images, height, width, channels; /* Of the result. */
    om_conv_source input;                    /* With the expansion's window. */
    om_conv_source wide;                     /* With the depthwise window. */
    bool expands, projects;
    int64_t depth; /* The expansion's. */
    int64_t taps;
    int64_t panels; /* Of wide channels. */

    /* A stem reads padded copies of its input's lines: one plane of them, or one a channel. */
    int64_t planes; /* 0 for no stem. */
    int64_t padded_line, padded_plane;
    int64_t hops[OM_MAX_STEM_DEPTH];

    int64_t line_parts, channel_parts, tasks;
    int64_t band_lines, group_panels;
    int64_t kept_lines;  /* The wide lines that a band leaves for the next. */
    int64_t slide_lines; /* How far bands move down their buffer before they start over. */
    int64_t filtered_stride;
    int64_t padded_floats, wide_floats, filtered_floats; /* A thread's buffers. */
} om_separable_plan;

bool om_separable_is_supported(const om_node *node);

void om_separable_plan_make(const om_node *node, const om_cpu_kernels *kernels, int threads,
                            om_separable_plan *plan);

static inline om_stage om_last_stage(const om_separable_plan *plan) {
    return plan->projects ? OM_PROJECT : plan->depthwise ? OM_DEPTHWISE : OM_EXPAND;
}

/* The packed weights are, for each panel of wide channels, the expansion's [depth, columns] and the
 * depthwise [taps, panel]; and then the projection's strips, each [wide channels, columns]. Columns
 * are padded to whole vectors. */
static inline int64_t om_separable_panel_floats(const om_separable_plan *plan) {
    return (plan->depth + plan->taps) * plan->kernels->panel;
}

static inline int64_t om_separable_strip_offset(const om_separable_plan *plan, int64_t column) {
    return plan->panels * om_separable_panel_floats(plan) + column * plan->wide.channels;
}

/* Of the strip that starts at this column. A last lone vector joins the strip before it. */
static inline int64_t om_separable_strip_columns(const om_separable_plan *plan, int64_t column) {
    int64_t left = plan->channels - column;
    return left <= plan->kernels->panel + plan->kernels->lanes ? left : plan->kernels->panel;
}

/* Sets step->weights. */
om_status om_separable_acquire_weights(const om_separable_plan *plan, om_step *step);

#endif
