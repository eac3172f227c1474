/* Bytes have no derivative, so only dequantize's scale has one. */
#include "derivatives/cases.h"

static om_value *dequantize(draw *d) {
    om_shape shape = draw_shape(d, 1, 5);
    int axis = draw_between(d, 0, shape.rank - 1);
    om_shape parameters = draw_flag(d) ? OM_SHAPE(shape.dims[axis]) : (om_shape){0};
    om_dtype dtype = draw_flag(d) ? OM_I8 : OM_U8;
    om_value *bytes = om_cast(d->ctx, draw_indices(d, shape, 8), dtype);
    om_value *zero = draw_flag(d) ? om_cast(d->ctx, draw_indices(d, parameters, 8), dtype) : NULL;
    om_value *scale = draw_input(d, parameters, POSITIVE);
    return om_dequantize(d->ctx, bytes, scale, zero, axis);
}

/* Its steps are at the integers, which x keeps clear of. */
static om_value *times_rounded(draw *d) {
    om_value *x = draw_input(d, draw_shape(d, 0, 5), OFF_INTEGERS);
    om_dtype dtype = om_value_dtype(x);
    om_value *centred = om_sub(d->ctx, om_stop_gradient(d->ctx, x), om_scalar(d->ctx, dtype, 0.5));
    om_value *one = om_scalar(d->ctx, dtype, 1);
    om_value *bytes = om_quantize(d->ctx, centred, one, om_scalar(d->ctx, OM_I8, 3), 0);
    return om_mul(d->ctx, x, om_cast(d->ctx, bytes, dtype));
}

const test_case quantization_cases[] = {
    {"quantize", times_rounded, .domains = {OFF_INTEGERS}},
    {"dequantize", dequantize, .domains = {POSITIVE}},
    {0},
};
