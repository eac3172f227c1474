/* Pooling. */
#include "ops/pool.h"
#include "backends/reference/formulas.h"
#include "backends/reference/places.h"

#include <math.h>

static double pool2d(const om_node *node, const float *const *in, int64_t index) {
    const om_pool_attrs *attrs = node->attrs;
    const om_window_axis *axes = attrs->window.axes;
    const om_shape *x = &node->in[0]->shape;
    om_place out = om_place_of(&node->out->shape, OM_NCHW, index);
    double largest = -INFINITY;
    double sum = 0;
    double count = 0;
    for (int64_t r = 0; r < axes[0].size; r++) {
        for (int64_t s = 0; s < axes[1].size; s++) {
            om_place at = {out.n, out.c, om_tap_position(&axes[0], out.y, r),
                           om_tap_position(&axes[1], out.x, s)};
            if (om_is_inside(x, at)) {
                double value = om_input_at(node, in, 0, om_index_of(x, OM_NCHW, at));
                largest = value > largest || isnan(value) ? value : largest;
                sum += value;
                count++;
            } else if (attrs->count_padding && at.y < x->dims[OM_H] + axes[0].pad_after &&
                       at.x < x->dims[OM_W] + axes[1].pad_after) {
                count++;
            }
        }
    }
    return node->op == &om_op_max_pool2d ? largest : sum / fmax(count, 1);
}

const om_formula_entry om_pool_formulas[] = {
    {.op = &om_op_max_pool2d, .formula = pool2d},
    {.op = &om_op_avg_pool2d, .formula = pool2d},
    {0},
};
