/* Softmax. */
#include "ops/softmax.h"
#include "backends/reference/formulas.h"

#include <math.h>

static double softmax(const om_node *node, const float *const *in, int64_t index) {
    const om_softmax_attrs *attrs = node->attrs;
    const om_shape *shape = &node->out->shape;
    int64_t length = shape->dims[attrs->axis];
    int64_t stride = om_shape_product(shape, attrs->axis + 1, shape->rank);
    int64_t first = index - index / stride % length * stride;
    double largest = -INFINITY;
    for (int64_t i = 0; i < length; i++) {
        largest = om_input_at(node, in, 0, first + i * stride) > largest
                      ? om_input_at(node, in, 0, first + i * stride)
                      : largest;
    }
    double sum = 0;
    for (int64_t i = 0; i < length; i++) {
        sum += exp(om_input_at(node, in, 0, first + i * stride) - largest);
    }
    return exp(om_input_at(node, in, 0, index) - largest) / sum;
}

const om_formula_entry om_softmax_formulas[] = {
    {.op = &om_op_softmax, .formula = softmax},
    {0},
};
