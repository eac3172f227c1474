/* The matrix product step. */
#include "backends/cpu/steps.h"

const om_step_entry om_matmul_steps[] = {
    {0},
};
