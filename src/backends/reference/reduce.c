/* Reductions. */
#include "backends/reference/formulas.h"

const om_formula_entry om_reduce_formulas[] = {
    {0},
};
