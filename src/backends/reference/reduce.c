/* Reductions. */
#include "ops/reduce.h"
#include "backends/reference/formulas.h"

#include <math.h>

static int64_t count_of(const om_node *node) {
    return om_shape_count(&node->in[0]->shape) / om_shape_count(&node->out->shape);
}

/* One of the elements that go into the result at index. */
static double member_at(const om_node *node, const float *const *in, int64_t index,
                        int64_t member) {
    const om_shape *shape = &node->in[0]->shape;
    int64_t source = 0;
    int64_t stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        int64_t length = shape->dims[axis];
        int64_t *position = node->out->shape.dims[axis] == length ? &index : &member;
        source += *position % length * stride;
        *position /= length;
        stride *= length;
    }
    return om_input_at(node, in, 0, source);
}

static double sum(const om_node *node, const float *const *in, int64_t index) {
    double total = 0;
    for (int64_t i = 0, count = count_of(node); i < count; i++) {
        total += member_at(node, in, index, i);
    }
    return total;
}

static double mean(const om_node *node, const float *const *in, int64_t index) {
    return sum(node, in, index) / (double)count_of(node);
}

static double variance(const om_node *node, const float *const *in, int64_t index) {
    double centre = mean(node, in, index);
    double total = 0;
    for (int64_t i = 0, count = count_of(node); i < count; i++) {
        double deviation = member_at(node, in, index, i) - centre;
        total += deviation * deviation;
    }
    return total / (double)count_of(node);
}

static double max(const om_node *node, const float *const *in, int64_t index) {
    double largest = -INFINITY;
    for (int64_t i = 0, count = count_of(node); i < count; i++) {
        double x = member_at(node, in, index, i);
        largest = x > largest || isnan(x) ? x : largest;
    }
    return largest;
}

const om_formula_entry om_reduce_formulas[] = {
    {.op = &om_op_sum, .formula = sum},
    {.op = &om_op_mean, .formula = mean},
    {.op = &om_op_variance, .formula = variance},
    {.op = &om_op_reduce_max, .formula = max},
    {0},
};
