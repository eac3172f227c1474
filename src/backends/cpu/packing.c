#include "backends/cpu/packing.h"

#include "backends/cpu/strassen_weights.h"
#include "core/arithmetic.h"

#include <math.h>
#include <string.h>

enum { TRANSPOSE_BLOCK = 16 };

/* A filter fills the rows of a panel from first_row on, tap by tap and then channel by channel. */
typedef struct filter {
    const float *data, *scale;
    int64_t first_row, channels, taps;
    int64_t channel_stride, tap_stride;
} filter;

typedef struct packing {
    const om_conv_plan *plan;
    filter filters[2]; /* The convolution's own, and its side input's. */
    float *packed, *scratch;
} packing;

static filter filter_of(const om_value *value, const float *data, const float *scale,
                        int64_t first_row) {
    if (!value) {
        return (filter){0};
    }
    int64_t channels = value->shape.dims[1];
    int64_t taps = om_shape_product(&value->shape, 2, value->shape.rank);
    bool nhwc = value->layout == OM_NHWC;
    return (filter){data, scale, first_row, channels, taps, nhwc ? 1 : taps, nhwc ? channels : 1};
}

/* Writes output channels [first, first + count) as the columns of panel. */
static void transpose(const filter *from, int64_t first, int64_t count, int64_t width,
                      float *restrict panel) {
    for (int64_t start = 0; start < from->channels; start += TRANSPOSE_BLOCK) {
        int64_t end = om_min(from->channels, start + TRANSPOSE_BLOCK);
        for (int64_t column = 0; column < count; column++) {
            float scale = from->scale ? from->scale[first + column] : 1;
            for (int64_t tap = 0; tap < from->taps; tap++) {
                int64_t at =
                    (first + column) * from->channels * from->taps + tap * from->tap_stride;
                float *to = panel + (from->first_row + tap * from->channels) * width + column;
                for (int64_t c = start; c < end; c++) {
                    to[c * width] = om_filter_at(from->data, at + c * from->channel_stride) * scale;
                }
            }
        }
    }
}

/* Adds the magnitudes of output channels [first, first + count) to those of the panel's rows. */
static void add_magnitudes(const filter *from, int64_t first, int64_t count, float *restrict rows) {
    for (int64_t column = first; column < first + count; column++) {
        float scale = from->scale ? from->scale[column] : 1;
        for (int64_t tap = 0; tap < from->taps; tap++) {
            int64_t at = column * from->channels * from->taps + tap * from->tap_stride;
            float *to = rows + from->first_row + tap * from->channels;
            for (int64_t c = 0; c < from->channels; c++) {
                to[c] += fabsf(om_filter_at(from->data, at + c * from->channel_stride) * scale);
            }
        }
    }
}

static float *matrix_of(const packing *work, int64_t group) {
    return work->packed + group * om_conv_matrix_floats(work->plan);
}

static void balance_task(void *job, int64_t group, int thread) {
    (void)thread;
    const packing *work = job;
    const om_product *product = &work->plan->product;
    float *balance = matrix_of(work, group) + om_product_balance_offset(product);
    float *rows = balance + product->depth / 2;
    memset(rows, 0, (size_t)product->depth * sizeof(float));
    for (size_t i = 0; i < OM_COUNT(work->filters); i++) {
        add_magnitudes(&work->filters[i], group * product->columns, product->columns, rows);
    }
    om_strassen_balance(product, balance);
}

static int64_t stored_panel_floats(const om_conv_plan *plan) {
    const om_conv_source *in = &plan->input;
    return (in->channels / plan->groups * in->y.size * in->x.size + plan->side.channels) *
           plan->kernels->panel;
}

static void fill_panel(const packing *work, int64_t group, int64_t column, float *panel) {
    const om_conv_plan *plan = work->plan;
    int64_t width = plan->kernels->panel;
    int64_t count = om_min(width, plan->product.columns - column);
    if (count < width) {
        memset(panel, 0, (size_t)stored_panel_floats(plan) * sizeof(float));
    }
    for (size_t i = 0; i < OM_COUNT(work->filters); i++) {
        transpose(&work->filters[i], group * plan->product.columns + column, count, width, panel);
    }
}

/* Weights that are transformed pass through scratch; the others go straight to their place. */
static int64_t scratch_floats(const om_conv_plan *plan) {
    return (plan->product.strassen ? 2 : plan->pack_strip ? 1 : 0) * stored_panel_floats(plan);
}

static void pack_task(void *job, int64_t task, int thread) {
    const packing *work = job;
    const om_conv_plan *plan = work->plan;
    const om_product *product = &plan->product;
    int64_t group = task / product->strips;
    int64_t column = task % product->strips * product->strip_columns;
    float *strip = matrix_of(work, group) + task % product->strips * product->strip_floats;
    float *stored = scratch_floats(plan) ? work->scratch + thread * scratch_floats(plan) : strip;
    fill_panel(work, group, column, stored);
    if (product->strassen) {
        fill_panel(work, group, column + plan->kernels->panel, stored + stored_panel_floats(plan));
        om_strassen_pack_strip(product, matrix_of(work, group) + om_product_balance_offset(product),
                               stored, strip);
    } else if (plan->pack_strip) {
        plan->pack_strip(plan, stored, strip);
    }
}

/* One for each strip of each group; the depthwise algorithm packs all its groups as one. */
static int64_t task_count(const om_conv_plan *plan) {
    return plan->product.strips * (plan->channels / plan->product.columns);
}

size_t om_packing_scratch_bytes(const om_conv_plan *plan) {
    return (size_t)(om_min(plan->threads, task_count(plan)) * scratch_floats(plan)) * sizeof(float);
}

void om_pack_weights(const om_conv_plan *plan, const om_node *node, const float *const *in,
                     float *packed, void *scratch) {
    filter own = filter_of(node->in[OM_CONV_FILTER], in[OM_CONV_FILTER], in[OM_CONV_SCALE], 0);
    filter side = filter_of(node->in[OM_CONV_SIDE_FILTER], in[OM_CONV_SIDE_FILTER],
                            in[OM_CONV_SIDE_SCALE], own.channels * own.taps);
    packing work = {plan, {own, side}, packed, scratch};
    if (plan->product.strassen) {
        om_parallel(plan->threads, plan->groups, balance_task, &work);
    }
    om_parallel(plan->threads, task_count(plan), pack_task, &work);
}
