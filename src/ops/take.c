#include "ops/take.h"

#include "ops/composite.h"
#include "ops/movement.h"

#include <ommat/ops.h>

#include <inttypes.h>

/* shape, with count axes from this one on replaced by all those of middle. */
static om_status spliced(const om_shape *shape, int64_t axis, int count, const om_shape *middle,
                         om_shape *result) {
    if (shape->rank - count + middle->rank > OM_MAX_RANK) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the input %s and the indices %s give over %d axes",
                       om_shape_format(shape).text, om_shape_format(middle).text, OM_MAX_RANK);
    }
    *result = (om_shape){0};
    for (int i = 0; i < axis; i++) {
        result->dims[result->rank++] = shape->dims[i];
    }
    for (int i = 0; i < middle->rank; i++) {
        result->dims[result->rank++] = middle->dims[i];
    }
    for (int64_t i = axis + count; i < shape->rank; i++) {
        result->dims[result->rank++] = shape->dims[i];
    }
    return OM_OK;
}

static om_status infer(const om_node *node, om_shape *shape) {
    const om_take_attrs *attrs = node->attrs;
    const om_shape *values = &node->in[OM_TAKE_VALUES]->shape;
    const om_shape *indices = &node->in[OM_TAKE_INDICES]->shape;
    return node->op == &om_op_take
               ? spliced(values, attrs->axis, 1, indices, shape)
               : spliced(values, attrs->axis, indices->rank, &OM_SHAPE(attrs->length), shape);
}

static om_value *vjp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    (void)input;
    return om_bind(ctx, &(om_node){.op = node->op == &om_op_take ? &om_op_untake : &om_op_take,
                                   .in = {seed, node->in[OM_TAKE_INDICES]},
                                   .attrs = node->attrs});
}

#define TAKING(op_name)                                                                            \
    .name = (op_name), .required_inputs = 2, .attrs_size = sizeof(om_take_attrs), .infer = infer,  \
    .infer_dtype = om_first_input_dtype, .jvp = om_linear_jvp, .vjp = vjp,                         \
    .reads = {OM_IN(OM_TAKE_INDICES)}

const om_op om_op_take = {TAKING("take")};
const om_op om_op_untake = {TAKING("untake")};

om_take_sizes om_take_sizes_of(const om_node *node) {
    const om_take_attrs *attrs = node->attrs;
    const om_shape *whole =
        &(node->op == &om_op_take ? node->in[OM_TAKE_VALUES] : node->out)->shape;
    int axis = (int)attrs->axis;
    return (om_take_sizes){om_shape_product(whole, 0, axis), attrs->length,
                           om_shape_count(&node->in[OM_TAKE_INDICES]->shape),
                           om_shape_product(whole, axis + 1, whole->rank)};
}

om_status om_check_indices(const om_node *node, const void *indices) {
    om_take_sizes sizes = om_take_sizes_of(node);
    for (int64_t pick = 0; pick < sizes.picks; pick++) {
        int64_t index = ((const int64_t *)indices)[pick];
        if (index < -sizes.length || index >= sizes.length) {
            return OM_FAIL(OM_ERROR_ARGUMENT,
                           "take: index %" PRId64 " is %" PRId64
                           ", but the axis has length %" PRId64,
                           pick, index, sizes.length);
        }
    }
    return OM_OK;
}

static om_status check(const om_context *ctx, const om_value *x, const om_value *indices, int axis,
                       om_take_attrs *attrs) {
    OM_TRY(om_check_float(ctx, x));
    OM_TRY(om_resolve_axis(ctx, x, axis, &attrs->axis));
    OM_TRY(om_context_check_value(ctx, indices));
    attrs->length = x->shape.dims[attrs->axis];
    return om_dtype_is_byte(indices->dtype)
               ? OM_FAIL(OM_ERROR_ARGUMENT, "the indices are %s, not i64 or floating-point",
                         om_dtype_name(indices->dtype))
               : OM_OK;
}

om_value *om_take(om_context *ctx, om_value *x, om_value *indices, int axis) {
    om_take_attrs attrs = {0};
    if (!om_context_usable(ctx) ||
        !om_context_accept(ctx, check(ctx, x, indices, axis, &attrs), om_op_take.name)) {
        return NULL;
    }
    om_composite_open(ctx);
    om_value *whole = indices->dtype == OM_I64 ? indices : om_cast(ctx, indices, OM_I64);
    return om_composite_close(
        ctx, om_bind(ctx, &(om_node){.op = &om_op_take, .in = {x, whole}, .attrs = &attrs}));
}
