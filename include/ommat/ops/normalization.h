/** Batch, layer and group norm. */
#ifndef OMMAT_OPS_NORMALIZATION_H
#define OMMAT_OPS_NORMALIZATION_H

#include <ommat/context.h>

typedef struct om_batch_norm_options {
    size_t size;    /**< Set by OM_BATCH_NORM. */
    double epsilon; /**< 0 means 1e-5. */
} om_batch_norm_options;

#define OM_BATCH_NORM(...)                                                                         \
    (&(om_batch_norm_options){.size = sizeof(om_batch_norm_options), __VA_ARGS__})

/** (x - mean) / sqrt(variance + epsilon) * gamma + beta, for x [N, C, ...] and the others [C]. */
OM_API om_value *om_batch_norm(om_context *ctx, om_value *x, om_value *gamma, om_value *beta,
                               om_value *mean, om_value *variance,
                               const om_batch_norm_options *options);

/** Batch norm by the batch's own mean and biased variance. Unless they are NULL, the running
 *  tensors [C] move towards the mean and the unbiased variance, as by om_assign. */
OM_API om_value *om_batch_norm_train(om_context *ctx, om_value *x, om_value *gamma, om_value *beta,
                                     om_tensor *running_mean, om_tensor *running_variance,
                                     const om_batch_norm_options *options);

#endif
