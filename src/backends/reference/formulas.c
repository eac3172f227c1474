#include "backends/reference/formulas.h"

#include "core/arithmetic.h"

static const om_formula_entry *const families[] = {
    om_conv_formulas,   om_discrete_formulas, om_elementwise_formulas,
    om_matmul_formulas, om_movement_formulas, om_softmax_formulas,
    om_pool_formulas,   om_reduce_formulas,   om_integer_formulas,
};

const om_formula_entry *om_formula_at(int index) {
    for (size_t i = 0; i < OM_COUNT(families); i++) {
        for (const om_formula_entry *entry = families[i]; entry->op; entry++) {
            if (index-- == 0) {
                return entry;
            }
        }
    }
    return NULL;
}

const om_formula_entry *om_formula_of(const om_op *op) {
    const om_formula_entry *entry = om_formula_at(0);
    for (int i = 1; entry && entry->op != op; i++) {
        entry = om_formula_at(i);
    }
    return entry;
}
