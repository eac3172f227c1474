/* Convolution, the dense layer, and their gradients. */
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

/* The output whose tap reads an input position; -1 if it would be between two. */
static int64_t reader_of(om_window_axis axis, int64_t input, int64_t tap) {
    int64_t distance = input - om_tap_position(&axis, 0, tap);
    return distance % axis.stride ? -1 : distance / axis.stride;
}

static double input_grad(const om_node *node, const float *const *in, int64_t index) {
    const om_conv_attrs *attrs = node->attrs;
    om_shape x = om_as_images(node->out);
    om_shape w = om_as_images(node->in[OM_CONV_FILTER]);
    om_shape y = om_as_images(node->in[OM_CONV_INPUT]);
    om_place out = om_place_of(&x, OM_NCHW, index);
    int64_t filters = w.dims[0] / attrs->groups;
    double sum = 0;
    for (int64_t r = 0; r < w.dims[2]; r++) {
        for (int64_t s = 0; s < w.dims[3]; s++) {
            om_place at = {out.n, 0, reader_of(om_axis_of(&attrs->window, 0), out.y, r),
                           reader_of(om_axis_of(&attrs->window, 1), out.x, s)};
            for (int64_t k = 0; om_is_inside(&y, at) && k < filters; k++) {
                at.c = out.c / w.dims[1] * filters + k;
                sum += om_input_at(node, in, OM_CONV_INPUT, om_index_of(&y, OM_NCHW, at)) *
                       om_input_at(node, in, OM_CONV_FILTER,
                                   om_index_of(&w, node->in[OM_CONV_FILTER]->layout,
                                               (om_place){at.c, out.c % w.dims[1], r, s}));
            }
        }
    }
    return sum;
}

static double filter_grad(const om_node *node, const float *const *in, int64_t index) {
    const om_conv_attrs *attrs = node->attrs;
    om_shape x = om_as_images(node->in[OM_CONV_INPUT]);
    om_shape w = om_as_images(node->out);
    om_shape y = om_as_images(node->in[OM_CONV_RESULT_GRAD]);
    om_window_axis rows = om_axis_of(&attrs->window, 0);
    om_window_axis columns = om_axis_of(&attrs->window, 1);
    om_place tap = om_place_of(&w, OM_NCHW, index);
    int64_t channel = tap.n / (w.dims[0] / attrs->groups) * w.dims[1] + tap.c;
    double sum = 0;
    for (om_place out = {.c = tap.n}; out.n < y.dims[OM_N]; out.n++) {
        for (out.y = 0; out.y < y.dims[OM_H]; out.y++) {
            for (out.x = 0; out.x < y.dims[OM_W]; out.x++) {
                om_place at = {out.n, channel, om_tap_position(&rows, out.y, tap.y),
                               om_tap_position(&columns, out.x, tap.x)};
                if (om_is_inside(&x, at)) {
                    sum +=
                        om_input_at(node, in, OM_CONV_INPUT, om_index_of(&x, OM_NCHW, at)) *
                        om_input_at(node, in, OM_CONV_RESULT_GRAD, om_index_of(&y, OM_NCHW, out));
                }
            }
        }
    }
    return sum;
}

const om_formula_entry om_conv_formulas[] = {
    {.op = &om_op_conv2d, .formula = conv2d},
    {.op = &om_op_dense, .formula = dense},
    {.op = &om_op_conv2d_input_grad, .formula = input_grad},
    {.op = &om_op_conv2d_filter_grad, .formula = filter_grad},
    {0},
};
