/* The top eigenvalues, trace and density of a symmetric matrix that is known only by products. */
#ifndef OM_TASKS_CURVATURE_SPECTRUM_H
#define OM_TASKS_CURVATURE_SPECTRUM_H

#include "tasks/curvature/lanczos.h"

#include <ommat/curvature.h>

enum { OM_USUAL_PROBES = 16 };

struct om_curvature {
    om_curvature_info info;
    double *numbers; /* What info's arrays point into. */
    char **sample_names;
    const char *statistics; /* Batch norm's, in words; NULL for a user's loss. */
};

/* Checks given, and fills in the defaults that do not depend on a model. The ranks must agree on
 * them. options names its group even on failure. */
om_status om_curvature_read_options(const om_curvature_options *given,
                                    om_curvature_options *options);

/* Fills the spectrum's part of a zeroed result, and keeps progress's plan and residual current.
 * The matrix takes spare_vectors of the memory for itself. */
om_status om_spectrum_measure(om_linear_map matrix, int spare_vectors,
                              const om_curvature_options *options, om_curvature_progress *progress,
                              om_curvature *result);

#endif
