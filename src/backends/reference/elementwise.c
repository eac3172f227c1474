/* Ops on each element. */
#include "ops/elementwise.h"
#include "backends/reference/formulas.h"

static double add(const om_node *node, const float *const *in, int64_t index) {
    return om_input_at(node, in, 0, index) + om_input_at(node, in, 1, index);
}

static double relu(const om_node *node, const float *const *in, int64_t index) {
    return om_input_at(node, in, 0, index) < 0 ? 0 : om_input_at(node, in, 0, index);
}

const om_formula_entry om_elementwise_formulas[] = {
    {.op = &om_op_add, .formula = add},
    {.op = &om_op_relu, .formula = relu},
    {0},
};
