/* A function that is run again and again on the same batches, while only its first inputs vary.
 * What is costly and does not depend on those is computed once for each batch, and kept. */
#ifndef OM_TASKS_CURVATURE_REUSE_H
#define OM_TASKS_CURVATURE_REUSE_H

#include "runtime/function.h"

typedef struct om_reuse {
    int varying;  /* The count of those inputs. The next one has a row for each sample. */
    int64_t room; /* The bytes that may be kept for a sample. */
} om_reuse;

typedef struct om_kept {
    om_tensor **inputs; /* To run the function with: its own, those that are kept, and NULL. */
    int first, count;   /* Of those that are kept. */
} om_kept;

/* Has a function that has not run yet read what a new keeper computes. reuse outlives both. */
om_status om_reuse_begin(om_reuse *reuse, om_function *function, const om_device_options *device,
                         om_function **keeper);

/* Fills a zeroed kept, without reading the varying inputs. Free it after a failure too. */
om_status om_reuse_keep(om_function *keeper, om_tensor *const *inputs, om_kept *kept);

void om_kept_free(om_kept *kept);

#endif
