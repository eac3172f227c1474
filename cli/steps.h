/* The steps that bench and profile time, each written once for eager and compiled runs. */
#ifndef OM_CLI_STEPS_H
#define OM_CLI_STEPS_H

#include <ommat/ommat.h>

/* A step's inputs. Inference has the model's own; a Hessian-vector product has a vector for each
 * parameter. */
enum { IMAGES, LABELS, VECTORS };

typedef struct step_setup {
    const om_model *model;
    om_module *net; /* NULL if the model is int8. */
    om_optimizer *optimizer;
    om_hvp_form hvp_form;
    bool recompute;
} step_setup;

/* user is a step_setup. The outputs are the model's own, or the loss and then any products. */
om_trace_fn inference_step, training_step, hvp_step;

#endif
