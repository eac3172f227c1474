/* Ops on each element. */
#include "ops/elementwise.h"
#include "backends/reference/formulas.h"

/* The element of an input that is broadcast to the output's element at index. */
static int64_t source_index(const om_shape *in, const om_shape *out, int64_t index) {
    int64_t source = 0;
    int64_t stride = 1;
    for (int back = 1; back <= in->rank; back++) {
        int64_t length = in->dims[in->rank - back];
        source += length == 1 ? 0 : index % length * stride;
        stride *= length;
        index /= out->dims[out->rank - back];
    }
    return source;
}

static double element(const om_node *node, const float *const *in, int64_t index) {
    double x[OM_MAX_ELEMENT_INPUTS] = {0};
    for (int i = 0; i < node->op->required_inputs; i++) {
        x[i] =
            om_input_at(node, in, i, source_index(&node->in[i]->shape, &node->out->shape, index));
    }
    return node->op->scalar(x);
}

const om_formula_entry om_elementwise_formulas[] = {
    {.op = &om_op_broadcast, .formula = element},
    {.op = &om_op_stop_gradient, .formula = element},
    {.op = &om_op_add, .formula = element},
    {.op = &om_op_sub, .formula = element},
    {.op = &om_op_mul, .formula = element},
    {.op = &om_op_div, .formula = element},
    {.op = &om_op_neg, .formula = element},
    {.op = &om_op_scale_shift, .formula = element},
    {.op = &om_op_relu, .formula = element},
    {.op = &om_op_relu6, .formula = element},
    {.op = &om_op_hard_sigmoid, .formula = element},
    {.op = &om_op_hard_swish, .formula = element},
    {.op = &om_op_gate, .formula = element},
    {.op = &om_op_abs, .formula = element},
    {.op = &om_op_maximum, .formula = element},
    {.op = &om_op_minimum, .formula = element},
    {.op = &om_op_greater, .formula = element},
    {.op = &om_op_greater_equal, .formula = element},
    {.op = &om_op_where, .formula = element},
    {.op = &om_op_sqrt, .formula = element},
    {.op = &om_op_floor, .formula = element},
    {.op = &om_op_round, .formula = element},
    {.op = &om_op_rsqrt, .formula = element},
    {.op = &om_op_exp, .formula = element},
    {.op = &om_op_expm1, .formula = element},
    {.op = &om_op_log, .formula = element},
    {.op = &om_op_log1p, .formula = element},
    {.op = &om_op_tanh, .formula = element},
    {.op = &om_op_sigmoid, .formula = element},
    {.op = &om_op_erf, .formula = element},
    {0},
};
