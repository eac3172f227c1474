/** Batch, layer and group norm. */
#ifndef OMMAT_OPS_NORMALIZATION_H
#define OMMAT_OPS_NORMALIZATION_H

#include <ommat/ops/reductions.h>

typedef struct om_batch_norm_options {
    size_t size;     /**< Set by OM_BATCH_NORM. */
    double epsilon;  /**< 0 means 1e-5. */
    double momentum; /**< The batch's share of the new running statistics, up to 1. 0 means 0.1. */
} om_batch_norm_options;

#define OM_BATCH_NORM(...)                                                                         \
    (&(om_batch_norm_options){.size = sizeof(om_batch_norm_options), __VA_ARGS__})

/** (x - mean) / sqrt(variance + epsilon) * gamma + beta, for x [N, C, ...] and the others [C].
 *  In every norm, gamma and beta may each be NULL, for 1 and 0. */
OM_API om_value *om_batch_norm(om_context *ctx, om_value *x, om_value *gamma, om_value *beta,
                               om_value *mean, om_value *variance,
                               const om_batch_norm_options *options);

/** Batch norm by the batch's own mean and biased variance. Unless they are NULL, the running
 *  tensors [C] move towards the mean and the unbiased variance, as by om_assign.
 *  A batch with one value a channel is refused, and an empty one leaves them as they are. */
OM_API om_value *om_batch_norm_train(om_context *ctx, om_value *x, om_value *gamma, om_value *beta,
                                     om_tensor *running_mean, om_tensor *running_variance,
                                     const om_batch_norm_options *options);

typedef struct om_layer_norm_options {
    size_t size;      /**< Set by OM_LAYER_NORM. */
    double epsilon;   /**< 0 means 1e-5. */
    uint32_t axes;    /**< Such as OM_AXIS(1), for the channels of each pixel. 0 means the last. */
    int32_t reserved; /**< Zero. */
} om_layer_norm_options;

#define OM_LAYER_NORM(...)                                                                         \
    (&(om_layer_norm_options){.size = sizeof(om_layer_norm_options), __VA_ARGS__})

/** Normalizes x by its mean and biased variance over some axes, then multiplies by gamma and adds
 *  beta. Both have the dimensions of those axes. */
OM_API om_value *om_layer_norm(om_context *ctx, om_value *x, om_value *gamma, om_value *beta,
                               const om_layer_norm_options *options);

typedef struct om_group_norm_options {
    size_t size;    /**< Set by OM_GROUP_NORM. */
    double epsilon; /**< 0 means 1e-5. */
    int64_t groups; /**< Divides C. 0 means 1. */
} om_group_norm_options;

#define OM_GROUP_NORM(...)                                                                         \
    (&(om_group_norm_options){.size = sizeof(om_group_norm_options), __VA_ARGS__})

/** The same for each sample's groups of consecutive channels of x [N, C, ...]. gamma and beta
 *  are [C]. */
OM_API om_value *om_group_norm(om_context *ctx, om_value *x, om_value *gamma, om_value *beta,
                               const om_group_norm_options *options);

#endif
