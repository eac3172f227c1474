/* A compiled function against the reference device, and where the two part. */
#ifndef OM_TASKS_VERIFY_DIAGNOSE_H
#define OM_TASKS_VERIFY_DIAGNOSE_H

#include "tasks/verify/trial.h"

typedef struct om_checks {
    bool every_step; /* Even if the outputs are right. */
    /* The outputs are bytes that were rounded once, so the float ops that they were lowered from
     * must give them to within one. */
    bool lowering;
} om_checks;

/* Runs the function as any caller would. A difference goes into the trial's result, with the step
 * and the pass at which it arises. */
om_status om_check_function(const om_trial *trial, om_function *function, om_tensor *const *inputs,
                            om_checks checks);

#endif
