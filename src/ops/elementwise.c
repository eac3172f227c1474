#include "ops/elementwise.h"

#include "graph/context.h"

#include <ommat/ops.h>

static om_status elementwise_infer(const om_node *node, om_shape *shape) {
    *shape = node->in[0]->shape;
    if (node->in[1] && !om_shape_equal(shape, &node->in[1]->shape)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the shapes %s and %s differ",
                       om_shape_format(shape).text, om_shape_format(&node->in[1]->shape).text);
    }
    return OM_OK;
}

const om_op om_op_add = {
    .name = "add",
    .required_inputs = 2,
    .any_layout = 1U << 0 | 1U << 1,
    .infer = elementwise_infer,
};

const om_op om_op_relu = {
    .name = "relu",
    .required_inputs = 1,
    .any_layout = 1,
    .infer = elementwise_infer,
};

om_value *om_add(om_context *ctx, om_value *a, om_value *b) {
    return om_bind(ctx, &(om_node){.op = &om_op_add, .in = {a, b}});
}

om_value *om_relu(om_context *ctx, om_value *x) {
    return om_bind(ctx, &(om_node){.op = &om_op_relu, .in = {x}});
}

om_value *om_broadcast(om_context *ctx, om_value *x, int rank, const int64_t *dims) {
    om_shape shape;
    if (x && om_shape_from(rank, dims, &shape) == OM_OK && om_shape_equal(&x->shape, &shape)) {
        return x;
    }
    return om_context_fail(ctx, OM_FAIL(OM_ERROR_UNSUPPORTED, "the shapes differ"), "broadcast");
}
