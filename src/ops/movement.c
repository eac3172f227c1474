/* Reshape, relayout and transpose: the ops that keep every element once. */
#include "ops/movement.h"

#include "graph/context.h"

#include <ommat/ops.h>

om_status om_resolve_axis(const om_context *ctx, const om_value *x, int axis, int64_t *resolved) {
    OM_TRY(om_context_check_value(ctx, x));
    if (axis < -x->shape.rank || axis >= x->shape.rank) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the input %s has no axis %d",
                       om_shape_format(&x->shape).text, axis);
    }
    *resolved = axis < 0 ? axis + x->shape.rank : axis;
    return OM_OK;
}

static om_status reshape_infer(const om_node *node, om_shape *shape) {
    const om_shape *wanted = node->attrs;
    const om_shape *x = &node->in[0]->shape;
    *shape = *wanted;
    int open_axis = -1;
    for (int axis = 0; axis < shape->rank && open_axis < 0; axis++) {
        if (shape->dims[axis] == -1) {
            shape->dims[axis] = 1;
            open_axis = axis;
        }
    }
    OM_TRY(om_shape_check(shape));
    if (open_axis >= 0 && om_shape_count(shape) > 0) {
        shape->dims[open_axis] = om_shape_count(x) / om_shape_count(shape);
    } else if (open_axis >= 0) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "-1 is ambiguous beside 0 in %s",
                       om_shape_format(wanted).text);
    }
    if (om_shape_count(shape) != om_shape_count(x)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the input %s cannot become %s", om_shape_format(x).text,
                       om_shape_format(wanted).text);
    }
    return OM_OK;
}

static om_value *reshape_vjp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    const om_shape *shape = &node->in[input]->shape;
    return om_reshape(ctx, seed, shape->rank, shape->dims);
}

const om_op om_op_reshape = {
    .name = "reshape",
    .required_inputs = 1,
    .attrs_size = sizeof(om_shape),
    .infer = reshape_infer,
    .infer_dtype = om_first_input_dtype,
    .jvp = om_linear_jvp,
    .vjp = reshape_vjp,
};

om_value *om_reshape(om_context *ctx, om_value *x, int rank, const int64_t *dims) {
    if (!om_context_usable(ctx)) {
        return NULL;
    }
    if (rank < 0 || rank > OM_MAX_RANK || (rank > 0 && !dims)) {
        om_set_error("the new shape needs a rank from 0 to %d, and its dimensions", OM_MAX_RANK);
        return om_context_fail(ctx, OM_ERROR_ARGUMENT, om_op_reshape.name);
    }
    om_shape wanted;
    memset(&wanted, 0, sizeof wanted); /* Its padding too. */
    wanted.rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        wanted.dims[axis] = dims[axis];
    }
    return om_bind(ctx, &(om_node){.op = &om_op_reshape, .in = {x}, .attrs = &wanted});
}

const om_op om_op_relayout = {
    .name = "relayout",
    .required_inputs = 1,
};

static om_status transpose_infer(const om_node *node, om_shape *shape) {
    const om_transpose_attrs *attrs = node->attrs;
    const om_shape *x = &node->in[0]->shape;
    *shape = *x;
    for (int axis = 0; axis < x->rank; axis++) {
        shape->dims[axis] = x->dims[attrs->axes[axis]];
    }
    return OM_OK;
}

static om_value *transpose_vjp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    (void)input;
    const om_transpose_attrs *attrs = node->attrs;
    om_transpose_attrs inverse = {0};
    for (int axis = 0; axis < seed->shape.rank; axis++) {
        inverse.axes[attrs->axes[axis]] = axis;
    }
    return om_bind(ctx, &(om_node){.op = &om_op_transpose, .in = {seed}, .attrs = &inverse});
}

const om_op om_op_transpose = {
    .name = "transpose",
    .required_inputs = 1,
    .own_layout = OM_IN(0),
    .attrs_size = sizeof(om_transpose_attrs),
    .infer = transpose_infer,
    .infer_dtype = om_first_input_dtype,
    .jvp = om_linear_jvp,
    .vjp = transpose_vjp,
};

static om_status transpose_attrs(const om_context *ctx, const om_value *x, int rank,
                                 const int *axes, om_transpose_attrs *attrs) {
    OM_TRY(om_context_check_value(ctx, x));
    if (rank != x->shape.rank || (rank > 0 && !axes)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the input %s needs a list of %d axes",
                       om_shape_format(&x->shape).text, x->shape.rank);
    }
    uint32_t seen = 0;
    for (int i = 0; i < rank; i++) {
        OM_TRY(om_resolve_axis(ctx, x, axes[i], &attrs->axes[i]));
        if (seen & OM_AXIS(attrs->axes[i])) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "axis %d of the input %s is listed twice",
                           (int)attrs->axes[i], om_shape_format(&x->shape).text);
        }
        seen |= OM_AXIS(attrs->axes[i]);
    }
    return OM_OK;
}

om_value *om_transpose(om_context *ctx, om_value *x, int rank, const int *axes) {
    om_transpose_attrs attrs = {0};
    if (om_context_usable(ctx)) {
        om_context_accept(ctx, transpose_attrs(ctx, x, rank, axes, &attrs), om_op_transpose.name);
    }
    return om_bind(ctx, &(om_node){.op = &om_op_transpose, .in = {x}, .attrs = &attrs});
}
