/* Each op as a formula for the output's element at one row-major index. An op is registered by its
 * entry here, and the derivative tests walk these entries. */
#ifndef OM_BACKENDS_REFERENCE_FORMULAS_H
#define OM_BACKENDS_REFERENCE_FORMULAS_H

#include "graph/backend.h"

typedef double om_formula(const om_node *node, const float *const *in, int64_t index);

static inline double om_input_at(const om_node *node, const float *const *in, int input,
                                 int64_t index) {
    return om_number_at(in[input], node->in[input]->dtype, index);
}

/* A family's list ends with an entry that has no op. */
typedef struct om_formula_entry {
    const om_op *op;
    om_formula *formula;
    /* In place of formula, for integers that a double cannot hold. */
    void (*run)(const om_step *step, const om_operands *operands);
} om_formula_entry;

extern const om_formula_entry om_conv_formulas[], om_discrete_formulas[], om_elementwise_formulas[],
    om_matmul_formulas[], om_movement_formulas[], om_softmax_formulas[], om_pool_formulas[],
    om_reduce_formulas[], om_integer_formulas[];

/* Every family's entries; NULL past the last. */
const om_formula_entry *om_formula_at(int index);

/* NULL for an op that has none. */
const om_formula_entry *om_formula_of(const om_op *op);

#endif
