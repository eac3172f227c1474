/** Max and average pooling. */
#ifndef OMMAT_OPS_POOLING_H
#define OMMAT_OPS_POOLING_H

#include <ommat/ops/convolution.h>

/** What becomes of a last window that hangs over the padded input's end. */
typedef enum om_pool_rounding {
    OM_POOL_FLOOR = 0,     /**< It is left out. */
    OM_POOL_CEIL = 1,      /**< It is kept. */
    OM_POOL_CEIL_DROP = 2, /**< It is kept if it starts before the input ends, as in PyTorch. */
} om_pool_rounding;

typedef struct om_pool2d_options {
    size_t size;         /**< Set by OM_POOL2D. */
    int32_t window[2];   /**< Rows, columns. 0 means the input's whole extent. */
    int32_t stride[2];   /**< 0 means the window's size. */
    int32_t dilation[2]; /**< 0 means 1. */
    int32_t padding[4];  /**< Top, left, bottom, right. */
    om_padding_mode padding_mode;
    om_pool_rounding rounding;
    int32_t count_padding; /**< Non-zero: an average's divisor counts padding, but no overhang. */
    int32_t reserved;      /**< Zero. */
} om_pool2d_options;

#define OM_POOL2D(...) (&(om_pool2d_options){.size = sizeof(om_pool2d_options), __VA_ARGS__})

/** The maximum of each window of x [N, C, H, W]; minus infinity where it covers no input.
 *  Of equal maxima, the first in row-major order has the derivative. */
OM_API om_value *om_max_pool2d(om_context *ctx, om_value *x, const om_pool2d_options *options);

/** The mean of each window of x [N, C, H, W]; zero where it covers no input. */
OM_API om_value *om_avg_pool2d(om_context *ctx, om_value *x, const om_pool2d_options *options);

#endif
