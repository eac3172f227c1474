/* What OM_PRECISION_BF16 means, for every back end.
 *
 * A convolution, a dense layer and their gradients multiply two arrays. Each element of both is
 * rounded to bf16 first, so every product is exact in f32; sums, and all that follows them (a
 * folded scale, the bias, a residual, the activation), are as in f32. So are all other ops, and
 * every value in memory. A back end may leave out the rounding of a node, or round the sums of
 * elements that Winograd's algorithm multiplies in their place. */
#ifndef OM_OPS_BF16_H
#define OM_OPS_BF16_H

#include "ops/conv.h"

#include <string.h>

/* To nearest, ties to even. Denormals become zeros, as in AVX-512 BF16; a NaN stays one. */
static inline float om_round_to_bf16(float value) {
    enum { INFINITE = 0x7f800000, QUIET = 0x400000 };
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    if ((bits & INFINITE) == 0) {
        bits &= UINT32_C(0x80000000);
    } else if ((bits & INT32_MAX) > INFINITE) {
        bits |= QUIET;
    } else {
        bits += 0x7fff + (bits >> 16 & 1);
    }
    bits &= UINT32_C(0xffff0000);
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Whether the node's OM_CONV_INPUT and OM_CONV_FILTER, and its side pair, are rounded. A depthwise
 * layer waits for memory, not for its multiplies, and is not. */
static inline bool om_multiplies_in_bf16(const om_node *node) {
    bool makes_filter = node->op == &om_op_conv2d_filter_grad;
    if (!(om_takes_residual(node) || makes_filter) || node->out->dtype != OM_F32) {
        return false;
    }
    const om_value *filter = makes_filter ? node->out : node->in[OM_CONV_FILTER];
    return ((const om_conv_attrs *)node->attrs)->groups == 1 || filter->shape.dims[1] > 1;
}

#endif
