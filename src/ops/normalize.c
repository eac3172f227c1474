#include "ops/normalize.h"

#include "core/options.h"
#include "graph/context.h"

#include <ommat/ops.h>

#include <math.h>

static om_status batch_norm_infer(const om_node *node, om_shape *shape) {
    static const char *const names[] = {"input", "gamma", "beta", "mean", "variance"};
    const om_batch_norm_attrs *attrs = node->attrs;
    if (!isfinite(attrs->epsilon) || attrs->epsilon < 0) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "epsilon is %g; it must be positive", attrs->epsilon);
    }
    *shape = node->in[OM_NORM_INPUT]->shape;
    if (shape->rank < 2) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the input %s has no channel axis",
                       om_shape_format(shape).text);
    }
    for (int i = OM_NORM_GAMMA; i <= OM_NORM_VARIANCE; i++) {
        if (!om_shape_equal(&node->in[i]->shape, &OM_SHAPE(shape->dims[OM_C]))) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "%s %s does not fit the channels of the input %s",
                           names[i], om_shape_format(&node->in[i]->shape).text,
                           om_shape_format(shape).text);
        }
    }
    return OM_OK;
}

const om_op om_op_batch_norm = {
    .name = "batch_norm",
    .required_inputs = 5,
    .any_layout = 1U << OM_NORM_INPUT,
    .attrs_size = sizeof(om_batch_norm_attrs),
    .infer = batch_norm_infer,
};

om_value *om_batch_norm(om_context *ctx, om_value *x, om_value *gamma, om_value *beta,
                        om_value *mean, om_value *variance, const om_batch_norm_options *options) {
    if (!om_context_usable(ctx)) {
        return NULL;
    }
    om_batch_norm_options read;
    om_status status = om_options_read(&read, sizeof read, options);
    if (status != OM_OK) {
        return om_context_fail(ctx, status, om_op_batch_norm.name);
    }
    om_batch_norm_attrs attrs = {read.epsilon != 0 ? read.epsilon : 1e-5};
    return om_bind(ctx, &(om_node){.op = &om_op_batch_norm,
                                   .in = {x, gamma, beta, mean, variance},
                                   .attrs = &attrs});
}
