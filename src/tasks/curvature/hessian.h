/* The Hessian of a module's loss, over batches that are held in memory. */
#ifndef OM_TASKS_CURVATURE_HESSIAN_H
#define OM_TASKS_CURVATURE_HESSIAN_H

#include "tasks/curvature/spectrum.h"

/* As om_module_curvature takes them. */
typedef struct om_objective {
    const om_module *module;
    om_loss_fn *loss;
    void *user;
    int input_count, batch_count;
    om_tensor *const *tensors;
    int64_t sample_bytes; /* What the batches take of the limit on memory. */
} om_objective;

/* options have been read. A rank may have no batches. The caller fills in the result's batch. */
om_status om_hessian_measure(const om_objective *objective, const om_curvature_options *options,
                             om_curvature **curvature);

#endif
