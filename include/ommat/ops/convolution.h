/** Convolution, its gradients, and the dense layer. */
#ifndef OMMAT_OPS_CONVOLUTION_H
#define OMMAT_OPS_CONVOLUTION_H

#include <ommat/context.h>

/** How a convolution or a pooling pads its input. */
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

/** The gradient of om_conv2d's input, whose dimensions are input_dims [N, C, H, W], from that of
 *  its result, dy. Also known as transposed convolution. */
OM_API om_value *om_conv2d_input_grad(om_context *ctx, om_value *dy, om_value *w,
                                      const int64_t *input_dims, const om_conv2d_options *options);

/** The gradient of om_conv2d's filter, whose dimensions are filter_dims [K, C / groups, R, S]. */
OM_API om_value *om_conv2d_filter_grad(om_context *ctx, om_value *x, om_value *dy,
                                       const int64_t *filter_dims,
                                       const om_conv2d_options *options);

/** Multiplies x [N, C] by the transpose of w [K, C], and adds bias [K] unless NULL. */
OM_API om_value *om_dense(om_context *ctx, om_value *x, om_value *w, om_value *bias);

#endif
