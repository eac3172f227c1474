/* Each op as a formula for the output's element at one row-major index. */
#ifndef OM_BACKENDS_REFERENCE_FORMULAS_H
#define OM_BACKENDS_REFERENCE_FORMULAS_H

#include "graph/graph.h"

typedef double om_formula(const om_node *node, const float *const *in, int64_t index);

/* NULL for an op that has none. */
om_formula *om_formula_of(const om_op *op);

#endif
