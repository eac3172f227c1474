#include "ops/loop.h"

const om_op om_op_loop = {.name = "loop", .attrs_size = sizeof(om_loop)};

const om_op om_op_mul_add = {.name = "mul_add", .element = OM_ELEMENT_MUL_ADD};

/* A loop reduces a term, and stores it, right after the instruction that makes it. An input that is
 * reduced as it is comes before all instructions. */
bool om_loop_may_overwrite(const om_node *node, const om_value *out, int input) {
    const om_value *in = node->in[input];
    if (node->op != &om_op_loop || !om_shape_equal(&in->shape, &out->shape) ||
        (in->layout != out->layout && om_layout_matters(&in->shape))) {
        return false;
    }
    const om_loop *loop = node->attrs;
    const om_loop_result *result = loop->results;
    while (node->outs[result - loop->results] != out) {
        result++;
    }
    bool safe = !result->reduction;
    for (int i = result->term - OM_MAX_NODE_INPUTS + 1; safe && i < loop->instruction_count; i++) {
        for (int j = 0; j < loop->instructions[i].arity; j++) {
            safe = safe && loop->instructions[i].terms[j] != input;
        }
    }
    return safe;
}
