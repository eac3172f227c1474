#include "ops/reduce.h"

#include "core/options.h"
#include "graph/context.h"
#include "ops/elementwise.h"

#include <ommat/ops.h>

OM_ENDS_WITH(om_reduce_options, keep_dims);

om_status om_check_axes(const om_shape *shape, uint32_t axes) {
    if (axes >> shape->rank) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the input %s has no axis %d",
                       om_shape_format(shape).text,
                       shape->rank + __builtin_ctz(axes >> shape->rank));
    }
    return OM_OK;
}

/* The attribute is the mask. */
static uint32_t axes_of(const om_node *node) {
    return *(const uint32_t *)node->attrs;
}

static om_status infer(const om_node *node, om_shape *shape) {
    *shape = node->in[0]->shape;
    OM_TRY(om_check_axes(shape, axes_of(node)));
    for (int axis = 0; axis < shape->rank; axis++) {
        shape->dims[axis] = axes_of(node) & OM_AXIS(axis) ? 1 : shape->dims[axis];
    }
    return OM_OK;
}

om_value *om_reduce(om_context *ctx, const om_op *op, om_value *x, uint32_t axes) {
    /* Equal reductions get equal attributes, so that they are computed once. */
    for (int axis = 0; axis < om_value_rank(x); axis++) {
        axes &= x->shape.dims[axis] == 1 ? ~OM_AXIS(axis) : axes;
    }
    return om_bind(ctx, &(om_node){.op = op, .in = {x}, .attrs = &axes});
}

/* The elements that go into each result. */
static double count_of(const om_node *node) {
    const om_shape *shape = &node->in[0]->shape;
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        count *= axes_of(node) & OM_AXIS(axis) ? shape->dims[axis] : 1;
    }
    return (double)count;
}

static om_value *sum_vjp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    const om_shape *shape = &node->in[input]->shape;
    return om_broadcast(ctx, seed, shape->rank, shape->dims);
}

static om_value *mean_vjp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    return sum_vjp(ctx, node, input, om_div(ctx, seed, om_scalar_like(ctx, seed, count_of(node))));
}

static om_value *deviations_times(om_context *ctx, const om_node *node, om_value *factor) {
    om_value *x = node->in[0];
    return om_scale_centred(ctx, x, om_reduce(ctx, &om_op_mean, x, axes_of(node)), factor);
}

static om_value *variance_jvp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    (void)input;
    om_value *products = deviations_times(ctx, node, seed);
    return om_times(ctx, om_reduce(ctx, &om_op_mean, products, axes_of(node)), 2);
}

static om_value *variance_vjp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    (void)input;
    om_value *factor = om_div(ctx, seed, om_scalar_like(ctx, seed, count_of(node) / 2));
    return deviations_times(ctx, node, factor);
}

static om_value *max_jvp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    if (count_of(node) == 0) {
        return NULL;
    }
    om_value *wins = om_greater_equal(ctx, node->in[input], node->out);
    om_value *winners = om_reduce(ctx, &om_op_sum, wins, axes_of(node));
    return om_div(ctx, om_reduce(ctx, &om_op_sum, om_gate(ctx, seed, wins), axes_of(node)),
                  winners);
}

static om_value *max_vjp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    om_value *wins = om_greater_equal(ctx, node->in[input], node->out);
    return om_mul(ctx, om_div(ctx, seed, om_reduce(ctx, &om_op_sum, wins, axes_of(node))), wins);
}

#define REDUCTION(op_name, code)                                                                   \
    .name = (op_name), .required_inputs = 1, .any_layout = OM_IN(0),                               \
    .attrs_size = sizeof(uint32_t), .infer = infer, .reduction = (code)

const om_op om_op_sum = {
    REDUCTION("sum", OM_REDUCTION_SUM),
    .jvp = om_linear_jvp,
    .vjp = sum_vjp,
};

const om_op om_op_mean = {
    REDUCTION("mean", OM_REDUCTION_MEAN),
    .jvp = om_linear_jvp,
    .vjp = mean_vjp,
};

const om_op om_op_variance = {
    REDUCTION("variance", OM_REDUCTION_VARIANCE),
    .jvp = variance_jvp,
    .vjp = variance_vjp,
    .reads = {OM_IN(0)},
};

const om_op om_op_reduce_max = {
    REDUCTION("reduce_max", OM_REDUCTION_MAX),
    .jvp = max_jvp,
    .vjp = max_vjp,
    .reads = {OM_IN(0) | OM_RESULT},
};

om_value *om_sum_to(om_context *ctx, om_value *x, const om_shape *shape) {
    if (!x) {
        return NULL;
    }
    int added = x->shape.rank - shape->rank;
    uint32_t axes = 0;
    for (int axis = 0; axis < x->shape.rank; axis++) {
        int64_t wanted = axis < added ? 1 : shape->dims[axis - added];
        axes |= x->shape.dims[axis] != wanted ? OM_AXIS(axis) : 0;
    }
    om_value *sum = axes ? om_reduce(ctx, &om_op_sum, x, axes) : x;
    return added ? om_reshape(ctx, sum, shape->rank, shape->dims) : sum;
}

static om_value *reduce_by_options(om_context *ctx, const om_op *op, om_value *x,
                                   const om_reduce_options *given) {
    om_reduce_options options;
    if (!om_context_usable(ctx) ||
        !om_context_accept(ctx, om_options_read(&options, sizeof options, given), op->name)) {
        return NULL;
    }
    uint32_t axes = options.axes ? options.axes : OM_AXIS(om_value_rank(x)) - 1;
    if (options.keep_dims) {
        return om_reduce(ctx, op, x, axes);
    }
    om_shape kept = {0};
    for (int axis = 0; axis < om_value_rank(x); axis++) {
        if (!(axes & OM_AXIS(axis))) {
            kept.dims[kept.rank++] = x->shape.dims[axis];
        }
    }
    om_composite_open(ctx);
    om_value *reduced = om_reduce(ctx, op, x, axes);
    return om_composite_close(ctx, om_reshape(ctx, reduced, kept.rank, kept.dims));
}

om_value *om_sum(om_context *ctx, om_value *x, const om_reduce_options *options) {
    return reduce_by_options(ctx, &om_op_sum, x, options);
}

om_value *om_mean(om_context *ctx, om_value *x, const om_reduce_options *options) {
    return reduce_by_options(ctx, &om_op_mean, x, options);
}

om_value *om_variance(om_context *ctx, om_value *x, const om_reduce_options *options) {
    return reduce_by_options(ctx, &om_op_variance, x, options);
}

om_value *om_reduce_max(om_context *ctx, om_value *x, const om_reduce_options *options) {
    return reduce_by_options(ctx, &om_op_reduce_max, x, options);
}
