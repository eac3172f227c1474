#include "ops/pool.h"

#include "core/arithmetic.h"
#include "core/options.h"
#include "graph/context.h"

OM_ENDS_WITH(om_pool2d_options, reserved);

static om_status pool_infer(const om_node *node, om_shape *shape) {
    const om_pool_attrs *attrs = node->attrs;
    return om_window_output(&attrs->window, (om_pool_rounding)attrs->rounding, &node->in[0]->shape,
                            shape);
}

static om_status unpool_infer(const om_node *node, om_shape *shape) {
    const om_pool_attrs *attrs = node->attrs;
    *shape = node->in[0]->shape;
    shape->dims[OM_H] = attrs->height;
    shape->dims[OM_W] = attrs->width;
    return OM_OK;
}

static om_value *at_maxima(om_context *ctx, const om_op *op, const om_node *node, om_value *seed) {
    om_value *image = node->in[node->op == &om_op_max_pool2d ? 0 : OM_POOL_IMAGE];
    return om_bind(ctx, &(om_node){.op = op, .in = {seed, image}, .attrs = node->attrs});
}

static om_value *pick(om_context *ctx, const om_node *node, int input, om_value *seed) {
    (void)input;
    return at_maxima(ctx, &om_op_max_pool2d_pick, node, seed);
}

static om_value *scatter(om_context *ctx, const om_node *node, int input, om_value *seed) {
    (void)input;
    return at_maxima(ctx, &om_op_max_pool2d_scatter, node, seed);
}

const om_op om_op_max_pool2d = {
    .name = "max_pool2d",
    .required_inputs = 1,
    .any_layout = OM_IN(0),
    .attrs_size = sizeof(om_pool_attrs),
    .infer = pool_infer,
    .jvp = pick,
    .vjp = scatter,
    .reads = {OM_IN(0)},
};

const om_op om_op_max_pool2d_pick = {
    .name = "max_pool2d_pick",
    .required_inputs = 2,
    .any_layout = OM_IN(OM_POOL_SEED) | OM_IN(OM_POOL_IMAGE),
    .attrs_size = sizeof(om_pool_attrs),
    .infer = pool_infer,
    .jvp = pick,
    .vjp = scatter,
    .flat_inputs = OM_IN(OM_POOL_IMAGE),
    .reads = {OM_IN(OM_POOL_IMAGE)},
};

const om_op om_op_max_pool2d_scatter = {
    .name = "max_pool2d_scatter",
    .required_inputs = 2,
    .any_layout = OM_IN(OM_POOL_SEED) | OM_IN(OM_POOL_IMAGE),
    .attrs_size = sizeof(om_pool_attrs),
    .infer = unpool_infer,
    .jvp = scatter,
    .vjp = pick,
    .flat_inputs = OM_IN(OM_POOL_IMAGE),
    .reads = {OM_IN(OM_POOL_IMAGE)},
};

static bool covers_axis(const om_window_axis *axis, int64_t length) {
    return axis->size == length && axis->dilation == 1 && !axis->pad_before && !axis->pad_after;
}

static om_value *spread(om_context *ctx, const om_node *node, int input, om_value *seed) {
    const om_pool_attrs *attrs = node->attrs;
    if (covers_axis(&attrs->window.axes[0], attrs->height) &&
        covers_axis(&attrs->window.axes[1], attrs->width)) {
        /* The loop that reads a broadcast never stores it. */
        om_value *share = om_scalar_like(ctx, seed, 1 / (double)(attrs->height * attrs->width));
        return om_broadcast(ctx, om_mul(ctx, seed, share), 4, node->in[input]->shape.dims);
    }
    return om_bind(ctx, &(om_node){.op = &om_op_avg_pool2d_spread, .in = {seed}, .attrs = attrs});
}

static om_value *average(om_context *ctx, const om_node *node, int input, om_value *seed) {
    (void)input;
    return om_bind(ctx, &(om_node){.op = &om_op_avg_pool2d, .in = {seed}, .attrs = node->attrs});
}

const om_op om_op_avg_pool2d = {
    .name = "avg_pool2d",
    .required_inputs = 1,
    .any_layout = OM_IN(0),
    .attrs_size = sizeof(om_pool_attrs),
    .infer = pool_infer,
    .jvp = average,
    .vjp = spread,
};

const om_op om_op_avg_pool2d_spread = {
    .name = "avg_pool2d_spread",
    .required_inputs = 1,
    .any_layout = OM_IN(0),
    .attrs_size = sizeof(om_pool_attrs),
    .infer = unpool_infer,
    .jvp = om_linear_jvp,
    .vjp = average,
};

static om_status pool2d_attrs(const om_context *ctx, const om_value *x,
                              const om_pool2d_options *given, om_pool_attrs *attrs) {
    om_pool2d_options options;
    OM_TRY(om_options_read(&options, sizeof options, given));
    OM_TRY(om_options_check_reserved(options.reserved));
    OM_TRY(om_context_check_value(ctx, x));
    if (x->shape.rank != 4) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the input %s must have 4 dimensions",
                       om_shape_format(&x->shape).text);
    }
    if (options.rounding != OM_POOL_FLOOR && options.rounding != OM_POOL_CEIL &&
        options.rounding != OM_POOL_CEIL_DROP) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "unknown rounding %d", (int)options.rounding);
    }
    /* SAME fixes the number of outputs by itself. */
    attrs->rounding = options.padding_mode == OM_PAD_SAME ? OM_POOL_FLOOR : options.rounding;
    attrs->count_padding = options.count_padding != 0;
    attrs->height = x->shape.dims[OM_H];
    attrs->width = x->shape.dims[OM_W];

    int64_t size[2];
    for (int i = 0; i < 2; i++) {
        size[i] = options.window[i] ? options.window[i] : om_max(1, x->shape.dims[2 + i]);
        options.stride[i] = options.stride[i] ? options.stride[i] : (int32_t)size[i];
    }
    om_window_request request = {size, options.stride, options.dilation, options.padding,
                                 options.padding_mode};
    return om_window_resolve(&request, &x->shape, &attrs->window);
}

static om_value *pool2d(om_context *ctx, const om_op *op, om_value *x,
                        const om_pool2d_options *options) {
    if (!om_context_usable(ctx)) {
        return NULL;
    }
    om_pool_attrs attrs = {0};
    om_status status = pool2d_attrs(ctx, x, options, &attrs);
    if (status != OM_OK) {
        return om_context_fail(ctx, status, op->name);
    }
    return om_bind(ctx, &(om_node){.op = op, .in = {x}, .attrs = &attrs});
}

om_value *om_max_pool2d(om_context *ctx, om_value *x, const om_pool2d_options *options) {
    return pool2d(ctx, &om_op_max_pool2d, x, options);
}

om_value *om_avg_pool2d(om_context *ctx, om_value *x, const om_pool2d_options *options) {
    return pool2d(ctx, &om_op_avg_pool2d, x, options);
}
