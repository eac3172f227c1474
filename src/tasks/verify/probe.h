/* A function, compiled and run once in a way that shows its inside.
 *
 * Tracing is repeatable, and passes keep a value's index, so an index names the same value in every
 * probe of one function: any that was traced or, in a quantized graph, made by a portable pass. */
#ifndef OM_TASKS_VERIFY_PROBE_H
#define OM_TASKS_VERIFY_PROBE_H

#include "runtime/function.h"

typedef struct om_probe {
    om_plan plan;
    om_weight_cache weights;
    om_tensor **outputs; /* The function's own come first. NULL for an assignment. */
    om_tensor **seen;    /* By value index: inputs, and whatever was made an output; or NULL. */
    int shared_values;   /* The indices below it mean the same in every probe. */
    bool requantizes;    /* It quantizes a float that it has computed, which rounding may tip. */
} om_probe;

/* The passes that a plan can go without, and after them the joining of steps. */
int om_probe_stage_count(void);
const char *om_probe_stage_name(int stage);

typedef struct om_probe_options {
    const om_device *device;
    int stages;      /* How many of those to run. */
    bool in_floats;  /* Even a quantized graph goes without the portable passes. */
    bool sees_steps; /* Each step's results are seen too. The steps stay as they were. */
    /* What it saw stands in for this probe's own values, which are seen but not read. So each is
     * computed from the same inputs as in that probe, and no error is passed on. */
    const struct om_probe *follows;
    const om_value *watched; /* Another probe's shared value, to be seen in this one; or NULL. */
} om_probe_options;

/* The caller frees the probe in any case, and may not move it. */
om_status om_probe_run(const om_function *function, om_tensor *const *inputs,
                       const om_probe_options *options, om_probe *probe);
void om_probe_free(om_probe *probe);

/* The contents of a value of this probe, or of a shared one of another; NULL if it was not seen. */
const om_tensor *om_probe_contents(const om_probe *probe, const om_value *value);

#endif
