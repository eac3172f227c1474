/** Sums and other reductions over axes. */
#ifndef OMMAT_OPS_REDUCTIONS_H
#define OMMAT_OPS_REDUCTIONS_H

#include <ommat/context.h>

/** One axis of a set, to join with |. axis is from 0 to 7. */
#define OM_AXIS(axis) (UINT32_C(1) << (axis))

typedef struct om_reduce_options {
    size_t size;       /**< Set by OM_REDUCE. */
    uint32_t axes;     /**< Such as OM_AXIS(2) | OM_AXIS(3). 0 means all. */
    int32_t keep_dims; /**< Non-zero: the reduced axes stay, with length 1. */
} om_reduce_options;

#define OM_REDUCE(...) (&(om_reduce_options){.size = sizeof(om_reduce_options), __VA_ARGS__})

/** The sum over the axes that options name. */
OM_API om_value *om_sum(om_context *ctx, om_value *x, const om_reduce_options *options);

/** The mean: NaN for no elements. */
OM_API om_value *om_mean(om_context *ctx, om_value *x, const om_reduce_options *options);

/** The biased variance: the mean of (x - mean)^2. */
OM_API om_value *om_variance(om_context *ctx, om_value *x, const om_reduce_options *options);

/** The maximum: NaN if any element is, and minus infinity for none. Equal maxima share the
 *  derivative evenly. */
OM_API om_value *om_reduce_max(om_context *ctx, om_value *x, const om_reduce_options *options);

#endif
