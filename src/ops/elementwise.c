/* Broadcasting, and the ops that only copy. */
#include "ops/elementwise.h"

#include "graph/context.h"

#include <ommat/ops.h>

bool om_broadcast_with(om_shape *shape, const om_shape *other) {
    const om_shape *shorter = other->rank < shape->rank ? other : shape;
    om_shape joint = *(shorter == other ? shape : other);
    for (int axis = 0; axis < shorter->rank; axis++) {
        int64_t *dim = &joint.dims[joint.rank - shorter->rank + axis];
        if (*dim == 1) {
            *dim = shorter->dims[axis];
        } else if (shorter->dims[axis] != 1 && shorter->dims[axis] != *dim) {
            return false;
        }
    }
    *shape = joint;
    return true;
}

om_status om_elementwise_infer(const om_node *node, om_shape *shape) {
    *shape = node->in[0]->shape;
    for (int input = 1; input < node->op->required_inputs; input++) {
        const om_shape *other = &node->in[input]->shape;
        if (!om_broadcast_with(shape, other)) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "the shapes %s and %s do not broadcast",
                           om_shape_format(shape).text, om_shape_format(other).text);
        }
    }
    return OM_OK;
}

om_value *om_pass_seed(om_context *ctx, const om_node *node, int input, om_value *seed) {
    (void)ctx, (void)node, (void)input;
    return seed;
}

static double copy(const double *x) {
    return x[0];
}

typedef struct broadcast_attrs {
    int64_t rank, dims[OM_MAX_RANK];
} broadcast_attrs;

static om_status broadcast_infer(const om_node *node, om_shape *shape) {
    const broadcast_attrs *attrs = node->attrs;
    OM_TRY(om_shape_from((int)attrs->rank, attrs->dims, shape));
    om_shape joint = node->in[0]->shape;
    if (!om_broadcast_with(&joint, shape) || !om_shape_equal(&joint, shape)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the input %s cannot fill %s",
                       om_shape_format(&node->in[0]->shape).text, om_shape_format(shape).text);
    }
    return OM_OK;
}

const om_op om_op_broadcast = {
    .name = "broadcast",
    .required_inputs = 1,
    .any_layout = OM_IN(0),
    .attrs_size = sizeof(broadcast_attrs),
    .infer = broadcast_infer,
    .element = OM_ELEMENT_COPY,
    .scalar = copy,
    .jvp = om_pass_seed,
};

om_value *om_broadcast(om_context *ctx, om_value *x, int rank, const int64_t *dims) {
    om_shape shape;
    if (!om_context_usable(ctx) ||
        !om_context_accept(ctx, om_shape_from(rank, dims, &shape), om_op_broadcast.name)) {
        return NULL;
    }
    broadcast_attrs attrs = {.rank = rank};
    memcpy(attrs.dims, shape.dims, sizeof attrs.dims);
    return om_bind(ctx, &(om_node){.op = &om_op_broadcast, .in = {x}, .attrs = &attrs});
}

const om_op om_op_stop_gradient = {
    OM_ELEMENTWISE("stop_gradient", 1, OM_ELEMENT_COPY, copy),
    .flat_inputs = OM_IN(0),
};

om_value *om_stop_gradient(om_context *ctx, om_value *x) {
    return om_bind(ctx, &(om_node){.op = &om_op_stop_gradient, .in = {x}});
}
