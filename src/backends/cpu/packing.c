#include "backends/cpu/packing.h"

#include "core/arithmetic.h"
#include "core/pool.h"

#include <string.h>

enum { TRANSPOSE_BLOCK = 16 };

typedef struct packing {
    const om_conv_plan *plan;
    const float *const *in;
    float *packed, *scratch;
} packing;

typedef struct filter {
    const float *data, *scale;
    int64_t channels, taps;
} filter;

/* Writes output channels [first, first + count) as the columns of panel, whose rows run over taps
 * and then input channels. */
static void transpose(const filter *from, int64_t first, int64_t count, int64_t width,
                      float *panel) {
    for (int64_t start = 0; start < from->channels; start += TRANSPOSE_BLOCK) {
        int64_t end = om_min(from->channels, start + TRANSPOSE_BLOCK);
        for (int64_t column = 0; column < count; column++) {
            int64_t row = (first + column) * from->channels * from->taps;
            float scale = from->scale ? from->scale[first + column] : 1;
            for (int64_t tap = 0; tap < from->taps; tap++) {
                float *to = panel + tap * from->channels * width + column;
                for (int64_t c = start; c < end; c++) {
                    to[c * width] = om_filter_at(from->data, row + c * from->taps + tap) * scale;
                }
            }
        }
    }
}

static int64_t stored_panel_floats(const om_conv_plan *plan) {
    const om_conv_source *in = &plan->input;
    return (in->channels / plan->groups * in->y.size * in->x.size + plan->side.channels) *
           plan->kernels->panel;
}

static void fill_panel(const packing *work, int64_t group, int64_t column, float *panel) {
    const om_conv_plan *plan = work->plan;
    int64_t width = plan->kernels->panel;
    int64_t first = group * plan->product.columns + column;
    int64_t count = om_min(width, plan->product.columns - column);
    if (count < width) {
        memset(panel, 0, (size_t)stored_panel_floats(plan) * sizeof(float));
    }
    filter own = {work->in[OM_CONV_FILTER], work->in[OM_CONV_SCALE],
                  plan->input.channels / plan->groups, plan->input.y.size * plan->input.x.size};
    filter side = {work->in[OM_CONV_SIDE_FILTER], work->in[OM_CONV_SIDE_SCALE], plan->side.channels,
                   1};
    transpose(&own, first, count, width, panel);
    transpose(&side, first, count, width, panel + own.channels * own.taps * width);
}

static int64_t panels_per_strip(const om_conv_plan *plan) {
    return plan->product.strip_columns / plan->kernels->panel;
}

static void pack_task(void *job, int64_t task, int thread) {
    const packing *work = job;
    const om_conv_plan *plan = work->plan;
    const om_product *product = &plan->product;
    float *strip = work->packed + task * product->strip_floats;
    float *stored = plan->pack_strip ? work->scratch + thread * panels_per_strip(plan) *
                                                           stored_panel_floats(plan)
                                     : strip;
    for (int64_t i = 0; i < panels_per_strip(plan); i++) {
        fill_panel(work, task / product->strips,
                   task % product->strips * product->strip_columns + i * plan->kernels->panel,
                   stored + i * stored_panel_floats(plan));
    }
    if (plan->pack_strip) {
        plan->pack_strip(plan, stored, strip);
    }
}

/* One for each strip of each group; the depthwise algorithm packs all its groups as one. */
static int64_t task_count(const om_conv_plan *plan) {
    return plan->product.strips * (plan->channels / plan->product.columns);
}

size_t om_packing_scratch_bytes(const om_conv_plan *plan) {
    int64_t threads = plan->pack_strip ? om_min(plan->threads, task_count(plan)) : 0;
    return (size_t)(threads * panels_per_strip(plan) * stored_panel_floats(plan)) * sizeof(float);
}

void om_pack_weights(const om_conv_plan *plan, const float *const *in, float *packed,
                     void *scratch) {
    packing work = {plan, in, packed, scratch};
    om_parallel(plan->threads, task_count(plan), pack_task, &work);
}
