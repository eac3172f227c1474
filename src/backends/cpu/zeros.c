#include "backends/cpu/zeros.h"

#include "ops/loop.h"
#include "ops/movement.h"

static bool rectifies(int element) {
    return element == OM_ELEMENT_RELU || element == OM_ELEMENT_RELU6 || element == OM_ELEMENT_GATE;
}

static int last_element(const om_node *node, const om_value *value) {
    const om_loop *loop = node->attrs;
    for (int i = 0; i < loop->result_count; i++) {
        om_loop_result result = loop->results[i];
        if (node->outs[i] == value && !result.reduction && result.term >= OM_MAX_NODE_INPUTS) {
            return loop->instructions[result.term - OM_MAX_NODE_INPUTS].element;
        }
    }
    return OM_ELEMENT_NONE;
}

/* The parts of a concat are usually alike, so its first speaks for all. */
static bool only_moves(const om_op *op) {
    return op == &om_op_concat || op == &om_op_relayout;
}

bool om_is_rectified(const om_value *value) {
    while (value->producer && only_moves(value->producer->op)) {
        value = value->producer->in[0];
    }
    const om_node *node = value->producer;
    return node &&
           (node->activation == OM_ACTIVATION_RELU || node->activation == OM_ACTIVATION_RELU6 ||
            rectifies(node->op == &om_op_loop ? last_element(node, value) : node->op->element));
}
