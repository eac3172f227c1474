/* Matrix products. Constant weights make a dense layer, which packs them once. */
#include "formats/onnx/ops/formulas.h"

/* NULL unless b is a constant matrix. An eager context's values all look so, but may be on a tape.
 */
static om_value *turned_weights(om_call *call, const om_value *b) {
    const om_tensor *given = om_call_has(call, 1) ? call->in[1].known : NULL;
    if (!given || b->tensor != given || given->shape.rank != 2 || given->dtype != OM_F32) {
        return NULL;
    }
    enum { BLOCK = 16 };
    int64_t rows = given->shape.dims[0];
    int64_t columns = given->shape.dims[1];
    om_tensor *turned = om_call_tensor(call, OM_F32, OM_SHAPE(columns, rows));
    for (int64_t first = 0; turned && first < rows; first += BLOCK) {
        for (int64_t column = 0; column < columns; column++) {
            for (int64_t row = first; row < om_min(rows, first + BLOCK); row++) {
                ((float *)turned->data)[column * rows + row] =
                    ((const float *)given->data)[row * columns + column];
            }
        }
    }
    return om_constant(call->ctx, turned);
}

/* a [..., K] by b [K, N], or by b [N, K] if it is turned. bias is [N] or NULL. */
static om_value *by_matrix(om_call *call, om_value *a, om_value *b, bool is_turned,
                           om_value *bias) {
    om_context *ctx = call->ctx;
    om_shape shape = a->shape;
    int last = shape.rank - 1;
    om_value *y =
        last == 1
            ? a
            : om_reshaped(ctx, a, OM_SHAPE(om_shape_product(&shape, 0, last), shape.dims[last]));
    om_value *weights = is_turned ? b : turned_weights(call, b);
    y = weights ? om_dense(ctx, y, weights, bias) : om_matmul(ctx, y, b);
    y = bias && !weights ? om_add(ctx, y, bias) : y;
    shape.dims[last] = om_value_dims(y)[1];
    return last == 1 ? y : om_reshaped(ctx, y, shape);
}

om_value *om_general_product(om_call *call, om_value *a, om_value *b, om_value *c) {
    om_context *ctx = call->ctx;
    int rank = om_value_rank(a);
    a = om_call_int(call, "transA", 0) && rank > 1 ? om_move_axis(ctx, a, rank - 1, rank - 2) : a;
    if (!a || !b || rank < 1 || b->shape.rank != 2) {
        return om_call_refuse(call, "its second input must be a matrix, and its first no scalar");
    }
    bool is_turned = om_call_int(call, "transB", 0);
    double alpha = om_call_float(call, "alpha", 1);
    double beta = om_call_float(call, "beta", 1);
    bool is_bias = c && alpha == 1 && beta == 1 &&
                   om_shape_equal(&c->shape, &OM_SHAPE(b->shape.dims[!is_turned]));
    om_value *y = by_matrix(call, a, b, is_turned, is_bias ? c : NULL);
    y = alpha == 1 ? y : om_times(ctx, y, alpha);
    return !c || is_bias || beta == 0 ? y : om_add(ctx, y, beta == 1 ? c : om_times(ctx, c, beta));
}

/* As in NumPy, a vector is a matrix for the product, and loses that axis afterwards. */
om_value *om_matrix_product(om_call *call, om_value *a, om_value *b) {
    om_context *ctx = call->ctx;
    if (!a || !b || !a->shape.rank || !b->shape.rank) {
        return om_call_refuse(call, "it takes no scalars");
    }
    if (b->shape.rank == 2) {
        return by_matrix(call, a, b, false, NULL);
    }
    om_value *left = a->shape.rank == 1 ? om_reshaped(ctx, a, OM_SHAPE(1, a->shape.dims[0])) : a;
    om_value *y = om_matmul(
        ctx, left, b->shape.rank == 1 ? om_reshaped(ctx, b, OM_SHAPE(b->shape.dims[0], 1)) : b);
    om_shape shape = om_shape_of(y);
    if (y && a->shape.rank == 1) {
        shape.dims[shape.rank - 2] = shape.dims[shape.rank - 1];
        shape.rank--;
    }
    shape.rank -= y && b->shape.rank == 1;
    return om_reshaped(ctx, y, shape);
}

/* Winograd's and Strassen's sums of whole numbers are not quite whole. */
static om_value *product(om_call *call) {
    om_value *a = om_call_arg(call, 0);
    om_value *b = om_call_arg(call, 1);
    om_value *y = om_call_is(call, "Gemm") ? om_general_product(call, a, b, om_call_arg(call, 2))
                                           : om_matrix_product(call, a, b);
    return om_onnx_is_float(call->in[0].type) ? y : om_round(call->ctx, y);
}

const om_onnx_op om_onnx_product_ops[] = {
    {"Gemm", product, 2, 3, "alpha beta transA transB", OM_HAS_WEIGHTS | OM_MAY_ROUND},
    {"MatMul", product, 2, 2, .flags = OM_HAS_WEIGHTS | OM_MAY_ROUND},
    {0},
};
