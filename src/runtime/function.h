/* The inside of a compiled function. */
#ifndef OM_RUNTIME_FUNCTION_H
#define OM_RUNTIME_FUNCTION_H

#include "graph/context.h"
#include "runtime/plan_cache.h"

#include <ommat/function.h>

/* Changes each traced graph before it is compiled. It may add inputs, which follow the function's
 * own in a signature, and replace the outputs. */
typedef struct om_rewriter {
    om_status (*rewrite)(void *user, const om_signature *signature, om_graph *graph);
    void *user;
} om_rewriter;

struct om_function {
    om_trace_fn *trace;
    void *user;
    int input_count, output_count;
    bool
        keeps_images_apart; /* Row i of its one output depends on image i of its one input alone. */
    om_watcher watcher;     /* Of its plans. */
    om_rewriter rewriter;
    om_device device;
    om_plan_cache plans;
};

/* Records the function's graph in a context that is zero. The caller clears it in any case. */
om_status om_function_trace(const om_function *function, const om_signature *signature,
                            om_context *ctx);

/* Checks the arguments, and leases the plan for them. */
om_status om_function_lease(om_function *function, om_tensor *const *inputs,
                            om_tensor *const *outputs, om_lease *lease);

/* Runs a leased plan, with outputs as om_function_run has them and timeline as om_plan_run does. */
om_status om_lease_run(const om_lease *lease, om_tensor *const *inputs, om_tensor **outputs,
                       om_timeline *timeline);

/* Passes a step to report, in the words of a profile. */
void om_report_step(const om_interval *step, om_profile_fn *report, void *user);

#endif
