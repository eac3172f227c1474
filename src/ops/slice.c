/* Cutting and joining along one axis. These read either layout, so that a slice converts only what
 * it takes. */
#include "core/arithmetic.h"
#include "graph/context.h"
#include "ops/movement.h"

#include <ommat/ops.h>

static om_status slice_infer(const om_node *node, om_shape *shape) {
    const om_slice_attrs *attrs = node->attrs;
    *shape = node->in[0]->shape;
    shape->dims[attrs->axis] = node->op == &om_op_slice ? attrs->count : attrs->length;
    return OM_OK;
}

static om_value *slice_vjp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    (void)input;
    const om_op *op = node->op == &om_op_slice ? &om_op_unslice : &om_op_slice;
    return om_bind(ctx, &(om_node){.op = op, .in = {seed}, .attrs = node->attrs});
}

#define SLICING(op_name)                                                                           \
    .name = (op_name), .required_inputs = 1, .any_layout = OM_IN(0), .own_layout = OM_IN(0),       \
    .attrs_size = sizeof(om_slice_attrs), .infer = slice_infer, .jvp = om_linear_jvp,              \
    .vjp = slice_vjp

const om_op om_op_slice = {SLICING("slice"), .infer_dtype = om_first_input_dtype};
const om_op om_op_unslice = {SLICING("unslice")};

static int64_t clamp_index(int64_t index, int64_t length, bool backwards) {
    index += index < 0 ? length : 0;
    return backwards ? om_max(-1, om_min(index, length - 1)) : om_max(0, om_min(index, length));
}

static om_status slice_attrs(const om_context *ctx, const om_value *x, int axis, int64_t start,
                             int64_t end, int64_t step, om_slice_attrs *attrs) {
    OM_TRY(om_resolve_axis(ctx, x, axis, &attrs->axis));
    if (step == 0) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the step is 0");
    }
    attrs->length = x->shape.dims[attrs->axis];
    step = om_max(-OM_MAX_DIM, om_min(step, OM_MAX_DIM));
    start = clamp_index(start, attrs->length, step < 0);
    end = clamp_index(end, attrs->length, step < 0);
    attrs->count = step < 0 ? om_ceil_div(om_max(0, start - end), -step)
                            : om_ceil_div(om_max(0, end - start), step);
    /* What reaches no element must not reach a back end's offsets either. */
    attrs->start = attrs->count > 0 ? start : 0;
    attrs->step = attrs->count > 1 ? step : 1;
    return OM_OK;
}

om_value *om_slice(om_context *ctx, om_value *x, int axis, int64_t start, int64_t end,
                   int64_t step) {
    om_slice_attrs attrs = {0};
    if (om_context_usable(ctx)) {
        om_context_accept(ctx, slice_attrs(ctx, x, axis, start, end, step, &attrs),
                          om_op_slice.name);
    }
    return om_bind(ctx, &(om_node){.op = &om_op_slice, .in = {x}, .attrs = &attrs});
}

int64_t om_concat_offset(const om_node *node, int input) {
    int64_t offset = 0;
    for (int i = 0; i < input && node->in[i]; i++) {
        offset += node->in[i]->shape.dims[*(const int64_t *)node->attrs];
    }
    return offset;
}

static om_status concat_infer(const om_node *node, om_shape *shape) {
    *shape = node->in[0]->shape;
    shape->dims[*(const int64_t *)node->attrs] = om_concat_offset(node, OM_MAX_OP_INPUTS);
    return OM_OK;
}

static om_value *at_part(om_context *ctx, const om_op *op, const om_node *node, int input,
                         om_value *seed) {
    int64_t axis = *(const int64_t *)node->attrs;
    om_slice_attrs part = {axis, om_concat_offset(node, input), 1,
                           node->in[input]->shape.dims[axis], node->out->shape.dims[axis]};
    return om_bind(ctx, &(om_node){.op = op, .in = {seed}, .attrs = &part});
}

static om_value *concat_jvp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    return at_part(ctx, &om_op_unslice, node, input, seed);
}

static om_value *concat_vjp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    return at_part(ctx, &om_op_slice, node, input, seed);
}

const om_op om_op_concat = {
    .name = "concat",
    .required_inputs = 1,
    .any_layout = OM_ALL_INPUTS,
    .own_layout = OM_ALL_INPUTS,
    .attrs_size = sizeof(int64_t),
    .infer = concat_infer,
    .infer_dtype = om_first_input_dtype,
    .jvp = concat_jvp,
    .vjp = concat_vjp,
};

static om_status check_parts(const om_context *ctx, int count, om_value *const *values,
                             int given_axis, int64_t *axis) {
    if (count < 1 || !values) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "at least one value is needed");
    }
    const om_value *first = values[0];
    OM_TRY(om_resolve_axis(ctx, first, given_axis, axis));
    for (int i = 1; i < count; i++) {
        const om_value *value = values[i];
        OM_TRY(om_context_check_value(ctx, value));
        om_shape levelled = value->shape;
        levelled.dims[*axis] = first->shape.dims[*axis];
        if (value->dtype != first->dtype || !om_shape_equal(&levelled, &first->shape)) {
            return OM_FAIL(OM_ERROR_ARGUMENT,
                           "value 0, %s %s, and value %d, %s %s, may differ on axis %d alone",
                           om_dtype_name(first->dtype), om_shape_format(&first->shape).text, i,
                           om_dtype_name(value->dtype), om_shape_format(&value->shape).text,
                           (int)*axis);
        }
    }
    return OM_OK;
}

/* More values than a node takes make a tree, whose last branches are single values if they can be.
 */
// NOLINTNEXTLINE(misc-no-recursion): at most 11 deep.
static om_value *join(om_context *ctx, int64_t count, om_value *const *values, int64_t axis) {
    int64_t branch = 1;
    while (branch * OM_MAX_OP_INPUTS < count) {
        branch *= OM_MAX_OP_INPUTS;
    }
    om_node node = {.op = &om_op_concat, .attrs = &axis};
    for (int input = 0; count > 0; input++) {
        int64_t later_inputs = OM_MAX_OP_INPUTS - 1 - input;
        int64_t taken = om_max(1, om_min(branch, count - later_inputs));
        node.in[input] = taken == 1 ? *values : join(ctx, taken, values, axis);
        values += taken;
        count -= taken;
    }
    return om_bind(ctx, &node);
}

om_value *om_concat(om_context *ctx, int count, om_value *const *values, int axis) {
    int64_t resolved = 0;
    if (!om_context_usable(ctx)) {
        return NULL;
    }
    om_status status = check_parts(ctx, count, values, axis, &resolved);
    if (status != OM_OK) {
        return om_context_fail(ctx, status, om_op_concat.name);
    }
    om_composite_open(ctx);
    return om_composite_close(ctx, join(ctx, count, values, resolved));
}
