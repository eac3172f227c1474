#include "backends/cpu/packing.h"

#include "core/arithmetic.h"
#include "core/pool.h"

#include <string.h>

enum { TRANSPOSE_BLOCK = 16, TRANSFORM_BLOCK = 8 };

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

static int64_t panel_floats(const om_conv_plan *plan) {
    return plan->product.depth * plan->kernels->panel;
}

/* A panel before any Winograd transform, which takes 9 rows for each of the product's. */
static int64_t stored_panel_floats(const om_conv_plan *plan) {
    return (plan->algorithm->form ? 9 : 1) * panel_floats(plan);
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

/* One row of slots from the 9 taps, each count floats; in double, so that it rounds only once. */
static void transform_taps(const om_winograd_form *form, int slot_row, const float *restrict taps,
                           int64_t count, float *restrict slots) {
    const double *down = form->filter[slot_row];
    for (int64_t start = 0; start < count; start += TRANSFORM_BLOCK) {
        double row[3][TRANSFORM_BLOCK];
        for (int64_t x = 0; x < 3; x++) {
            const float *column = taps + x * count + start;
            for (int i = 0; i < TRANSFORM_BLOCK; i++) {
                row[x][i] = down[0] * column[i] + down[1] * column[3 * count + i] +
                            down[2] * column[6 * count + i];
            }
        }
        for (int x = 0; x < form->slots; x++) {
            const double *across = form->filter[x];
            for (int i = 0; i < TRANSFORM_BLOCK; i++) {
                slots[x * count + start + i] =
                    (float)(across[0] * row[0][i] + across[1] * row[1][i] + across[2] * row[2][i]);
            }
        }
    }
}

/* For each of a strip's two panels: the panel as stored, then a row of transformed slots. */
static int64_t half_scratch_floats(const om_conv_plan *plan) {
    return stored_panel_floats(plan) +
           (plan->algorithm->form ? OM_MAX_SLOTS : 0) * panel_floats(plan);
}

static void pack_strip(void *job, int64_t task, int thread) {
    const packing *work = job;
    const om_conv_plan *plan = work->plan;
    const om_product *product = &plan->product;
    const om_winograd_form *form = plan->algorithm->form;
    int64_t half = half_scratch_floats(plan);
    float *panels = work->scratch + half * 2 * thread;
    int64_t panel_count = product->strip_columns / plan->kernels->panel;
    for (int64_t i = 0; i < panel_count; i++) {
        fill_panel(work, task / product->strips,
                   (task % product->strips * panel_count + i) * plan->kernels->panel,
                   panels + i * half);
    }
    float *strip = work->packed + task * product->strip_floats;
    if (!form) {
        om_product_pack_strip(product, panels, panels + half, strip);
        return;
    }
    float *slots = panels + stored_panel_floats(plan);
    for (int y = 0; y < form->slots; y++) {
        for (int64_t i = 0; i < panel_count; i++) {
            transform_taps(form, y, panels + i * half, panel_floats(plan), slots + i * half);
        }
        for (int x = 0; x < form->slots; x++) {
            const float *left = slots + x * panel_floats(plan);
            om_product_pack_strip(product, left, left + half,
                                  strip + (y * form->slots + x) * om_conv_matrix_floats(plan));
        }
    }
}

static int64_t task_count(const om_conv_plan *plan) {
    return plan->product.strips * (plan->algorithm->form ? 1 : plan->matrices);
}

size_t om_packing_scratch_bytes(const om_conv_plan *plan) {
    int64_t threads = om_min(plan->threads, task_count(plan));
    return (size_t)(threads * 2 * half_scratch_floats(plan)) * sizeof(float);
}

void om_pack_weights(const om_conv_plan *plan, const float *const *in, float *packed,
                     void *scratch) {
    packing work = {plan, in, packed, scratch};
    om_parallel(plan->threads, task_count(plan), pack_strip, &work);
}
