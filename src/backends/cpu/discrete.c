/* The steps for labels, casts and random numbers. */
#include "backends/cpu/steps.h"

const om_step_entry om_discrete_steps[] = {
    {0},
};
