/* Convolution and the dense layer. */
#include "ops/conv.h"
#include "backends/reference/formulas.h"
#include "backends/reference/places.h"

static double conv2d(const om_node *node, const float *const *in, int64_t index) {
    const om_conv_attrs *attrs = node->attrs;
    const om_shape *x = &node->in[OM_CONV_INPUT]->shape;
    const om_shape *w = &node->in[OM_CONV_FILTER]->shape;
    om_place out = om_place_of(&node->out->shape, OM_NCHW, index);
    int64_t first_channel = out.c / (w->dims[0] / attrs->groups) * w->dims[1];
    double sum = in[OM_CONV_BIAS] ? om_input_at(node, in, OM_CONV_BIAS, out.c) : 0;
    for (int64_t r = 0; r < w->dims[2]; r++) {
        for (int64_t s = 0; s < w->dims[3]; s++) {
            om_place at = {out.n, 0, om_tap_position(&attrs->window.axes[0], out.y, r),
                           om_tap_position(&attrs->window.axes[1], out.x, s)};
            for (int64_t c = 0; om_is_inside(x, at) && c < w->dims[1]; c++) {
                at.c = first_channel + c;
                sum += om_input_at(node, in, OM_CONV_INPUT, om_index_of(x, OM_NCHW, at)) *
                       om_input_at(node, in, OM_CONV_FILTER,
                                   om_index_of(w, node->in[OM_CONV_FILTER]->layout,
                                               (om_place){out.c, c, r, s}));
            }
        }
    }
    return sum;
}

static double dense(const om_node *node, const float *const *in, int64_t index) {
    const int64_t *w = node->in[OM_CONV_FILTER]->shape.dims;
    int64_t n = index / w[0];
    int64_t k = index % w[0];
    double sum = in[OM_CONV_BIAS] ? om_input_at(node, in, OM_CONV_BIAS, k) : 0;
    for (int64_t c = 0; c < w[1]; c++) {
        sum += om_input_at(node, in, OM_CONV_INPUT, n * w[1] + c) *
               om_input_at(node, in, OM_CONV_FILTER, k * w[1] + c);
    }
    return sum;
}

const om_formula_entry om_conv_formulas[] = {
    {.op = &om_op_conv2d, .formula = conv2d},
    {.op = &om_op_dense, .formula = dense},
    {0},
};
