/* Maps in which, along each axis by itself, an output is a blend of one or two inputs: resizing,
 * and the borders that repeat elements. */
#ifndef OM_OPS_RESAMPLE_H
#define OM_OPS_RESAMPLE_H

#include "graph/graph.h"

typedef enum om_resampling {
    OM_RESAMPLE_REFLECT,
    OM_RESAMPLE_REPLICATE,
    OM_RESAMPLE_NEAREST,
    OM_RESAMPLE_LINEAR,
    OM_RESAMPLE_LINEAR_CORNERS,
} om_resampling;

typedef struct om_resample_axis {
    int64_t inputs, outputs;
    int64_t before; /* The outputs in a border ahead of input 0. */
} om_resample_axis;

typedef struct om_resample_attrs {
    int64_t method; /* An om_resampling. */
    om_resample_axis axes[OM_MAX_RANK];
} om_resample_attrs;

/* The second is the first's transpose, under the same attributes. */
extern const om_op om_op_resample, om_op_unresample;

static inline bool om_resample_keeps(const om_resample_axis *axis) {
    return axis->inputs == axis->outputs && axis->before == 0;
}

/* Inputs first to first + count - 1 make the output. No weight is zero. */
typedef struct om_sources {
    int64_t first, count;
    double weights[2];
} om_sources;

om_sources om_sources_of(const om_resample_attrs *attrs, int axis, int64_t output);

/* Resamples x to shape on behalf of the op called name. before is NULL, or has every axis's. */
om_value *om_resample(om_context *ctx, const char *name, om_value *x, om_resampling method,
                      const om_shape *shape, const int64_t *before);

#endif
