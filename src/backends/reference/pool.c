/* Pooling and its derivatives. */
#include "ops/pool.h"
#include "backends/reference/formulas.h"
#include "backends/reference/places.h"

#include <math.h>

typedef struct window_summary {
    double largest, mean_divisor, sum;
    int64_t largest_at; /* -1 if the window covers no input. */
} window_summary;

/* Of the window that makes out. Without an image, only the divisor means anything. */
static window_summary summarize(const om_node *node, const float *image, om_place out) {
    const om_pool_attrs *attrs = node->attrs;
    const om_window_axis *axes = attrs->window.axes;
    const int64_t *dims = node->out->shape.dims;
    om_shape x = OM_SHAPE(dims[OM_N], dims[OM_C], attrs->height, attrs->width);
    window_summary window = {.largest = -INFINITY, .largest_at = -1};
    for (int64_t r = 0; r < axes[0].size; r++) {
        for (int64_t s = 0; s < axes[1].size; s++) {
            om_place at = {out.n, out.c, om_tap_position(&axes[0], out.y, r),
                           om_tap_position(&axes[1], out.x, s)};
            if (om_is_inside(&x, at)) {
                int64_t index = om_index_of(&x, OM_NCHW, at);
                double value = image ? om_number_at(image, node->out->dtype, index) : 0;
                if (window.largest_at < 0 || value > window.largest || isnan(value)) {
                    window.largest = value;
                    window.largest_at = index;
                }
                window.sum += value;
                window.mean_divisor++;
            } else if (attrs->count_padding && at.y < attrs->height + axes[0].pad_after &&
                       at.x < attrs->width + axes[1].pad_after) {
                window.mean_divisor++;
            }
        }
    }
    window.mean_divisor = fmax(window.mean_divisor, 1);
    return window;
}

static double pool2d(const om_node *node, const float *const *in, int64_t index) {
    window_summary window = summarize(node, in[0], om_place_of(&node->out->shape, OM_NCHW, index));
    return node->op == &om_op_max_pool2d ? window.largest : window.sum / window.mean_divisor;
}

static double pick(const om_node *node, const float *const *in, int64_t index) {
    om_place out = om_place_of(&node->out->shape, OM_NCHW, index);
    int64_t at = summarize(node, in[OM_POOL_IMAGE], out).largest_at;
    return at < 0 ? 0 : om_input_at(node, in, OM_POOL_SEED, at);
}

/* The output whose window has this tap at position; negative if there is none. */
static int64_t output_reading(const om_window_axis *axis, int64_t position, int64_t tap) {
    int64_t start = position - om_tap_position(axis, 0, tap);
    return start % axis->stride ? -1 : start / axis->stride;
}

static double unpool(const om_node *node, const float *const *in, int64_t index) {
    const om_window_axis *axes = ((const om_pool_attrs *)node->attrs)->window.axes;
    const om_shape *pooled = &node->in[OM_POOL_SEED]->shape;
    om_place at = om_place_of(&node->out->shape, OM_NCHW, index);
    double sum = 0;
    for (int64_t r = 0; r < axes[0].size; r++) {
        for (int64_t s = 0; s < axes[1].size; s++) {
            om_place out = {at.n, at.c, output_reading(&axes[0], at.y, r),
                            output_reading(&axes[1], at.x, s)};
            if (om_is_inside(pooled, out)) {
                window_summary window = summarize(node, in[OM_POOL_IMAGE], out);
                double seed =
                    om_input_at(node, in, OM_POOL_SEED, om_index_of(pooled, OM_NCHW, out));
                sum += node->op == &om_op_avg_pool2d_spread ? seed / window.mean_divisor
                       : window.largest_at == index         ? seed
                                                            : 0;
            }
        }
    }
    return sum;
}

const om_formula_entry om_pool_formulas[] = {
    {.op = &om_op_max_pool2d, .formula = pool2d},
    {.op = &om_op_max_pool2d_pick, .formula = pick},
    {.op = &om_op_max_pool2d_scatter, .formula = unpool},
    {.op = &om_op_avg_pool2d, .formula = pool2d},
    {.op = &om_op_avg_pool2d_spread, .formula = unpool},
    {0},
};
