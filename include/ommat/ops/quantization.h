/** Between floats and 8-bit integers, as ONNX's QuantizeLinear and DequantizeLinear.
 *
 *  scale and zero_point have one shape: one element for the whole of x, or [C] for each index along
 *  axis, which is ignored otherwise. A negative axis counts from the last. A constant scale that is
 *  zero, subnormal or not finite is an error.
 *
 *  Differentiating through om_quantize is an error, unless om_stop_gradient comes between.
 *
 *  A compiled function runs the ops between om_dequantize and om_quantize on the integers
 *  themselves, where it can: docs/ops.md lists the patterns. */
#ifndef OMMAT_OPS_QUANTIZATION_H
#define OMMAT_OPS_QUANTIZATION_H

#include <ommat/context.h>

/** round(x / scale) + zero_point, with halves rounded to even, saturated to zero_point's type:
 *  OM_I8 or OM_U8. A NULL zero_point is an OM_U8 0. NaN becomes the type's least number. */
OM_API om_value *om_quantize(om_context *ctx, om_value *x, om_value *scale, om_value *zero_point,
                             int axis);

/** (x - zero_point) * scale, in scale's type. x and zero_point, which is 0 if NULL, are both OM_I8
 *  or both OM_U8. */
OM_API om_value *om_dequantize(om_context *ctx, om_value *x, om_value *scale, om_value *zero_point,
                               int axis);

#endif
