/* Cross-entropy, and the rows that it makes of labels. */
#include "core/options.h"
#include "ops/composite.h"
#include "ops/discrete.h"
#include "ops/elementwise.h"

#include <ommat/ops.h>

#include <inttypes.h>
#include <math.h>

OM_ENDS_WITH(om_cross_entropy_options, label_smoothing);

typedef struct one_hot_attrs {
    int64_t classes, dtype;
} one_hot_attrs;

static om_status one_hot_infer(const om_node *node, om_shape *shape) {
    const one_hot_attrs *attrs = node->attrs;
    *shape = OM_SHAPE(om_shape_count(&node->in[0]->shape), attrs->classes);
    return OM_OK;
}

static om_status one_hot_infer_dtype(const om_node *node, om_dtype *dtype) {
    const one_hot_attrs *attrs = node->attrs;
    *dtype = (om_dtype)attrs->dtype;
    return OM_OK;
}

const om_op om_op_one_hot = {
    .name = "one_hot",
    .required_inputs = 1,
    .attrs_size = sizeof(one_hot_attrs),
    .infer = one_hot_infer,
    .infer_dtype = one_hot_infer_dtype,
};

om_status om_check_labels(const om_node *one_hot, const void *labels) {
    const int64_t *dims = one_hot->out->shape.dims;
    for (int64_t row = 0; row < dims[0]; row++) {
        int64_t label = ((const int64_t *)labels)[row];
        if (label < 0 || label >= dims[1]) {
            return OM_FAIL(OM_ERROR_ARGUMENT,
                           "cross_entropy: target %" PRId64 " is %" PRId64
                           ", but the classes are 0 to %" PRId64,
                           row, label, dims[1] - 1);
        }
    }
    return OM_OK;
}

static om_value *label_rows(om_context *ctx, om_value *labels, const om_value *logits) {
    one_hot_attrs attrs = {logits->shape.dims[1], logits->dtype};
    return om_bind(ctx, &(om_node){.op = &om_op_one_hot, .in = {labels}, .attrs = &attrs});
}

static om_status check(const om_context *ctx, const om_value *logits, const om_value *targets,
                       const om_cross_entropy_options *given, om_cross_entropy_options *options) {
    OM_TRY(om_options_read(options, sizeof *options, given));
    if (!(options->label_smoothing >= 0 && options->label_smoothing <= 1)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "label_smoothing is %g; it must be from 0 to 1",
                       options->label_smoothing);
    }
    OM_TRY(om_check_float(ctx, logits));
    OM_TRY(om_context_check_value(ctx, targets));
    const om_shape *shape = &logits->shape;
    if (shape->rank != 2 || shape->dims[1] == 0) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the logits %s are not [N, K] with a class or more",
                       om_shape_format(shape).text);
    }
    bool fits = targets->dtype == OM_I64
                    ? om_shape_equal(&targets->shape, &OM_SHAPE(shape->dims[0]))
                    : targets->dtype == logits->dtype && om_shape_equal(&targets->shape, shape);
    if (!fits) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "the targets %s %s do not fit the logits %s %s: they must be i64 [N], or "
                       "have the logits' type and shape",
                       om_dtype_name(targets->dtype), om_shape_format(&targets->shape).text,
                       om_dtype_name(logits->dtype), om_shape_format(shape).text);
    }
    return OM_OK;
}

om_value *om_cross_entropy(om_context *ctx, om_value *logits, om_value *targets,
                           const om_cross_entropy_options *options) {
    om_cross_entropy_options read;
    if (!om_context_usable(ctx) ||
        !om_context_accept(ctx, check(ctx, logits, targets, options, &read), "cross_entropy")) {
        return NULL;
    }
    om_composite_open(ctx);
    const int64_t *dims = logits->shape.dims;
    om_value *shares = targets->dtype == OM_I64 ? label_rows(ctx, targets, logits) : targets;
    if (read.label_smoothing > 0) {
        shares = om_plus(ctx, om_times(ctx, shares, 1 - read.label_smoothing),
                         read.label_smoothing / (double)dims[1]);
    }
    /* 0 * log(0) counts as 0. Other logarithms stay: they are the shares' derivatives. */
    om_value *logs = om_log_softmax(ctx, logits, 1);
    om_value *possible = om_greater(ctx, logs, om_scalar_like(ctx, logits, -INFINITY));
    om_value *counted = om_where(ctx, shares, logs, om_gate(ctx, logs, possible));
    om_value *sum = om_sum(ctx, om_mul(ctx, shares, counted), NULL);
    return om_composite_close(ctx, om_div(ctx, sum, om_scalar_like(ctx, logits, -(double)dims[0])));
}
