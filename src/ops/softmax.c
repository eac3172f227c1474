#include "ops/softmax.h"

#include "ops/composite.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"

#include <ommat/ops.h>

/* An axis that is out of range stays as it was given, for the message. */
static int from_start(const om_value *x, int axis) {
    int rank = om_value_rank(x);
    return axis < 0 && axis >= -rank ? axis + rank : axis;
}

static om_status check_axis(const om_shape *shape, int axis) {
    if (axis < 0 || axis >= shape->rank) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the input %s has no axis %d",
                       om_shape_format(shape).text, axis);
    }
    return OM_OK;
}

static om_status infer(const om_node *node, om_shape *shape) {
    const om_softmax_attrs *attrs = node->attrs;
    *shape = node->in[0]->shape;
    return check_axis(shape, attrs->axis);
}

/* The Jacobian is symmetric. */
static om_value *rule(om_context *ctx, const om_node *node, int input, om_value *seed) {
    (void)input;
    const om_softmax_attrs *attrs = node->attrs;
    om_value *mean = om_reduce(ctx, &om_op_sum, om_mul(ctx, seed, node->out), OM_AXIS(attrs->axis));
    return om_scale_centred(ctx, seed, mean, node->out);
}

const om_op om_op_softmax = {
    .name = "softmax",
    .required_inputs = 1,
    .any_layout = OM_IN(0),
    .attrs_size = sizeof(om_softmax_attrs),
    .infer = infer,
    .jvp = rule,
    .vjp = rule,
    .reads = {OM_RESULT},
};

om_value *om_softmax(om_context *ctx, om_value *x, int axis) {
    om_softmax_attrs attrs = {from_start(x, axis)};
    return om_bind(ctx, &(om_node){.op = &om_op_softmax, .in = {x}, .attrs = &attrs});
}

om_value *om_log_softmax(om_context *ctx, om_value *x, int axis) {
    const char *name = "log_softmax";
    if (!om_composite_open_on(ctx, name, x)) {
        return NULL;
    }
    axis = from_start(x, axis);
    uint32_t axes = om_context_accept(ctx, check_axis(&x->shape, axis), name) ? OM_AXIS(axis) : 0;
    /* The result does not depend on the shift. */
    om_value *largest = om_reduce(ctx, &om_op_reduce_max, om_stop_gradient(ctx, x), axes);
    om_value *shifted = om_sub(ctx, x, largest);
    om_value *sum = om_reduce(ctx, &om_op_sum, om_exp(ctx, shifted), axes);
    return om_composite_close(ctx, om_sub(ctx, shifted, om_log(ctx, sum)));
}
