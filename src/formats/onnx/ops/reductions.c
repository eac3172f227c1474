/* Reductions. Each function keeps the axes, and the lowering drops them. */
#include "formats/onnx/ops/formulas.h"
#include "ops/reduce.h"

typedef om_value *reducer(om_call *call, om_value *x, uint32_t axes);

static om_value *drop_axes(om_call *call, om_value *y, uint32_t axes) {
    om_shape shape = {0};
    for (int axis = 0; axis < om_value_rank(y); axis++) {
        if (!(axes & OM_AXIS(axis))) {
            shape.dims[shape.rank++] = y->shape.dims[axis];
        }
    }
    return om_call_int(call, "keepdims", 1) ? y : om_reshaped(call->ctx, y, shape);
}

static om_value *reduce(om_call *call, reducer *apply) {
    int rank = call->in[0].shape.rank;
    om_ints listed = om_call_ints(call, 1, "axes");
    bool takes_all = !listed.count && !om_call_int(call, "noop_with_empty_axes", 0);
    uint32_t axes = takes_all ? OM_AXIS(rank) - 1 : om_call_axes(call, &listed, rank);
    om_value *y = apply(call, om_call_arg(call, 0), axes);
    if (!om_onnx_is_float(call->in[0].type)) {
        y = om_cast(call->ctx, y, om_onnx_type_of(call->in[0].type)->dtype);
    }
    return drop_axes(call, y, axes);
}

static om_value *sum(om_call *call, om_value *x, uint32_t axes) {
    return om_reduce(call->ctx, &om_op_sum, x, axes);
}

/* Over an image's pixels it is the pooling that squeeze-and-excite blocks are tuned for. */
static om_value *mean(om_call *call, om_value *x, uint32_t axes) {
    bool pools = om_value_rank(x) == 4 && axes == (OM_AXIS(OM_H) | OM_AXIS(OM_W)) &&
                 om_shape_count(&x->shape);
    return pools ? om_avg_pool2d(call->ctx, x, NULL) : om_reduce(call->ctx, &om_op_mean, x, axes);
}

static om_value *largest(om_call *call, om_value *x, uint32_t axes) {
    return om_reduce(call->ctx, &om_op_reduce_max, x, axes);
}

static om_value *least(om_call *call, om_value *x, uint32_t axes) {
    om_value *y = om_neg(call->ctx, largest(call, om_neg(call->ctx, x), axes));
    return call->in[0].type == OM_ONNX(BOOL) ? om_clamp(call->ctx, y, 0, 1) : y;
}

static om_value *sum_of_squares(om_call *call, om_value *x, uint32_t axes) {
    return sum(call, om_mul(call->ctx, x, x), axes);
}

static om_value *sum_of_sizes(om_call *call, om_value *x, uint32_t axes) {
    return sum(call, om_abs(call->ctx, x), axes);
}

/* The derivative at zero is zero, as in PyTorch, where the root's own would give NaN. */
static om_value *length(om_call *call, om_value *x, uint32_t axes) {
    om_context *ctx = call->ctx;
    om_value *squares = sum_of_squares(call, x, axes);
    om_value *root = om_sqrt(ctx, om_where(ctx, squares, squares, om_scalar_like(ctx, x, 1)));
    return om_where(ctx, squares, root, om_scalar_like(ctx, x, 0));
}

static om_value *log_sum(om_call *call, om_value *x, uint32_t axes) {
    return om_log(call->ctx, sum(call, x, axes));
}

static om_value *log_sum_exp(om_call *call, om_value *x, uint32_t axes) {
    om_context *ctx = call->ctx;
    om_value *top = om_stop_gradient(ctx, om_clamp(ctx, largest(call, x, axes), -1e38, 1e38));
    return om_add(ctx, top, log_sum(call, om_exp(ctx, om_sub(ctx, x, top)), axes));
}

/* Each axis is halved until one element is left. */
static om_value *product(om_call *call, om_value *x, uint32_t axes) {
    om_context *ctx = call->ctx;
    for (int axis = 0; axis < om_value_rank(x); axis++) {
        while (x && axes & OM_AXIS(axis) && x->shape.dims[axis] != 1) {
            om_pad_options ones = *OM_PAD(.value = 1);
            ones.after[axis] = x->shape.dims[axis] ? (int32_t)(x->shape.dims[axis] % 2) : 2;
            x = ones.after[axis] ? om_pad(ctx, x, &ones) : x;
            om_value *even = om_slice(ctx, x, axis, 0, INT64_MAX, 2);
            x = om_mul(ctx, even, om_slice(ctx, x, axis, 1, INT64_MAX, 2));
        }
    }
    return x;
}

static om_value *position_of_extreme(om_call *call) {
    om_context *ctx = call->ctx;
    const om_shape *shape = &call->in[0].shape;
    int axis = om_call_axis(call, om_call_int(call, "axis", 0), shape->rank);
    if (!om_call_ok(call) || shape->dims[axis] > 1 << 24) {
        return om_call_lacks(call, "an axis longer than 2^24");
    }
    om_value *x = om_stop_gradient(ctx, om_call_arg(call, 0));
    x = om_call_is(call, "ArgMin") ? om_neg(ctx, x) : x;
    om_value *wins = om_greater_equal(ctx, x, largest(call, x, OM_AXIS(axis)));
    double sign = om_call_int(call, "select_last_index", 0) ? 1 : -1;
    om_value *ranks =
        om_times(ctx, om_call_positions(call, shape->dims[axis], axis, shape->rank), sign);
    ranks = om_where(ctx, wins, ranks,
                     om_scalar_like(ctx, x, sign > 0 ? 0 : 1 - (double)shape->dims[axis]));
    call->out[0].type = OM_ONNX(INT64);
    return drop_axes(call, om_times(ctx, largest(call, ranks, OM_AXIS(axis)), sign), OM_AXIS(axis));
}

static om_value *by_name(om_call *call) {
    static const struct {
        const char *name;
        reducer *apply;
    } reducers[] = {
        {"ReduceL1", sum_of_sizes},
        {"ReduceL2", length},
        {"ReduceLogSum", log_sum},
        {"ReduceLogSumExp", log_sum_exp},
        {"ReduceMax", largest},
        {"ReduceMean", mean},
        {"ReduceMin", least},
        {"ReduceProd", product},
        {"ReduceSumSquare", sum_of_squares},
    };
    for (size_t i = 0; i < OM_COUNT(reducers); i++) {
        if (om_call_is(call, reducers[i].name)) {
            return reduce(call, reducers[i].apply);
        }
    }
    return reduce(call, sum);
}

#define REDUCTION(name, flags)                                                                     \
    { name, by_name, 1, 2, "axes keepdims noop_with_empty_axes", flags, .settings = OM_IN(1) }

const om_onnx_op om_onnx_reduction_ops[] = {
    {"ArgMax", position_of_extreme, 1, 1, "axis keepdims select_last_index", OM_IS_FLAT},
    {"ArgMin", position_of_extreme, 1, 1, "axis keepdims select_last_index", OM_IS_FLAT},
    REDUCTION("ReduceL1", OM_MAY_ROUND),
    REDUCTION("ReduceL2", OM_MAY_ROUND),
    REDUCTION("ReduceLogSum", OM_MAY_ROUND),
    REDUCTION("ReduceLogSumExp", OM_MAY_ROUND),
    REDUCTION("ReduceMax", 0),
    REDUCTION("ReduceMean", OM_MAY_ROUND),
    REDUCTION("ReduceMin", 0),
    REDUCTION("ReduceProd", OM_MAY_ROUND),
    REDUCTION("ReduceSum", OM_MAY_ROUND),
    REDUCTION("ReduceSumSquare", OM_MAY_ROUND),
    {0},
};
