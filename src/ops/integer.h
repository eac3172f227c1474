/* Ops on quantized values, which the quantization pass alone makes. Every back end follows the
 * steps given here, so that all give the same integers.
 *
 * Activations are u8. Each step on floats is one f32 operation, rounded to nearest even and never
 * contracted with the next. Every factor and offset is finite, and zero or normal. */
#ifndef OM_OPS_INTEGER_H
#define OM_OPS_INTEGER_H

#include "ops/conv.h"
#include "ops/pool.h"

#include <math.h>

/* The last step of each op. A NaN becomes low. */
static inline uint8_t om_round_to_byte(float value, int32_t low, int32_t high) {
    return (uint8_t)rintf(fminf(fmaxf(value, (float)low), (float)high));
}

/* A convolution, or at rank 2 a dense layer. For each output, of channel k:
 *
 *   sum = the sum of (input - input_zero) * filter over the taps inside the image, exactly
 *   t = (float)sum * scale[k] + offset[k]
 *   t = t + (float)residual * residual_scale                      if there is a residual
 *   t = t * min(max(t + 3, 0), 6) * swish_scale + swish_offset    if swish_scale is not 0
 *
 * An f32 result is t, and a u8 one is om_round_to_byte(t, low, high). The offsets hold the bias and
 * the zero points of the residual and the result; low and high hold a ReLU or a ReLU6.
 *
 * The filter is i8 and row-major, the scale and the offset are f32, and all three are constants.
 * 255 times the sum of a channel's absolute weights is below 2^31. */
enum { OM_QCONV_INPUT, OM_QCONV_FILTER, OM_QCONV_SCALE, OM_QCONV_OFFSET, OM_QCONV_RESIDUAL };

typedef struct om_qconv_finish {
    float residual_scale, swish_scale, swish_offset;
    int32_t low, high; /* From 0 to 255. */
} om_qconv_finish;

typedef struct om_qconv_attrs {
    om_conv_attrs conv;
    om_qconv_finish finish;
    int32_t input_zero;
} om_qconv_attrs;

extern const om_op om_op_qconv;

/* The t above. Without a residual, give 0. */
static inline float om_qconv_value(const om_qconv_finish *finish, int32_t sum, float scale,
                                   float offset, uint8_t residual) {
    float t = (float)sum * scale + offset + (float)residual * finish->residual_scale;
    return finish->swish_scale == 0
               ? t
               : t * fminf(fmaxf(t + 3, 0), 6) * finish->swish_scale + finish->swish_offset;
}

/* Of two values: the second has the first's shape, or is [N, C, 1, 1] beside [N, C, H, W].
 *
 *   qadd: t = (float)a * scales[0] + offset + (float)b * scales[1], from left to right
 *   qmul: t = (float)((a - zeros[0]) * (b - zeros[1])) * scales[0] + offset
 *
 * The result is om_round_to_byte(t, low, high). Fields that an op does not use are 0. */
typedef struct om_qpair_attrs {
    float scales[2], offset;
    int32_t zeros[2], low, high;
} om_qpair_attrs;

extern const om_op om_op_qadd, om_op_qmul;

/* The byte at the input's byte. Either may be i8, which is read and written as its bits. */
typedef struct om_qtable_attrs {
    uint8_t bytes[UINT8_MAX + 1];
} om_qtable_attrs;

extern const om_op om_op_qtable;

/* The largest byte of each window, or 0 if it covers none. Its attributes are om_pool_attrs. */
extern const om_op om_op_qmax_pool;

/* For the output at row y and column x:
 *
 *   sum = the sum of (input - input_zero) over the taps inside the image, exactly
 *   t = (float)sum * factors[y, x] + offset
 *
 * An f32 result is t, and a u8 one is om_round_to_byte(t, low, high). The factors are an f32
 * constant that holds each window's divisor, since not every device divides exactly. 255 times the
 * number of taps is below 2^31. */
enum { OM_QPOOL_INPUT, OM_QPOOL_FACTORS };

typedef struct om_qavg_pool_attrs {
    om_window window;
    float offset;
    int32_t input_zero, low, high;
} om_qavg_pool_attrs;

extern const om_op om_op_qavg_pool;

#endif
