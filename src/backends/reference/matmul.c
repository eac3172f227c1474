/* Matrix products. */
#include "ops/matmul.h"
#include "backends/reference/formulas.h"

typedef struct matrix {
    int64_t first, row_stride, column_stride;
} matrix;

/* at has a place for each batch axis, from the last. */
static matrix matrix_at(const om_node *node, int input, const int64_t *at) {
    const om_shape *shape = &node->in[input]->shape;
    int64_t number = 0;
    for (int back = OM_MAX_BATCH_RANK - 1; back >= 0; back--) {
        number = number * om_batch_dim(shape, back) + at[back] % om_batch_dim(shape, back);
    }
    int64_t width = shape->dims[shape->rank - 1];
    int64_t first = number * shape->dims[shape->rank - 2] * width;
    return ((const om_matmul_attrs *)node->attrs)->transposed[input] ? (matrix){first, 1, width}
                                                                     : (matrix){first, width, 1};
}

static double matmul(const om_node *node, const float *const *in, int64_t index) {
    const om_shape *out = &node->out->shape;
    int64_t column = index % out->dims[out->rank - 1];
    int64_t row = index / out->dims[out->rank - 1] % out->dims[out->rank - 2];
    int64_t terms = 1;
    for (int back = 0; back < OM_MAX_BATCH_RANK; back++) {
        terms *= om_batch_dim(out, back) == 1 ? om_matmul_batch(node, back) : 1;
    }
    double sum = 0;
    for (int64_t term = 0; term < terms; term++) {
        /* The result's place along the axes that it has, and the term's along those summed. */
        int64_t left[2] = {index / om_shape_product(out, out->rank - 2, out->rank), term};
        int64_t at[OM_MAX_BATCH_RANK];
        for (int back = 0; back < OM_MAX_BATCH_RANK; back++) {
            int64_t *digits = &left[om_batch_dim(out, back) == 1];
            at[back] = *digits % om_matmul_batch(node, back);
            *digits /= om_matmul_batch(node, back);
        }
        matrix a = matrix_at(node, 0, at);
        matrix b = matrix_at(node, 1, at);
        for (int64_t k = 0; k < om_matmul_depth(node); k++) {
            sum += om_input_at(node, in, 0, a.first + row * a.row_stride + k * a.column_stride) *
                   om_input_at(node, in, 1, b.first + k * b.row_stride + column * b.column_stride);
        }
    }
    return sum;
}

const om_formula_entry om_matmul_formulas[] = {
    {.op = &om_op_matmul, .formula = matmul},
    {0},
};
