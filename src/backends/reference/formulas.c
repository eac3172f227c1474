#include "backends/reference/formulas.h"

#include "core/arithmetic.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/normalize.h"
#include "ops/pool.h"

#include <math.h>

typedef struct place {
    int64_t n, c, y, x;
} place;

static place place_of(const om_shape *shape, om_layout layout, int64_t index) {
    int64_t channels = shape->dims[OM_C];
    int64_t height = shape->dims[OM_H];
    int64_t width = shape->dims[OM_W];
    int64_t n = index / (channels * height * width);
    if (layout == OM_NHWC) {
        return (place){n, index % channels, index / channels / width % height,
                       index / channels % width};
    }
    return (place){n, index / (height * width) % channels, index / width % height, index % width};
}

static int64_t index_of(const om_shape *shape, om_layout layout, place at) {
    const int64_t *dims = shape->dims;
    return layout == OM_NHWC ? ((at.n * dims[OM_H] + at.y) * dims[OM_W] + at.x) * dims[OM_C] + at.c
                             : ((at.n * dims[OM_C] + at.c) * dims[OM_H] + at.y) * dims[OM_W] + at.x;
}

/* The input position of a tap. This back end shares no index arithmetic with the tuned ones. */
static int64_t tap_position(const om_window_axis *axis, int64_t output, int64_t tap) {
    return output * axis->stride + tap * axis->dilation - axis->pad_before;
}

static bool is_inside(const om_shape *shape, place at) {
    return at.y >= 0 && at.y < shape->dims[OM_H] && at.x >= 0 && at.x < shape->dims[OM_W];
}

static double conv2d(const om_node *node, const float *const *in, int64_t index) {
    const om_conv_attrs *attrs = node->attrs;
    const om_shape *x = &node->in[OM_CONV_INPUT]->shape;
    const om_shape *w = &node->in[OM_CONV_FILTER]->shape;
    place out = place_of(&node->out->shape, OM_NCHW, index);
    int64_t first_channel = out.c / (w->dims[0] / attrs->groups) * w->dims[1];
    double sum = in[OM_CONV_BIAS] ? in[OM_CONV_BIAS][out.c] : 0;
    for (int64_t r = 0; r < w->dims[2]; r++) {
        for (int64_t s = 0; s < w->dims[3]; s++) {
            place at = {out.n, 0, tap_position(&attrs->window.axes[0], out.y, r),
                        tap_position(&attrs->window.axes[1], out.x, s)};
            for (int64_t c = 0; is_inside(x, at) && c < w->dims[1]; c++) {
                at.c = first_channel + c;
                sum +=
                    (double)in[OM_CONV_INPUT][index_of(x, OM_NCHW, at)] *
                    om_filter_at(in[OM_CONV_FILTER], index_of(w, node->in[OM_CONV_FILTER]->layout,
                                                              (place){out.c, c, r, s}));
            }
        }
    }
    return sum;
}

static double dense(const om_node *node, const float *const *in, int64_t index) {
    const int64_t *w = node->in[OM_CONV_FILTER]->shape.dims;
    int64_t n = index / w[0];
    int64_t k = index % w[0];
    double sum = in[OM_CONV_BIAS] ? in[OM_CONV_BIAS][k] : 0;
    for (int64_t c = 0; c < w[1]; c++) {
        sum += (double)in[OM_CONV_INPUT][n * w[1] + c] *
               om_filter_at(in[OM_CONV_FILTER], k * w[1] + c);
    }
    return sum;
}

static double pool2d(const om_node *node, const float *const *in, int64_t index) {
    const om_pool_attrs *attrs = node->attrs;
    const om_window_axis *axes = attrs->window.axes;
    const om_shape *x = &node->in[0]->shape;
    place out = place_of(&node->out->shape, OM_NCHW, index);
    double largest = -INFINITY;
    double sum = 0;
    double count = 0;
    for (int64_t r = 0; r < axes[0].size; r++) {
        for (int64_t s = 0; s < axes[1].size; s++) {
            place at = {out.n, out.c, tap_position(&axes[0], out.y, r),
                        tap_position(&axes[1], out.x, s)};
            if (is_inside(x, at)) {
                double value = in[0][index_of(x, OM_NCHW, at)];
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

static double batch_norm(const om_node *node, const float *const *in, int64_t index) {
    const om_batch_norm_attrs *attrs = node->attrs;
    const om_shape *shape = &node->out->shape;
    int64_t c = index / om_shape_product(shape, 2, shape->rank) % shape->dims[OM_C];
    double centred = (double)in[OM_NORM_INPUT][index] - in[OM_NORM_MEAN][c];
    return centred / sqrt(in[OM_NORM_VARIANCE][c] + attrs->epsilon) * in[OM_NORM_GAMMA][c] +
           in[OM_NORM_BETA][c];
}

static double softmax(const om_node *node, const float *const *in, int64_t index) {
    const om_softmax_attrs *attrs = node->attrs;
    const om_shape *shape = &node->out->shape;
    int64_t length = shape->dims[attrs->axis];
    int64_t stride = om_shape_product(shape, attrs->axis + 1, shape->rank);
    const float *line = in[0] + index - index / stride % length * stride;
    double largest = -INFINITY;
    for (int64_t i = 0; i < length; i++) {
        largest = line[i * stride] > largest ? line[i * stride] : largest;
    }
    double sum = 0;
    for (int64_t i = 0; i < length; i++) {
        sum += exp(line[i * stride] - largest);
    }
    return exp(in[0][index] - largest) / sum;
}

static double add(const om_node *node, const float *const *in, int64_t index) {
    (void)node;
    return (double)in[0][index] + in[1][index];
}

static double relu(const om_node *node, const float *const *in, int64_t index) {
    (void)node;
    return in[0][index] < 0 ? 0 : in[0][index];
}

static double copy(const om_node *node, const float *const *in, int64_t index) {
    (void)node;
    return in[0][index];
}

static double relayout(const om_node *node, const float *const *in, int64_t index) {
    const om_shape *shape = &node->out->shape;
    if (node->in[0]->layout == node->out->layout) {
        return in[0][index];
    }
    return in[0][index_of(shape, node->in[0]->layout, place_of(shape, node->out->layout, index))];
}

om_formula *om_formula_of(const om_op *op) {
    static const struct {
        const om_op *op;
        om_formula *formula;
    } table[] = {
        {&om_op_conv2d, conv2d},
        {&om_op_dense, dense},
        {&om_op_max_pool2d, pool2d},
        {&om_op_avg_pool2d, pool2d},
        {&om_op_batch_norm, batch_norm},
        {&om_op_softmax, softmax},
        {&om_op_add, add},
        {&om_op_relu, relu},
        {&om_op_reshape, copy},
        {&om_op_relayout, relayout},
    };
    for (size_t i = 0; i < OM_COUNT(table); i++) {
        if (table[i].op == op) {
            return table[i].formula;
        }
    }
    return NULL;
}
