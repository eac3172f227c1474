#include "backends/cpu/packing.h"

#include "backends/cpu/bf16/plans.h"
#include "backends/cpu/strassen_weights.h"
#include "backends/cpu/transpose.h"
#include "core/arithmetic.h"

#include <math.h>
#include <string.h>

/* A filter as the plan's convolution sees it. It fills the rows of a panel from first_row on, tap
 * by tap and then channel by channel. */
typedef struct filter {
    const om_cpu_kernels *kernels;
    const float *data, *scale;
    int64_t first_row, channels, taps;
    int64_t other_rows; /* After each tap's own. */
    int64_t group_stride, column_stride, channel_stride, tap_stride;
    bool flipped;
} filter;

typedef struct packing {
    const om_conv_plan *plan;
    filter filters[2]; /* The convolution's own, and its side input's. */
    float *packed, *scratch;
} packing;

static filter filter_of(const om_conv_plan *plan, const om_value *value, const float *data,
                        const float *scale, int64_t first_row) {
    if (!value) {
        return (filter){0};
    }
    int64_t filters = value->shape.dims[0] / plan->groups;
    int64_t channels = value->shape.dims[1];
    int64_t taps = om_shape_product(&value->shape, 2, value->shape.rank);
    bool nhwc = value->layout == OM_NHWC;
    filter view = {.kernels = plan->kernels,
                   .data = data,
                   .scale = scale,
                   .first_row = first_row,
                   .channels = channels,
                   .taps = taps,
                   .group_stride = filters * channels * taps,
                   .column_stride = channels * taps,
                   .channel_stride = nhwc ? 1 : taps,
                   .tap_stride = nhwc ? channels : 1,
                   .flipped = plan->transposed && !plan->taps_are_columns};
    /* The depthwise algorithm packs all its groups as the columns of one. */
    if (plan->transposed && plan->algorithm->plan != om_plan_depthwise) {
        view.channels = filters;
        view.column_stride = view.channel_stride;
        view.channel_stride = channels * taps;
    }
    return view;
}

static int64_t place_of(const filter *from, int64_t tap) {
    return from->flipped ? from->taps - 1 - tap : tap;
}

static int64_t row_of(const filter *from, int64_t tap) {
    return from->first_row + place_of(from, tap) * (from->channels + from->other_rows);
}

/* A transposed filter is read in short pieces far apart, which the hardware does not foresee. */
static inline __attribute__((always_inline)) void
fetch_channel(const filter *from, const float *first, int64_t channel, int64_t count) {
    for (int64_t i = 0; channel < from->channels && i < count; i += OM_LINE_FLOATS) {
        __builtin_prefetch(first + channel * from->channel_stride + i);
    }
}

/* Writes count columns, whose first weight is at first, into a panel of this width. */
static void copy_columns(const filter *from, const float *first, int64_t count, int64_t width,
                         float *panel) {
    if (from->taps > 1 && from->tap_stride == 1) {
        int64_t step = (row_of(from, 1) - row_of(from, 0)) * width;
        for (int64_t c = 0; c < from->channels; c++) {
            if (from->column_stride == from->taps) {
                fetch_channel(from, first, c + 4, count * from->taps);
            }
            from->kernels->transpose_rows(panel + (row_of(from, 0) + c) * width, step,
                                          first + c * from->channel_stride, from->column_stride,
                                          from->taps, count);
        }
        return;
    }
    for (int64_t tap = 0; from->channels && tap < from->taps; tap++) {
        const float *weights = first + tap * from->tap_stride;
        float *rows = panel + row_of(from, tap) * width;
        if (from->channel_stride == 1) {
            from->kernels->transpose_rows(rows, width, weights, from->column_stride, from->channels,
                                          count);
            continue;
        }
        for (int64_t c = 0; c < from->channels; c++) {
            const float *row = weights + c * from->channel_stride;
            if (from->column_stride == 1) {
                fetch_channel(from, weights, c + 16, count);
                memcpy(rows + c * width, (const char *)row, (size_t)count * sizeof(float));
            } else {
                om_transpose_rows(rows + c * width, 0, row, from->column_stride, 1, count);
            }
        }
    }
}

static void scale_columns(const filter *from, const float *restrict scale, int64_t count,
                          int64_t width, float *restrict panel) {
    for (int64_t row = from->first_row; row < from->first_row + from->taps * from->channels;
         row++) {
        for (int64_t column = 0; column < count; column++) {
            panel[row * width + column] *= scale[column];
        }
    }
}

static float magnitude_of(const float *weights, int64_t count, int64_t stride) {
    enum { CHAINS = 16 };
    float sums[CHAINS] = {0};
    int64_t i = 0;
    for (; stride == 1 && i + CHAINS <= count; i += CHAINS) {
        for (int chain = 0; chain < CHAINS; chain++) {
            sums[chain] += fabsf(om_filter_at(weights, i + chain));
        }
    }
    float sum = 0;
    for (; i < count; i++) {
        sum += fabsf(om_filter_at(weights, i * stride));
    }
    for (int chain = 0; chain < CHAINS; chain++) {
        sum += sums[chain];
    }
    return sum;
}

/* Sums the magnitudes along the rows that channels [first, end) of one group fill. */
static void add_magnitudes(const om_conv_plan *plan, const filter *from, int64_t group,
                           int64_t first, int64_t end, float *restrict rows) {
    int64_t columns = plan->channels / plan->groups;
    for (int64_t tap = 0; first < end && tap < from->taps; tap++) {
        const float *weights = from->data + group * from->group_stride + tap * from->tap_stride;
        float *to = rows + (plan->taps_are_columns ? 0 : row_of(from, tap));
        for (int64_t c = first; plan->transposed && c < end; c++) {
            to[c] += magnitude_of(weights + c * from->channel_stride, columns, from->column_stride);
        }
        for (int64_t column = 0; !plan->transposed && column < columns; column++) {
            float scale = from->scale ? from->scale[group * columns + column] : 1;
            const float *filter_weights = weights + column * from->column_stride;
            for (int64_t c = first; c < end; c++) {
                to[c] += fabsf(om_filter_at(filter_weights, c * from->channel_stride) * scale);
            }
        }
    }
}

static float *matrix_of(const packing *work, int64_t group) {
    return work->packed + group * om_conv_matrix_floats(work->plan);
}

static float *balance_of(const packing *work, int64_t group) {
    return matrix_of(work, group) + om_product_balance_offset(&work->plan->product);
}

/* Each thread takes a share of each group's channels. */
static void magnitudes_task(void *job, int64_t task, int thread) {
    (void)thread;
    const packing *work = job;
    const om_conv_plan *plan = work->plan;
    int64_t group = task / plan->threads;
    int64_t share = task % plan->threads;
    for (size_t i = 0; i < OM_COUNT(work->filters); i++) {
        const filter *from = &work->filters[i];
        add_magnitudes(plan, from, group, from->channels * share / plan->threads,
                       from->channels * (share + 1) / plan->threads,
                       balance_of(work, group) + plan->product.depth / 2);
    }
}

static void balance_task(void *job, int64_t group, int thread) {
    (void)thread;
    const packing *work = job;
    om_strassen_balance(&work->plan->product, balance_of(work, group));
}

static void balance(packing *work) {
    const om_conv_plan *plan = work->plan;
    int64_t depth = plan->product.depth;
    for (int64_t group = 0; group < plan->groups; group++) {
        memset(balance_of(work, group) + depth / 2, 0, (size_t)depth * sizeof(float));
    }
    om_parallel(plan->threads, plan->groups * plan->threads, magnitudes_task, work);
    om_parallel(plan->threads, plan->groups, balance_task, work);
}

static int64_t stored_rows(const om_conv_plan *plan) {
    const om_conv_source *in = &plan->input;
    int64_t taps = plan->taps_are_columns ? 1 : in->y.size * in->x.size;
    int64_t channels = plan->banded ? plan->product.depth : in->channels / plan->groups;
    return channels * taps + plan->side.channels;
}

static int64_t stored_panel_floats(const om_conv_plan *plan) {
    return stored_rows(plan) * plan->kernels->panel;
}

/* Each tap is a filter of its own, beside the one before. */
static void copy_taps_as_columns(const om_conv_plan *plan, filter from, int64_t group,
                                 int64_t column, int64_t count, float *panel) {
    int64_t channels = plan->channels / plan->groups;
    from.taps = 1;
    for (int64_t done = 0; from.channels && done < count;) {
        int64_t tap = (column + done) / channels;
        int64_t c = (column + done) % channels;
        int64_t together = om_min(count - done, channels - c);
        copy_columns(&from,
                     from.data + group * from.group_stride + tap * from.tap_stride +
                         c * from.column_stride,
                     together, plan->kernels->panel, panel + done);
        done += together;
    }
}

static void copy_band(const om_conv_plan *plan, filter from, int64_t column, int64_t count,
                      float *panel) {
    int64_t width = om_strip_width(&plan->product, column);
    int64_t per_group = plan->channels / plan->groups;
    from.other_rows = plan->product.depth - from.channels;
    for (int64_t next = column, end = 0; next < column + count; next = end) {
        int64_t group = next / per_group;
        end = om_min(column + count, (group + 1) * per_group);
        from.first_row =
            group * from.channels - om_band_start(plan, column / plan->product.strip_columns);
        copy_columns(&from, from.data + next * from.column_stride, end - next, width,
                     panel + next - column);
    }
    if (from.scale) {
        scale_columns(&(filter){.channels = plan->product.depth, .taps = from.taps},
                      from.scale + column, count, width, panel);
    }
}

/* The weights of one vector of outputs, as om_diagonal_product takes them. */
static void copy_diagonals(const om_conv_plan *plan, const filter *from, int64_t column,
                           float *to) {
    int64_t lanes = plan->kernels->lanes;
    int64_t panel = plan->kernels->panel;
    int64_t sources = om_ceil_div(from->channels, lanes);
    int64_t diagonals = from->channels / sources;
    if (column + lanes > plan->channels) {
        memset(to, 0, (size_t)(plan->product.depth * lanes) * sizeof(float));
    }
    for (int64_t out = column; out < om_min(plan->channels, column + lanes); out++) {
        const float *weights = from->data + out / from->channels * from->group_stride +
                               out % from->channels * from->column_stride;
        float scale = from->scale ? from->scale[out] : 1;
        for (int64_t c = 0; c < from->channels; c++) {
            int64_t diagonal = (out ^ c) & (diagonals - 1);
            int64_t in_round = diagonal * lanes & (panel - 1);
            float *first = to + (diagonal * lanes - in_round) * from->taps * sources +
                           c / lanes * panel + in_round + ((out - column) ^ diagonal);
            for (int64_t tap = 0; tap < from->taps; tap++) {
                first[place_of(from, tap) * sources * panel] =
                    scale *
                    om_filter_at(weights, c * from->channel_stride + tap * from->tap_stride);
            }
        }
    }
}

static void fill_panel(const packing *work, int64_t group, int64_t column, float *panel) {
    const om_conv_plan *plan = work->plan;
    if (plan->algorithm->plan == om_plan_diagonals) {
        for (int64_t c = 0; c < plan->product.strip_columns; c += plan->kernels->lanes) {
            copy_diagonals(plan, &work->filters[0], column + c, panel + c * plan->product.depth);
        }
        return;
    }
    int64_t width = om_strip_width(&plan->product, column);
    int64_t count = om_min(width, plan->product.columns - column);
    if (count < width || plan->banded) {
        memset(panel, 0, (size_t)(stored_rows(plan) * width) * sizeof(float));
    }
    if (plan->banded) {
        copy_band(plan, work->filters[0], column, count, panel);
        return;
    }
    if (plan->taps_are_columns) {
        copy_taps_as_columns(plan, work->filters[0], group, column, count, panel);
        return;
    }
    for (size_t i = 0; i < OM_COUNT(work->filters); i++) {
        const filter *from = &work->filters[i];
        if (from->channels) {
            copy_columns(from,
                         from->data + group * from->group_stride + column * from->column_stride,
                         count, width, panel);
        }
        if (from->scale && !plan->product.scaled) {
            scale_columns(from, from->scale + group * plan->product.columns + column, count, width,
                          panel);
        }
    }
}

/* Weights that are transformed pass through scratch; the others go straight to their place. */
static int64_t scratch_floats(const om_conv_plan *plan) {
    return (plan->product.strassen           ? 2
            : plan->pack_strip || plan->bf16 ? 1
                                             : 0) *
           stored_panel_floats(plan);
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
        om_strassen_pack_strip(product, balance_of(work, group), stored, strip);
    } else if (plan->pack_strip) {
        plan->pack_strip(plan, stored, om_strip_width(product, column), strip);
    } else if (plan->bf16) {
        const float *scales[OM_COUNT(work->filters)];
        for (size_t i = 0; i < OM_COUNT(scales); i++) {
            const float *scale = work->filters[i].scale;
            scales[i] = scale ? scale + group * product->columns + column : NULL;
        }
        om_bf16_pack_strip(plan, stored, scales, product->columns - column, strip);
    }
}

static void cross_task(void *job, int64_t task, int thread) {
    (void)thread;
    const packing *work = job;
    int64_t parts = om_product_crossing_parts(&work->plan->product);
    om_product_cross_part(&work->plan->product, matrix_of(work, task / parts), task % parts);
}

/* One for each strip of each group. */
static int64_t task_count(const om_conv_plan *plan) {
    return plan->product.strips * (plan->pack_strip ? 1 : plan->matrices);
}

size_t om_packing_scratch_bytes(const om_conv_plan *plan) {
    return (size_t)(om_min(plan->threads, task_count(plan)) * scratch_floats(plan)) * sizeof(float);
}

static packing packing_of(const om_conv_plan *plan, const om_node *node, const float *const *in) {
    filter own =
        filter_of(plan, node->in[OM_CONV_FILTER], in[OM_CONV_FILTER], in[OM_CONV_SCALE], 0);
    filter side = filter_of(plan, node->in[OM_CONV_SIDE_FILTER], in[OM_CONV_SIDE_FILTER],
                            in[OM_CONV_SIDE_SCALE], own.channels * own.taps);
    return (packing){.plan = plan, .filters = {own, side}};
}

void om_pack_panel(const om_conv_call *call, int64_t column, float *panel) {
    packing work = packing_of(call->plan, call->node, call->operands->in);
    fill_panel(&work, 0, column, panel);
}

void om_pack_weights(const om_conv_plan *plan, const om_node *node, const float *const *in,
                     float *packed, void *scratch) {
    packing work = packing_of(plan, node, in);
    work.packed = packed;
    work.scratch = scratch;
    if (plan->product.strassen) {
        balance(&work);
    }
    om_parallel(plan->threads, task_count(plan), pack_task, &work);
    if (plan->product.crossed) {
        om_parallel(plan->threads, plan->matrices * om_product_crossing_parts(&plan->product),
                    cross_task, &work);
    }
}

void om_pack_columns(const om_cpu_kernels *kernels, const om_value *stored, const om_value *scale,
                     int64_t column, int64_t count, int64_t width, float *panel) {
    filter from = filter_of(&(om_conv_plan){.groups = 1, .kernels = kernels}, stored,
                            stored->tensor->data, NULL, 0);
    copy_columns(&from, from.data + column * from.column_stride, count, width, panel);
    if (scale) {
        scale_columns(&from, om_constant_floats(scale) + column, count, width, panel);
    }
}
