/* Between floats and bytes. */
#ifndef OM_OPS_QUANTIZATION_H
#define OM_OPS_QUANTIZATION_H

#include "graph/graph.h"

#include <math.h>

/* The zero point may be NULL. The attribute is an int64_t: the scale's axis, or OM_PER_TENSOR. */
enum { OM_QUANT_INPUT, OM_QUANT_SCALE, OM_QUANT_ZERO };
enum { OM_PER_TENSOR = -1 };

extern const om_op om_op_quantize, om_op_dequantize;

static inline bool om_is_conversion(const om_node *node) {
    return node->op == &om_op_quantize || node->op == &om_op_dequantize;
}

static inline int64_t om_quantization_axis(const om_node *node) {
    return *(const int64_t *)node->attrs;
}

/* Fails if scale has contents, and one of them is zero, subnormal or not finite. */
om_status om_check_scale(const om_value *scale);

/* The byte for a quotient x / scale. */
static inline int32_t om_saturate(double quotient, int32_t zero, om_dtype dtype) {
    int32_t low = om_lowest_byte(dtype);
    return (int32_t)fmin(fmax(rint(quotient) + zero, low), low + UINT8_MAX);
}

/* In memory, runs of this many elements share a scale, and the channels take turns. */
typedef struct om_channel_runs {
    int64_t length, channels;
} om_channel_runs;

om_channel_runs om_channel_runs_of(const om_node *node, om_layout layout);

/* Either op's result for the input's element at an index in memory. in has the inputs' contents. */
double om_converted(const om_node *node, const float *const *in, int64_t channel, int64_t index);

#endif
