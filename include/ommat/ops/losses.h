/** Losses. */
#ifndef OMMAT_OPS_LOSSES_H
#define OMMAT_OPS_LOSSES_H

#include <ommat/context.h>

typedef struct om_cross_entropy_options {
    size_t size;            /**< Set by OM_CROSS_ENTROPY. */
    double label_smoothing; /**< From 0 to 1: the share of each target that is spread evenly. */
} om_cross_entropy_options;

#define OM_CROSS_ENTROPY(...)                                                                      \
    (&(om_cross_entropy_options){.size = sizeof(om_cross_entropy_options), __VA_ARGS__})

/** The mean cross-entropy of logits [N, K] with targets: OM_I64 class indices [N], or
 *  probabilities [N, K]. The result has rank 0.
 *
 *  An index outside 0 to K - 1 makes the loss NaN. A class of probability 0, after smoothing, adds
 *  nothing even if its logit is minus infinity. */
OM_API om_value *om_cross_entropy(om_context *ctx, om_value *logits, om_value *targets,
                                  const om_cross_entropy_options *options);

#endif
