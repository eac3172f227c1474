#include "ops/matmul.h"

#include "graph/context.h"
#include "ops/elementwise.h"

#include <ommat/ops.h>

static om_status infer(const om_node *node, om_shape *shape) {
    const om_matmul_attrs *attrs = node->attrs;
    return om_shape_from((int)attrs->rank, attrs->dims, shape);
}

static double flops(const om_node *node) {
    const om_shape *out = &node->out->shape;
    double count = 2.0 * (double)om_shape_product(out, out->rank - 2, out->rank);
    for (int back = 0; back < OM_MAX_BATCH_RANK; back++) {
        count *= (double)om_matmul_batch(node, back);
    }
    return count * (double)om_matmul_depth(node);
}

static om_value *product(om_context *ctx, om_value *a, bool turn_a, om_value *b, bool turn_b,
                         const om_shape *shape) {
    om_matmul_attrs attrs = {.transposed = {turn_a, turn_b}, .rank = shape->rank};
    memcpy(attrs.dims, shape->dims, (size_t)shape->rank * sizeof *attrs.dims);
    return om_bind(ctx, &(om_node){.op = &om_op_matmul, .in = {a, b}, .attrs = &attrs});
}

static om_value *vjp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    const int64_t *transposed = ((const om_matmul_attrs *)node->attrs)->transposed;
    const om_shape *shape = &node->in[input]->shape;
    om_value *other = node->in[1 - input];
    /* Transposing a product swaps its factors, and turns both over. */
    bool turn_seed = transposed[input];
    bool turn_other = transposed[1 - input] == transposed[input];
    return (input == 0) != turn_seed ? product(ctx, seed, turn_seed, other, turn_other, shape)
                                     : product(ctx, other, turn_other, seed, turn_seed, shape);
}

const om_op om_op_matmul = {
    .name = "matmul",
    .required_inputs = 2,
    .attrs_size = sizeof(om_matmul_attrs),
    .infer = infer,
    .flops = flops,
    .jvp = om_linear_jvp,
    .vjp = vjp,
    .reads = {OM_IN(1), OM_IN(0)},
};

static om_status refuse(const om_value *a, const om_value *b, const char *why) {
    return OM_FAIL(OM_ERROR_ARGUMENT, "%s and %s %s", om_shape_format(&a->shape).text,
                   om_shape_format(&b->shape).text, why);
}

static om_status product_shape(const om_context *ctx, const om_value *a, const om_value *b,
                               om_shape *shape) {
    OM_TRY(om_context_check_value(ctx, a));
    OM_TRY(om_context_check_value(ctx, b));
    *shape = a->shape;
    om_shape batch = b->shape;
    if (shape->rank < 2 || batch.rank < 2) {
        return refuse(a, b, "must each have 2 dimensions or more");
    }
    shape->rank -= 2;
    batch.rank -= 2;
    int64_t rows = shape->dims[shape->rank];
    if (shape->dims[shape->rank + 1] != batch.dims[batch.rank]) {
        return refuse(a, b, "do not multiply: the first's columns must be the second's rows");
    }
    if (!om_broadcast_with(shape, &batch)) {
        return refuse(a, b, "have leading dimensions that do not broadcast");
    }
    shape->dims[shape->rank++] = rows;
    shape->dims[shape->rank++] = batch.dims[batch.rank + 1];
    return OM_OK;
}

om_value *om_matmul(om_context *ctx, om_value *a, om_value *b) {
    om_shape shape = {0};
    if (om_context_usable(ctx)) {
        om_context_accept(ctx, product_shape(ctx, a, b, &shape), om_op_matmul.name);
    }
    return product(ctx, a, false, b, false, &shape);
}
