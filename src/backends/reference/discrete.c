/* Labels, casts and random numbers. */
#include "backends/reference/formulas.h"

const om_formula_entry om_discrete_formulas[] = {
    {0},
};
