/* What bench and profile time: a warmed-up step of a model, on one batch. */
#ifndef OM_CLI_WORKLOAD_H
#define OM_CLI_WORKLOAD_H

#include "flags.h"
#include "output.h"
#include "steps.h"

typedef struct workload {
    const char *model_name;
    om_model *model;
    step_setup setup;
    om_function *function; /* NULL if eager, or if no part of the model can be compiled. */
    om_context *ctx;       /* NULL unless eager. */
    om_tensor **inputs;
    om_tensor **outputs;     /* Every compiled run writes these. */
    om_value **values;       /* An eager run's inputs, and then its outputs. */
    shape_words input_words; /* Of the first. */
    int input_count, output_count;
    int32_t batch, runs, threads;
} workload;

extern const flag workload_flags[]; /* --mode, --batch, --runs, and so on */

/* Both return an exit status. Close the workload even if opening it failed. */
int workload_open(const char *model_name, bool eager, workload *work);
int workload_time(workload *work, double *median_ms);

/* Like exit_status, but a complaint names the model and the input's shape. */
int workload_status(const workload *work, om_status status);

/* Complains, with the reason, if there is no function to profile. Returns an exit status. */
int workload_require_function(const workload *work);

void workload_close(workload *work);

/* Writes a line that names the model, the input and the device. */
void workload_print(const workload *work);

/* Sorts values. */
double median(double *values, size_t count);

#endif
