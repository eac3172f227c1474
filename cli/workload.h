/* What bench and profile time: a warmed-up model and a random batch. */
#ifndef OM_CLI_WORKLOAD_H
#define OM_CLI_WORKLOAD_H

#include "flags.h"

#include <ommat/ommat.h>

typedef struct workload {
    const char *model_name;
    om_model *model;
    om_tensor *input;
    om_tensor *output; /* Every run writes this one. */
    int32_t batch, runs, threads;
} workload;

extern const flag workload_flags[]; /* --batch, --runs, --seed */

/* Both return an exit status. Close the workload even if opening it failed. */
int workload_open(const char *model_name, workload *work);
int workload_run(workload *work, double *ms);

/* Like exit_status, but a complaint names the model and the input's shape. */
int workload_status(const workload *work, om_status status);

void workload_close(workload *work);

/* Writes a line that names the model, the input and the device. */
void workload_print(const workload *work);

/* Sorts values. */
double median(double *values, size_t count);

#endif
