/* The inside of a compiled function. */
#ifndef OM_RUNTIME_FUNCTION_H
#define OM_RUNTIME_FUNCTION_H

#include "runtime/plan_cache.h"

#include <ommat/function.h>

struct om_function {
    om_trace_fn *trace;
    void *user;
    int input_count, output_count;
    bool
        keeps_images_apart; /* Row i of its one output depends on image i of its one input alone. */
    om_device device;
    om_plan_cache plans;
};

/* Checks the arguments, and leases the plan for them. */
om_status om_function_lease(om_function *function, om_tensor *const *inputs,
                            om_tensor *const *outputs, om_lease *lease);

/* Runs a leased plan, with outputs as om_function_run has them and timeline as om_plan_run does. */
om_status om_lease_run(const om_lease *lease, om_tensor *const *inputs, om_tensor **outputs,
                       om_timeline *timeline);

#endif
