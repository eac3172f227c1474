/* Ops that move elements. They copy bytes, since a double cannot hold every integer. */
#include "ops/movement.h"
#include "backends/reference/formulas.h"
#include "backends/reference/places.h"

static void relayout(const om_step *step, const om_operands *operands) {
    const om_value *in = step->node->in[0];
    const om_value *out = step->node->out;
    if (step->node->op == &om_op_reshape || in->layout == out->layout) {
        memmove(operands->out, operands->in[0], om_value_bytes(out));
        return;
    }
    size_t bytes = om_dtype_bytes(out->dtype);
    for (int64_t index = om_shape_count(&out->shape) - 1; index >= 0; index--) {
        int64_t from =
            om_index_of(&in->shape, in->layout, om_place_of(&out->shape, out->layout, index));
        memcpy((char *)operands->out + index * bytes, (const char *)operands->in[0] + from * bytes,
               bytes);
    }
}

const om_formula_entry om_movement_formulas[] = {
    {.op = &om_op_reshape, .run = relayout},
    {.op = &om_op_relayout, .run = relayout},
    {0},
};
