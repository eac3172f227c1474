/** The ops. Each returns a value that ctx owns. On failure, or if ctx has already failed, it
 *  returns NULL and om_context_error() says why. options may be NULL. */
#ifndef OMMAT_OPS_H
#define OMMAT_OPS_H

#include <ommat/context.h>

typedef enum om_padding_mode {
    OM_PAD_EXPLICIT = 0, /**< As the padding field says. */
    OM_PAD_VALID = 1,    /**< None. */
    OM_PAD_SAME = 2,     /**< For ceil(size / stride) outputs; an odd unit goes at the end. */
} om_padding_mode;

typedef struct om_conv2d_options {
    size_t size;         /**< Set by OM_CONV2D. */
    int32_t stride[2];   /**< Rows, columns. 0 means 1. */
    int32_t dilation[2]; /**< Rows, columns. 0 means 1. */
    int32_t padding[4];  /**< Top, left, bottom, right. */
    om_padding_mode padding_mode;
    int32_t groups; /**< 0 means 1. */
} om_conv2d_options;

#define OM_CONV2D(...) (&(om_conv2d_options){.size = sizeof(om_conv2d_options), __VA_ARGS__})

/** Cross-correlates x [N, C, H, W] with w [K, C / groups, R, S], and adds bias [K] unless NULL. */
OM_API om_value *om_conv2d(om_context *ctx, om_value *x, om_value *w, om_value *bias,
                           const om_conv2d_options *options);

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

/** The maximum of each window of x [N, C, H, W]; minus infinity where it covers no input. */
OM_API om_value *om_max_pool2d(om_context *ctx, om_value *x, const om_pool2d_options *options);

/** The mean of each window of x [N, C, H, W]; zero where it covers no input. */
OM_API om_value *om_avg_pool2d(om_context *ctx, om_value *x, const om_pool2d_options *options);

/** Multiplies x [N, C] by the transpose of w [K, C], and adds bias [K] unless NULL. */
OM_API om_value *om_dense(om_context *ctx, om_value *x, om_value *w, om_value *bias);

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

/** a + b, of equal shapes. */
OM_API om_value *om_add(om_context *ctx, om_value *a, om_value *b);

/** max(x, 0). NaN stays NaN. */
OM_API om_value *om_relu(om_context *ctx, om_value *x);

/** exp(x) over its sum along axis, which counts from the end if negative. */
OM_API om_value *om_softmax(om_context *ctx, om_value *x, int axis);

/** The elements of x, in row-major order, under new dimensions. One of them may be -1. */
OM_API om_value *om_reshape(om_context *ctx, om_value *x, int rank, const int64_t *dims);

#endif
