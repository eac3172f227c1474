/* Ops that move elements. */
#include "ops/movement.h"
#include "backends/reference/formulas.h"
#include "backends/reference/places.h"

static double copy(const om_node *node, const float *const *in, int64_t index) {
    return om_input_at(node, in, 0, index);
}

static double relayout(const om_node *node, const float *const *in, int64_t index) {
    const om_shape *shape = &node->out->shape;
    if (node->in[0]->layout == node->out->layout) {
        return om_input_at(node, in, 0, index);
    }
    return om_input_at(
        node, in, 0,
        om_index_of(shape, node->in[0]->layout, om_place_of(shape, node->out->layout, index)));
}

const om_formula_entry om_movement_formulas[] = {
    {.op = &om_op_reshape, .formula = copy},
    {.op = &om_op_relayout, .formula = relayout},
    {0},
};
