#include "ops/conv.h"

#include "core/options.h"
#include "graph/context.h"

#include <inttypes.h>

OM_ENDS_WITH(om_conv2d_options, groups);

static om_status check_ranks(const om_value *x, const om_value *w, int rank) {
    if (x->shape.rank != rank || w->shape.rank != rank) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the input %s and the weights %s must have %d dimensions",
                       om_shape_format(&x->shape).text, om_shape_format(&w->shape).text, rank);
    }
    return OM_OK;
}

static om_status conv_infer(const om_node *node, om_shape *shape) {
    const om_conv_attrs *attrs = node->attrs;
    OM_TRY(check_ranks(node->in[OM_CONV_INPUT], node->in[OM_CONV_FILTER], attrs->window.rank + 2));
    const om_shape *x = &node->in[OM_CONV_INPUT]->shape;
    const om_shape *w = &node->in[OM_CONV_FILTER]->shape;
    if (x->dims[OM_C] != w->dims[1] * attrs->groups) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "the input %s has %" PRId64 " channels, but the weights %s in %" PRId64
                       " group(s) take %" PRId64,
                       om_shape_format(x).text, x->dims[OM_C], om_shape_format(w).text,
                       attrs->groups, w->dims[1] * attrs->groups);
    }
    if (w->dims[0] % attrs->groups) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the weights %s do not divide into %" PRId64 " groups",
                       om_shape_format(w).text, attrs->groups);
    }
    const om_value *bias = node->in[OM_CONV_BIAS];
    if (bias && !om_shape_equal(&bias->shape, &OM_SHAPE(w->dims[0]))) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the bias %s does not fit the weights %s",
                       om_shape_format(&bias->shape).text, om_shape_format(w).text);
    }
    OM_TRY(om_window_output(&attrs->window, OM_POOL_FLOOR, x, shape));
    shape->dims[OM_C] = w->dims[0];
    return OM_OK;
}

static double conv_flops(const om_node *node) {
    const om_shape *w = &node->in[OM_CONV_FILTER]->shape;
    const om_value *side = node->in[OM_CONV_SIDE_FILTER];
    int64_t depth = om_shape_product(w, 1, w->rank) + (side ? side->shape.dims[1] : 0);
    return 2 * (double)depth * (double)om_shape_count(&node->out->shape);
}

const om_op om_op_conv2d = {
    .name = "conv2d",
    .required_inputs = 2,
    .any_layout = 1U << OM_CONV_INPUT | 1U << OM_CONV_RESIDUAL | 1U << OM_CONV_SIDE_INPUT,
    .own_layout = 1U << OM_CONV_FILTER | 1U << OM_CONV_SIDE_FILTER,
    .attrs_size = sizeof(om_conv_attrs),
    .infer = conv_infer,
    .flops = conv_flops,
};

const om_op om_op_dense = {
    .name = "dense",
    .required_inputs = 2,
    .attrs_size = sizeof(om_conv_attrs),
    .infer = conv_infer,
    .flops = conv_flops,
};

static om_status conv2d_attrs(const om_context *ctx, const om_value *x, const om_value *w,
                              const om_conv2d_options *given, om_conv_attrs *attrs) {
    om_conv2d_options options;
    OM_TRY(om_options_read(&options, sizeof options, given));
    OM_TRY(om_context_check_value(ctx, x));
    OM_TRY(om_context_check_value(ctx, w));
    OM_TRY(check_ranks(x, w, 4));
    if (options.groups < 0) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "groups cannot be negative");
    }
    attrs->groups = options.groups ? options.groups : 1;
    om_window_request request = {&w->shape.dims[2], options.stride, options.dilation,
                                 options.padding, options.padding_mode};
    return om_window_resolve(&request, &x->shape, &attrs->window);
}

om_value *om_conv2d(om_context *ctx, om_value *x, om_value *w, om_value *bias,
                    const om_conv2d_options *options) {
    if (!om_context_usable(ctx)) {
        return NULL;
    }
    om_conv_attrs attrs = {0};
    om_status status = conv2d_attrs(ctx, x, w, options, &attrs);
    if (status != OM_OK) {
        return om_context_fail(ctx, status, om_op_conv2d.name);
    }
    return om_bind(ctx, &(om_node){.op = &om_op_conv2d, .in = {x, w, bias}, .attrs = &attrs});
}

om_value *om_dense(om_context *ctx, om_value *x, om_value *w, om_value *bias) {
    om_conv_attrs attrs = {.groups = 1};
    return om_bind(ctx, &(om_node){.op = &om_op_dense, .in = {x, w, bias}, .attrs = &attrs});
}
