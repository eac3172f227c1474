/* Batch, layer and group norm. Each ends in one scale_shift of its input, which is never reshaped,
 * and so keeps its layout. */
#include "core/options.h"
#include "ops/composite.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"

#include <ommat/ops.h>

#include <inttypes.h>
#include <math.h>

OM_ENDS_WITH(om_batch_norm_options, momentum);
OM_ENDS_WITH(om_layer_norm_options, reserved);
OM_ENDS_WITH(om_group_norm_options, groups);

typedef struct norm {
    om_value *x, *gamma, *beta;
    uint32_t parameter_axes; /* Those of x that gamma and beta have. */
    double epsilon;
} norm;

typedef struct moments {
    om_value *mean, *variance;
} moments;

static uint32_t axes_from(const om_value *x, int first) {
    return OM_AXIS(x->shape.rank) - OM_AXIS(first);
}

/* x's dimensions on the parameters' axes, with a 1 for each other axis if spread is set. */
static om_shape parameter_shape(const norm *n, bool spread) {
    om_shape shape = {0};
    for (int axis = 0; axis < n->x->shape.rank; axis++) {
        if (n->parameter_axes & OM_AXIS(axis)) {
            shape.dims[shape.rank++] = n->x->shape.dims[axis];
        } else if (spread) {
            shape.dims[shape.rank++] = 1;
        }
    }
    return shape;
}

static om_status check_fit(const norm *n, const char *name, const om_shape *shape, om_dtype dtype) {
    om_shape wanted = parameter_shape(n, false);
    if (!om_shape_equal(shape, &wanted) || dtype != n->x->dtype) {
        return OM_FAIL(
            OM_ERROR_ARGUMENT, "%s %s of %s does not fit the input %s, which needs %s of %s", name,
            om_shape_format(shape).text, om_dtype_name(dtype), om_shape_format(&n->x->shape).text,
            om_shape_format(&wanted).text, om_dtype_name(n->x->dtype));
    }
    return OM_OK;
}

static om_status check_parameter(const om_context *ctx, const norm *n, const char *name,
                                 const om_value *value) {
    OM_TRY(om_blame(om_context_check_value(ctx, value), name));
    return check_fit(n, name, &value->shape, value->dtype);
}

/* Completes n, whose x is known to have the parameters' axes. */
static om_status accept_parameters(const om_context *ctx, norm *n, double epsilon) {
    if (!isfinite(epsilon) || epsilon < 0) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "epsilon is %g; it must be positive", epsilon);
    }
    n->epsilon = epsilon != 0 ? epsilon : 1e-5;
    OM_TRY(n->gamma ? check_parameter(ctx, n, "gamma", n->gamma) : OM_OK);
    return n->beta ? check_parameter(ctx, n, "beta", n->beta) : OM_OK;
}

static om_status accept_channels(const om_context *ctx, norm *n, double epsilon) {
    OM_TRY(om_check_float(ctx, n->x));
    if (n->x->shape.rank <= OM_C) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the input %s has no channel axis",
                       om_shape_format(&n->x->shape).text);
    }
    n->parameter_axes = OM_AXIS(OM_C);
    return accept_parameters(ctx, n, epsilon);
}

static om_value *reshape_to(om_context *ctx, om_value *value, om_shape shape) {
    return om_reshape(ctx, value, shape.rank, shape.dims);
}

static om_value *spread(om_context *ctx, const norm *n, om_value *parameter) {
    return reshape_to(ctx, parameter, parameter_shape(n, true));
}

/* An empty input gets zeros, since NaN would reach gamma's gradient. */
static moments moments_of(om_context *ctx, om_value *x, uint32_t axes) {
    bool empty = x && om_shape_count(&x->shape) == 0;
    om_value *mean = om_reduce(ctx, empty ? &om_op_sum : &om_op_mean, x, axes);
    return (moments){mean, empty ? mean : om_reduce(ctx, &om_op_variance, x, axes)};
}

static om_value *normalize(om_context *ctx, const norm *n, moments by) {
    om_value *scale = om_rsqrt(ctx, om_plus(ctx, by.variance, n->epsilon));
    if (n->gamma) {
        scale = om_mul(ctx, spread(ctx, n, n->gamma), scale);
    }
    om_value *shift = n->beta ? spread(ctx, n, n->beta) : om_scalar_like(ctx, n->x, 0);
    return om_scale_shift(ctx, n->x, by.mean, scale, shift);
}

static om_status accept_batch_norm(const om_context *ctx, norm *n,
                                   const om_batch_norm_options *given, double *momentum) {
    om_batch_norm_options options;
    OM_TRY(om_options_read(&options, sizeof options, given));
    if (!(options.momentum >= 0 && options.momentum <= 1)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "momentum is %g; it must be from 0 to 1",
                       options.momentum);
    }
    *momentum = options.momentum != 0 ? options.momentum : 0.1;
    return accept_channels(ctx, n, options.epsilon);
}

om_value *om_batch_norm(om_context *ctx, om_value *x, om_value *gamma, om_value *beta,
                        om_value *mean, om_value *variance, const om_batch_norm_options *options) {
    const char *name = "batch_norm";
    norm n = {.x = x, .gamma = gamma, .beta = beta};
    double momentum = 0;
    if (!om_context_usable(ctx) ||
        !om_context_accept(ctx, accept_batch_norm(ctx, &n, options, &momentum), name) ||
        !om_context_accept(ctx, check_parameter(ctx, &n, "mean", mean), name) ||
        !om_context_accept(ctx, check_parameter(ctx, &n, "variance", variance), name)) {
        return NULL;
    }
    om_composite_open(ctx);
    moments stored = {.mean = spread(ctx, &n, mean)};
    stored.variance = spread(ctx, &n, variance);
    return om_composite_close(ctx, normalize(ctx, &n, stored));
}

static int64_t values_per_channel(const om_value *x) {
    return x->shape.dims[OM_N] * om_shape_product(&x->shape, OM_C + 1, x->shape.rank);
}

static om_status check_batch(const norm *n, bool pooled, const om_tensor *mean,
                             const om_tensor *variance) {
    if (values_per_channel(n->x) == 1 && !pooled) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "the input %s has one value a channel; training needs more",
                       om_shape_format(&n->x->shape).text);
    }
    OM_TRY(mean ? check_fit(n, "running_mean", &mean->shape, mean->dtype) : OM_OK);
    return variance ? check_fit(n, "running_variance", &variance->shape, variance->dtype) : OM_OK;
}

/* Kept beyond the composite. NULL if there is nothing to update. */
static om_value *updated(om_context *ctx, om_tensor *running, double momentum, om_value *statistic,
                         double correction) {
    if (!running) {
        return NULL;
    }
    om_value *news = reshape_to(ctx, om_stop_gradient(ctx, statistic), running->shape);
    om_value *past = om_times(ctx, om_variable(ctx, running), 1 - momentum);
    return om_keep(ctx, om_add(ctx, past, om_times(ctx, news, momentum * correction)));
}

/* The variance is that within the parts plus that between them. Summing squares would save one
 * exchange, but lose the digits of a small variance beside a large mean. */
static moments pool_parts(om_context *ctx, moments own) {
    const om_pooling *by = &ctx->pooling;
    om_value *mean = by->sum(ctx, by->user, om_mul(ctx, own.mean, by->share));
    om_value *offset = om_sub(ctx, own.mean, mean);
    om_value *spread_out = om_add(ctx, own.variance, om_mul(ctx, offset, offset));
    return (moments){mean, by->sum(ctx, by->user, om_mul(ctx, spread_out, by->share))};
}

/* Times N / (N - 1), where N is count / share. */
static om_value *unbiased_for_parts(om_context *ctx, om_value *variance, double count) {
    return om_div(ctx, variance, om_plus(ctx, om_times(ctx, ctx->pooling.share, -1 / count), 1));
}

om_value *om_batch_norm_train(om_context *ctx, om_value *x, om_value *gamma, om_value *beta,
                              om_tensor *running_mean, om_tensor *running_variance,
                              const om_batch_norm_options *options) {
    const char *name = "batch_norm_train";
    bool pooled = ctx && ctx->pooling.sum;
    norm n = {.x = x, .gamma = gamma, .beta = beta};
    double momentum = 0;
    if (!om_context_usable(ctx) ||
        !om_context_accept(ctx, accept_batch_norm(ctx, &n, options, &momentum), name) ||
        !om_context_accept(ctx, check_batch(&n, pooled, running_mean, running_variance), name)) {
        return NULL;
    }
    /* Assigning runs what is pending, so it waits until the intermediate values are dropped. */
    om_scope_open(ctx);
    om_composite_open(ctx);
    moments batch = moments_of(ctx, x, axes_from(x, 0) & ~OM_AXIS(OM_C));
    batch = pooled ? pool_parts(ctx, batch) : batch;
    om_value *y = normalize(ctx, &n, batch);
    moments running = {0};
    double count = (double)values_per_channel(x);
    if (count > 0) {
        running.mean = updated(ctx, running_mean, momentum, batch.mean, 1);
        om_value *variance =
            pooled ? unbiased_for_parts(ctx, batch.variance, count) : batch.variance;
        running.variance =
            updated(ctx, running_variance, momentum, variance, pooled ? 1 : count / (count - 1));
    }
    y = om_keep(ctx, om_composite_close(ctx, y));
    if (running.mean) {
        om_assign(ctx, running_mean, running.mean);
    }
    if (running.variance) {
        om_assign(ctx, running_variance, running.variance);
    }
    om_scope_close(ctx);
    return om_context_usable(ctx) ? y : NULL;
}

static om_status accept_layer_norm(const om_context *ctx, norm *n,
                                   const om_layer_norm_options *given) {
    om_layer_norm_options options;
    OM_TRY(om_options_read(&options, sizeof options, given));
    OM_TRY(om_options_check_reserved(options.reserved));
    OM_TRY(om_check_float(ctx, n->x));
    int rank = n->x->shape.rank;
    n->parameter_axes = options.axes ? options.axes : OM_AXIS(rank ? rank - 1 : 0);
    OM_TRY(om_check_axes(&n->x->shape, n->parameter_axes));
    return accept_parameters(ctx, n, options.epsilon);
}

om_value *om_layer_norm(om_context *ctx, om_value *x, om_value *gamma, om_value *beta,
                        const om_layer_norm_options *options) {
    norm n = {.x = x, .gamma = gamma, .beta = beta};
    if (!om_context_usable(ctx) ||
        !om_context_accept(ctx, accept_layer_norm(ctx, &n, options), "layer_norm")) {
        return NULL;
    }
    om_composite_open(ctx);
    return om_composite_close(ctx, normalize(ctx, &n, moments_of(ctx, x, n.parameter_axes)));
}

static om_status accept_group_norm(const om_context *ctx, norm *n,
                                   const om_group_norm_options *given, int64_t *groups) {
    om_group_norm_options options;
    OM_TRY(om_options_read(&options, sizeof options, given));
    OM_TRY(accept_channels(ctx, n, options.epsilon));
    *groups = options.groups ? options.groups : 1;
    if (*groups < 0 || n->x->shape.dims[OM_C] % *groups) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "the channels of the input %s do not make %" PRId64 " groups",
                       om_shape_format(&n->x->shape).text, *groups);
    }
    return OM_OK;
}

/* Gives each channel its group's moments. The variance is that within channels plus that between
 * them. */
static moments pool_groups(om_context *ctx, moments channels, int64_t groups) {
    if (!om_context_usable(ctx)) {
        return channels;
    }
    om_shape shape = channels.mean->shape;
    om_shape grouped = OM_SHAPE(shape.dims[OM_N], groups, shape.dims[OM_C] / groups);
    const uint32_t members = OM_AXIS(2);
    moments between = moments_of(ctx, reshape_to(ctx, channels.mean, grouped), members);
    om_value *within =
        om_reduce(ctx, &om_op_mean, reshape_to(ctx, channels.variance, grouped), members);
    om_value *variance = om_add(ctx, within, between.variance);
    om_value *mean = om_broadcast(ctx, between.mean, grouped.rank, grouped.dims);
    variance = om_broadcast(ctx, variance, grouped.rank, grouped.dims);
    mean = reshape_to(ctx, mean, shape);
    return (moments){mean, reshape_to(ctx, variance, shape)};
}

om_value *om_group_norm(om_context *ctx, om_value *x, om_value *gamma, om_value *beta,
                        const om_group_norm_options *options) {
    norm n = {.x = x, .gamma = gamma, .beta = beta};
    int64_t groups = 1;
    if (!om_context_usable(ctx) ||
        !om_context_accept(ctx, accept_group_norm(ctx, &n, options, &groups), "group_norm")) {
        return NULL;
    }
    om_composite_open(ctx);
    moments channels = moments_of(ctx, x, axes_from(x, OM_C + 1));
    return om_composite_close(ctx, normalize(ctx, &n, pool_groups(ctx, channels, groups)));
}
