/* Normalization. */
#include "formats/onnx/ops/formulas.h"
#include "ops/reduce.h"

#include <float.h>

/* To the ops, an epsilon of 0 means the default. */
static double epsilon_of(const om_call *call) {
    double epsilon = om_call_float(call, "epsilon", 1e-5);
    return epsilon == 0 ? FLT_MIN : epsilon;
}

/* NULL unless it is an initializer that this node has to itself. */
static om_tensor *running_statistic(const om_call *call, int input) {
    const om_onnx_slot *slot = &call->evaluation->program->slots[call->node->inputs.at[input]];
    return slot->is_parameter && slot->readers == 1 ? slot->tensor : NULL;
}

static om_value *batch_norm(om_call *call) {
    om_mode mode = call->ctx == call->evaluation->ctx ? call->evaluation->mode : OM_EVALUATE;
    double share = fmin(fmax(1 - om_call_float(call, "momentum", 0.9), DBL_MIN), 1);
    const om_batch_norm_options *options =
        OM_BATCH_NORM(.epsilon = epsilon_of(call), .momentum = share);
    om_value *in[5];
    for (int i = 0; i < 5; i++) {
        in[i] = om_call_arg(call, i);
    }
    om_tensor *mean = running_statistic(call, 3);
    om_tensor *variance = running_statistic(call, 4);
    if (mode == OM_EVALUATE || !mean || !variance) {
        return om_batch_norm(call->ctx, in[0], in[1], in[2], in[3], in[4], options);
    }
    return om_batch_norm_train(call->ctx, in[0], in[1], in[2], mode == OM_TRAIN ? mean : NULL,
                               mode == OM_TRAIN ? variance : NULL, options);
}

/* Before opset 21, a group's channels share their scale and their bias. */
static om_value *for_each_channel(om_call *call, int input, int64_t groups) {
    int64_t channels = call->in[0].shape.dims[OM_C];
    om_value *given = om_call_arg(call, input);
    if (groups == channels || !om_shape_equal(&call->in[input].shape, &OM_SHAPE(groups))) {
        return given;
    }
    given = om_broadcast(call->ctx, om_reshaped(call->ctx, given, OM_SHAPE(groups, 1)), 2,
                         (int64_t[]){groups, channels / groups});
    return om_reshaped(call->ctx, given, OM_SHAPE(channels));
}

static om_value *group_norm(om_call *call) {
    int64_t groups = om_call_int(call, "num_groups", call->in[0].shape.dims[OM_C]);
    if (groups < 1) {
        return om_call_refuse(call, "it has no groups");
    }
    om_value *x = om_call_arg(call, 0);
    om_value *gamma = for_each_channel(call, 1, groups);
    return om_group_norm(call->ctx, x, gamma, for_each_channel(call, 2, groups),
                         OM_GROUP_NORM(.epsilon = epsilon_of(call), .groups = groups));
}

static uint32_t trailing_axes(om_call *call) {
    int rank = call->in[0].shape.rank;
    return OM_AXIS(rank) - OM_AXIS(om_call_axis(call, om_call_int(call, "axis", -1), rank));
}

static bool fits_axes(const om_call *call, int input, uint32_t axes) {
    const om_shape *x = &call->in[0].shape;
    const om_shape *shape = &call->in[input].shape;
    return shape->rank == __builtin_popcount(axes) &&
           memcmp(shape->dims, x->dims + x->rank - shape->rank,
                  (size_t)shape->rank * sizeof *x->dims) == 0;
}

static om_value *layer_norm(om_call *call) {
    om_context *ctx = call->ctx;
    uint32_t axes = trailing_axes(call);
    om_value *x = om_call_arg(call, 0);
    om_value *gamma = om_call_arg(call, 1);
    om_value *beta = om_call_arg(call, 2);
    if (call->node->outputs.count > 1) {
        call->out[1] = om_value_term(OM_ONNX(FLOAT), om_reduce(ctx, &om_op_mean, x, axes));
    }
    if (call->node->outputs.count > 2) {
        om_value *variance = om_reduce(ctx, &om_op_variance, x, axes);
        call->out[2] =
            om_value_term(OM_ONNX(FLOAT), om_rsqrt(ctx, om_plus(ctx, variance, epsilon_of(call))));
    }
    const om_layer_norm_options *options = OM_LAYER_NORM(.epsilon = epsilon_of(call), .axes = axes);
    if (fits_axes(call, 1, axes) && (!beta || fits_axes(call, 2, axes))) {
        return om_layer_norm(ctx, x, gamma, beta, options);
    }
    om_value *y = om_mul(ctx, om_layer_norm(ctx, x, NULL, NULL, options), gamma);
    return beta ? om_add(ctx, y, beta) : y;
}

static om_value *root_mean_square_norm(om_call *call) {
    om_context *ctx = call->ctx;
    om_value *x = om_call_arg(call, 0);
    om_value *power = om_reduce(ctx, &om_op_mean, om_mul(ctx, x, x), trailing_axes(call));
    x = om_mul(ctx, x, om_rsqrt(ctx, om_plus(ctx, power, epsilon_of(call))));
    return om_mul(ctx, x, om_call_arg(call, 1));
}

static om_value *length_norm(om_call *call) {
    om_context *ctx = call->ctx;
    int64_t order = om_call_int(call, "p", 2);
    if (order != 1 && order != 2) {
        return om_call_refuse(call, "its p must be 1 or 2");
    }
    uint32_t axes =
        OM_AXIS(om_call_axis(call, om_call_int(call, "axis", -1), call->in[0].shape.rank));
    om_value *x = om_call_arg(call, 0);
    om_value *sum =
        om_reduce(ctx, &om_op_sum, order == 1 ? om_abs(ctx, x) : om_mul(ctx, x, x), axes);
    sum = om_where(ctx, sum, sum, om_scalar_like(ctx, x, 1));
    return om_div(ctx, x, order == 1 ? sum : om_sqrt(ctx, sum));
}

static om_value *local_response_norm(om_call *call) {
    om_context *ctx = call->ctx;
    int64_t size = om_call_int(call, "size", 0);
    if (size < 1 || size > 256) {
        return om_call_refuse(call, "its size must be from 1 to 256");
    }
    om_value *x = om_call_arg(call, 0);
    om_value *squares =
        om_pad(ctx, om_mul(ctx, x, x),
               OM_PAD(.before = {0, (int32_t)(size - 1) / 2}, .after = {0, (int32_t)size / 2}));
    om_value *sum = NULL;
    for (int64_t i = 0; i < size; i++) {
        om_value *part = om_slice(ctx, squares, OM_C, i, i + om_value_dims(x)[OM_C], 1);
        sum = i ? om_add(ctx, sum, part) : part;
    }
    sum = om_times(ctx, sum, om_call_float(call, "alpha", 1e-4) / (double)size);
    sum = om_log(ctx, om_plus(ctx, sum, om_call_float(call, "bias", 1)));
    return om_mul(ctx, x, om_exp(ctx, om_times(ctx, sum, -om_call_float(call, "beta", 0.75))));
}

const om_onnx_op om_onnx_norm_ops[] = {
    {"BatchNormalization", batch_norm, 5, 5, "epsilon momentum spatial !training_mode",
     OM_HAS_WEIGHTS},
    {"GroupNormalization", group_norm, 3, 3, "epsilon num_groups stash_type", OM_HAS_WEIGHTS},
    {"InstanceNormalization", group_norm, 3, 3, "epsilon", OM_HAS_WEIGHTS},
    {"LayerNormalization", layer_norm, 2, 3, "axis epsilon stash_type", OM_HAS_WEIGHTS,
     .more_outputs = 2},
    {"LpNormalization", length_norm, 1, 1, "axis p"},
    {"LRN", local_response_norm, 1, 1, "alpha beta bias size"},
    {"RMSNormalization", root_mean_square_norm, 2, 2, "axis epsilon stash_type", OM_HAS_WEIGHTS},
    {0},
};
