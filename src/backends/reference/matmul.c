/* Matrix products. */
#include "backends/reference/formulas.h"

const om_formula_entry om_matmul_formulas[] = {
    {0},
};
