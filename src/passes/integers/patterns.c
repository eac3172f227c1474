/* Choosing among the patterns, and all of them but the convolution's. */
#include "core/error.h"
#include "ops/accumulator.h"
#include "ops/elementwise.h"
#include "ops/integer.h"
#include "ops/reduce.h"
#include "passes/integers/conv.h"
#include "passes/integers/rewrites.h"

/* node keeps its own place among a derivative's sweeps. */
static om_status put_lowered(om_node *node, om_node *lowered) {
    lowered->sweep = node->sweep;
    return om_node_replace(node, lowered);
}

static bool is_second_operand(const om_shape *shape, const om_shape *whole) {
    return om_shape_equal(shape, whole) ||
           (whole->rank == 4 &&
            om_shape_equal(shape, &OM_SHAPE(whole->dims[OM_N], whole->dims[OM_C], 1, 1)));
}

static bool set_sum(om_qpair_attrs *attrs, const om_coded *in, const om_outlet *outlet) {
    double offset = outlet->shift;
    for (int i = 0; i < 2; i++) {
        double scale = in[i].scale * outlet->gain;
        if (!om_is_addable(scale) || !om_set_factor(&attrs->scales[i], scale)) {
            return false;
        }
        offset -= in[i].zero * (double)attrs->scales[i];
    }
    return om_set_factor(&attrs->offset, offset);
}

static bool set_product(om_qpair_attrs *attrs, const om_coded *in, const om_outlet *outlet) {
    attrs->zeros[0] = in[0].zero;
    attrs->zeros[1] = in[1].zero;
    return om_set_factor(&attrs->scales[0], in[0].scale * in[1].scale * outlet->gain) &&
           om_set_factor(&attrs->offset, outlet->shift);
}

static om_status lower_pair(const om_outlet *outlet, om_node *node) {
    const om_node *pair = outlet->value->producer;
    const om_shape *shape = &pair->out->shape;
    int whole = !om_shape_equal(&pair->in[0]->shape, shape);
    om_coded in[2] = {om_coded_of(pair->in[whole]), om_coded_of(pair->in[!whole])};
    if (!in[0].bytes || !in[1].bytes || !om_shape_equal(&in[0].bytes->shape, shape) ||
        !is_second_operand(&in[1].bytes->shape, shape)) {
        return OM_OK;
    }
    if (pair->op == &om_op_sub) {
        in[!whole].scale *= -1;
    }
    bool multiplies = pair->op == &om_op_mul;
    om_qpair_attrs attrs = {.low = outlet->low, .high = outlet->high};
    om_node lowered =
        om_node_like(pair, multiplies ? &om_op_qmul : &om_op_qadd, in[0].bytes, &attrs);
    lowered.in[1] = in[1].bytes;
    return (multiplies ? set_product : set_sum)(&attrs, in, outlet) ? put_lowered(node, &lowered)
                                                                    : OM_OK;
}

/* A mean over each channel's pixels is a global pool. The window has no axes for any other node. */
static om_pool_attrs average_of(const om_node *node) {
    if (node->op == &om_op_avg_pool2d) {
        return *(const om_pool_attrs *)node->attrs;
    }
    const om_shape *x = &node->in[0]->shape;
    om_pool_attrs attrs = {0};
    if (x->rank == 4 &&
        om_shape_equal(&node->out->shape, &OM_SHAPE(x->dims[OM_N], x->dims[OM_C], 1, 1))) {
        attrs.window = (om_window){2, {{x->dims[OM_H], 1, 1, 0, 0}, {x->dims[OM_W], 1, 1, 0, 0}}};
    }
    return attrs;
}

static om_status lower_average(om_graph *graph, const om_outlet *outlet, om_node *node) {
    const om_node *average = outlet->value->producer;
    om_coded x = om_coded_of(average->in[0]);
    om_pool_attrs pool = average_of(average);
    const om_window_axis *axes = pool.window.axes;
    if (!x.bytes || !pool.window.rank || om_shape_count(&x.bytes->shape) == 0 ||
        axes[0].size * axes[1].size > OM_MOST_TOTAL_WEIGHT) {
        return OM_OK;
    }
    om_qavg_pool_attrs attrs = {pool.window, 0, x.zero, outlet->low, outlet->high};
    om_node lowered = om_node_like(average, &om_op_qavg_pool, x.bytes, &attrs);
    const int64_t *in = x.bytes->shape.dims;
    const int64_t *out = average->out->shape.dims;
    OM_TRY(om_graph_add_zeros(graph, &OM_SHAPE(out[OM_H], out[OM_W]), OM_F32,
                              &lowered.in[OM_QPOOL_FACTORS]));
    float *factors = om_constant_floats(lowered.in[OM_QPOOL_FACTORS]);
    bool finite = om_set_factor(&attrs.offset, outlet->shift);
    for (int64_t i = 0; finite && i < out[OM_H] * out[OM_W]; i++) {
        int64_t taps = om_pool_counted_taps(&pool, 0, i / out[OM_W], in[OM_H]) *
                       om_pool_counted_taps(&pool, 1, i % out[OM_W], in[OM_W]);
        finite = om_set_factor(&factors[i], taps ? x.scale * outlet->gain / (double)taps : 0);
    }
    return finite ? put_lowered(node, &lowered) : OM_OK;
}

static om_status lower(om_graph *graph, const om_outlet *outlet, om_node *node) {
    const om_op *op = outlet->value && outlet->value->producer ? outlet->value->producer->op : NULL;
    if (!op) {
        return OM_OK;
    }
    if (op == &om_op_avg_pool2d || op == &om_op_mean) {
        return lower_average(graph, outlet, node);
    }
    OM_TRY(om_lower_conv(graph, outlet, node));
    bool is_pair = op == &om_op_add || op == &om_op_sub || op == &om_op_mul;
    return is_pair && node->op == &om_op_quantize ? lower_pair(outlet, node) : OM_OK;
}

om_status om_lower_byte_result(om_graph *graph, int position) {
    om_outlet outlet = om_byte_outlet(graph->nodes[position]);
    return lower(graph, &outlet, graph->nodes[position]);
}

om_status om_lower_float_result(om_graph *graph, int position) {
    om_node *node = graph->nodes[position];
    om_outlet outlet = {.value = node->out, .dtype = OM_F32, .gain = 1, .high = UINT8_MAX};
    return node->out->dtype == OM_F32 && node->out->uses ? lower(graph, &outlet, node) : OM_OK;
}
