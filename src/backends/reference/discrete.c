/* Labels, indices, casts and random numbers. */
#include "ops/discrete.h"
#include "backends/reference/formulas.h"
#include "ops/take.h"

static void cast(const om_step *step, const om_operands *operands) {
    const om_node *node = step->node;
    if (node->in[0]->dtype == node->out->dtype) {
        memcpy(operands->out, operands->in[0], om_value_bytes(node->out));
        return;
    }
    for (int64_t index = om_shape_count(&node->out->shape) - 1; index >= 0; index--) {
        om_set_number(operands->out, node->out->dtype, index,
                      om_input_at(node, operands->in, 0, index));
    }
}

static void one_hot(const om_step *step, const om_operands *operands) {
    const om_node *node = step->node;
    *operands->status = om_check_labels(node, operands->in[0]);
    int64_t classes = node->out->shape.dims[1];
    for (int64_t index = om_shape_count(&node->out->shape) - 1; index >= 0; index--) {
        double label = om_input_at(node, operands->in, 0, index / classes);
        om_set_number(operands->out, node->out->dtype, index, label == (double)(index % classes));
    }
}

static double taken(const om_node *node, const float *const *in, int64_t index) {
    om_take_sizes sizes = om_take_sizes_of(node);
    int64_t row = index / sizes.inner;
    int64_t place = om_take_place(in[OM_TAKE_INDICES], row % sizes.picks, sizes.length);
    return om_input_at(node, in, OM_TAKE_VALUES,
                       (row / sizes.picks * sizes.length + place) * sizes.inner +
                           index % sizes.inner);
}

static double untaken(const om_node *node, const float *const *in, int64_t index) {
    om_take_sizes sizes = om_take_sizes_of(node);
    int64_t row = index / sizes.inner;
    double sum = 0;
    for (int64_t pick = 0; pick < sizes.picks; pick++) {
        if (om_take_place(in[OM_TAKE_INDICES], pick, sizes.length) == row % sizes.length) {
            sum += om_input_at(node, in, OM_TAKE_VALUES,
                               (row / sizes.length * sizes.picks + pick) * sizes.inner +
                                   index % sizes.inner);
        }
    }
    return sum;
}

static void by_indices(const om_step *step, const om_operands *operands) {
    const om_node *node = step->node;
    *operands->status = om_check_indices(node, operands->in[OM_TAKE_INDICES]);
    int64_t count = *operands->status == OM_OK ? om_shape_count(&node->out->shape) : 0;
    om_formula *formula = node->op == &om_op_take ? taken : untaken;
    for (int64_t index = 0; index < count; index++) {
        om_set_number(operands->out, node->out->dtype, index, formula(node, operands->in, index));
    }
}

static void advance(const om_step *step, const om_operands *operands) {
    (void)step;
    om_advance(operands->in[0], operands->out);
}

static double dropout(const om_node *node, const float *const *in, int64_t index) {
    om_dropout_mask mask = om_dropout_mask_of(node, in[1]);
    return om_dropout_keeps(&mask, index) ? om_input_at(node, in, 0, index) * mask.scale : 0;
}

const om_formula_entry om_discrete_formulas[] = {
    {.op = &om_op_cast, .run = cast},
    {.op = &om_op_one_hot, .run = one_hot},
    {.op = &om_op_take, .run = by_indices},
    {.op = &om_op_untake, .run = by_indices},
    {.op = &om_op_advance, .run = advance},
    {.op = &om_op_dropout, .formula = dropout},
    {0},
};
