/* Arithmetic on each element, and casts. */
#include "formats/onnx/ops/formulas.h"

#include <stdlib.h>

om_value *om_lower_unary(om_call *call) {
    return call->node->op->unary(call->ctx, om_call_arg(call, 0));
}

om_value *om_lower_binary(om_call *call) {
    om_value *result = om_call_arg(call, 0);
    for (int i = 1; i < call->count; i++) {
        if (call->in[i].type != call->in[0].type) {
            return om_call_refuse(call, "its inputs are of %s and %s",
                                  om_onnx_type_of(call->in[0].type)->name,
                                  om_onnx_type_of(call->in[i].type)->name);
        }
        result = call->node->op->binary(call->ctx, result, om_call_arg(call, i));
    }
    return result;
}

om_value *om_lower_identity(om_call *call) {
    call->out[0] = call->in[0];
    return NULL;
}

static om_value *mean(om_call *call) {
    return om_times(call->ctx, om_lower_binary(call), 1.0 / call->count);
}

static om_value *sign_of(om_context *ctx, om_value *x) {
    om_value *zero = om_scalar_like(ctx, x, 0);
    om_value *positive = om_greater(ctx, x, zero);
    return om_sub(ctx, positive, om_greater(ctx, zero, x));
}

static om_value *ceiling(om_context *ctx, om_value *x) {
    return om_neg(ctx, om_floor(ctx, om_neg(ctx, x)));
}

static om_value *reciprocal(om_context *ctx, om_value *x) {
    return om_div(ctx, om_scalar_like(ctx, x, 1), x);
}

/* A GPU's division is not exact, so the remainder decides. */
static om_value *floored_quotient(om_context *ctx, om_value *a, om_value *b) {
    om_value *nearest = om_round(ctx, om_div(ctx, a, b));
    om_value *rest = om_sub(ctx, a, om_mul(ctx, nearest, b));
    rest = om_mul(ctx, rest, sign_of(ctx, b));
    return om_sub(ctx, nearest, om_greater(ctx, om_scalar_like(ctx, a, 0), rest));
}

static om_value *truncated_quotient(om_context *ctx, om_value *a, om_value *b) {
    om_value *size = om_abs(ctx, a);
    size = floored_quotient(ctx, size, om_abs(ctx, b));
    return om_mul(ctx, size, sign_of(ctx, om_mul(ctx, a, b)));
}

static om_value *divide(om_call *call) {
    om_value *a = om_call_arg(call, 0);
    return (om_onnx_is_float(call->in[0].type) ? om_div : truncated_quotient)(call->ctx, a,
                                                                              om_call_arg(call, 1));
}

static om_value *modulo(om_call *call) {
    om_context *ctx = call->ctx;
    om_value *a = om_call_arg(call, 0);
    om_value *b = om_call_arg(call, 1);
    bool truncates = om_call_int(call, "fmod", 0);
    om_value *times = (truncates ? truncated_quotient : floored_quotient)(ctx, a, b);
    om_value *size = om_abs(ctx, b);
    om_value *endless = om_greater_equal(ctx, size, om_scalar_like(ctx, b, INFINITY));
    om_value *whole = om_mul(ctx, times, om_where(ctx, endless, om_scalar_like(ctx, b, 0), b));
    om_value *rest = om_sub(ctx, a, whole);
    if (truncates) {
        return rest;
    }
    om_value *signs = om_mul(ctx, sign_of(ctx, rest), b);
    om_value *opposed = om_greater(ctx, om_scalar_like(ctx, a, 0), signs);
    return om_where(ctx, om_mul(ctx, endless, opposed), b, rest);
}

static om_value *whole_power(om_context *ctx, om_value *x, int exponent) {
    om_value *result = x;
    for (int i = abs(exponent); i > 1; i--) {
        result = om_mul(ctx, result, x);
    }
    return exponent < 0 ? reciprocal(ctx, result) : result;
}

/* A negative base needs a whole exponent, and an odd one keeps its sign. No factor may be NaN or
 * infinite even where it is not chosen, since a derivative multiplies it by zero. */
static om_value *any_power(om_context *ctx, om_value *x, om_value *y) {
    om_value *one = om_scalar_like(ctx, x, 1);
    om_value *base = om_where(ctx, x, om_abs(ctx, x), one);
    om_value *size = om_exp(ctx, om_mul(ctx, y, om_log(ctx, base)));
    om_value *fixed = om_stop_gradient(ctx, y);
    om_value *odd = om_sub(ctx, fixed, om_times(ctx, om_floor(ctx, om_times(ctx, fixed, 0.5)), 2));
    om_value *of_negative = om_mul(ctx, size, om_not(ctx, om_times(ctx, odd, 2)));
    om_value *whole = om_equal(ctx, om_floor(ctx, fixed), fixed);
    of_negative = om_where(ctx, whole, of_negative, om_scalar_like(ctx, x, NAN));
    om_value *negative = om_greater(ctx, om_scalar_like(ctx, x, 0), x);
    om_value *result = om_where(ctx, negative, of_negative, size);
    result = om_where(ctx, x, result, om_exp(ctx, om_times(ctx, fixed, -INFINITY)));
    return om_where(ctx, y, result, one);
}

static om_value *towards_zero(om_context *ctx, om_value *x) {
    om_value *size = om_floor(ctx, om_abs(ctx, x));
    return om_mul(ctx, size, sign_of(ctx, x));
}

static om_value *power(om_call *call) {
    om_context *ctx = call->ctx;
    const om_term *exponent = &call->in[1];
    bool is_number = exponent->known && om_shape_count(&exponent->shape) == 1 &&
                     exponent->shape.rank <= call->in[0].shape.rank;
    double y = is_number ? om_known_at(exponent->known, 0) : 0;
    om_value *x = om_call_arg(call, 0);
    om_value *result = y == 0.5 ? om_sqrt(ctx, x)
                       : y != 0 && fabs(y) <= 8 && y == floor(y)
                           ? whole_power(ctx, x, (int)y)
                           : any_power(ctx, x, om_call_arg(call, 1));
    if (om_onnx_is_float(call->in[0].type)) {
        return result;
    }
    /* A whole power may have come out just short. */
    om_value *nearest = om_round(ctx, result);
    om_value *gap = om_abs(ctx, om_sub(ctx, result, nearest));
    om_value *close = om_greater(ctx, om_times(ctx, om_abs(ctx, result), 1e-5), gap);
    return om_where(ctx, close, nearest, towards_zero(ctx, result));
}

static om_value *cast(om_call *call) {
    int32_t from = call->in[0].type;
    int32_t to = call->count > 1 ? call->in[1].type : (int32_t)om_call_int(call, "to", 0);
    const om_onnx_type *type = om_onnx_type_of(to);
    if (!type->bytes) {
        return om_call_refuse(call, "it names no type");
    }
    if (from == to || (type->dtype == om_onnx_type_of(from)->dtype &&
                       (type->dtype == OM_F32 || type->bytes > 2))) {
        call->out[0] = call->in[0];
        call->out[0].type = to;
        return NULL;
    }
    om_value *x = om_call_arg(call, 0);
    call->out[0].type = to;
    if (to == OM_ONNX(BOOL)) {
        om_value *one = om_scalar_like(call->ctx, x, 1);
        return om_where(call->ctx, x, one, om_scalar_like(call->ctx, x, 0));
    }
    return om_onnx_is_float(from) ? towards_zero(call->ctx, x) : x;
}

const om_onnx_op om_onnx_arithmetic_ops[] = {
    {"Abs", om_lower_unary, 1, 1, .unary = om_abs},
    {"Add", om_lower_binary, 2, 2, .flags = OM_WRAPS_AROUND | OM_MAY_ROUND, .binary = om_add},
    {"Cast", cast, 1, 1, "to saturate round_mode", OM_WRAPS_AROUND},
    {"CastLike", cast, 2, 2, "saturate round_mode", OM_WRAPS_AROUND},
    {"Ceil", om_lower_unary, 1, 1, .flags = OM_IS_FLAT, .unary = ceiling},
    {"Div", divide, 2, 2, .flags = OM_MAY_ROUND},
    {"Erf", om_lower_unary, 1, 1, .unary = om_erf},
    {"Exp", om_lower_unary, 1, 1, .unary = om_exp},
    {"Expm1", om_lower_unary, 1, 1, .unary = om_expm1},
    {"Floor", om_lower_unary, 1, 1, .flags = OM_IS_FLAT, .unary = om_floor},
    {"Identity", om_lower_identity, 1, 1},
    {"Log", om_lower_unary, 1, 1, .unary = om_log},
    {"Log1p", om_lower_unary, 1, 1, .unary = om_log1p},
    {"Max", om_lower_binary, 1, OM_MANY, .binary = om_maximum},
    {"Mean", mean, 1, OM_MANY, .binary = om_add},
    {"Min", om_lower_binary, 1, OM_MANY, .binary = om_minimum},
    {"Mod", modulo, 2, 2, "fmod", OM_MAY_ROUND},
    {"Mul", om_lower_binary, 2, 2, .flags = OM_WRAPS_AROUND | OM_MAY_ROUND, .binary = om_mul},
    {"Neg", om_lower_unary, 1, 1, .flags = OM_WRAPS_AROUND, .unary = om_neg},
    {"Pow", power, 2, 2, .flags = OM_MAY_ROUND},
    {"Reciprocal", om_lower_unary, 1, 1, .unary = reciprocal},
    {"Round", om_lower_unary, 1, 1, .flags = OM_IS_FLAT, .unary = om_round},
    {"Sign", om_lower_unary, 1, 1, .flags = OM_IS_FLAT, .unary = sign_of},
    {"Sqrt", om_lower_unary, 1, 1, .unary = om_sqrt},
    {"Sub", om_lower_binary, 2, 2, .flags = OM_WRAPS_AROUND | OM_MAY_ROUND, .binary = om_sub},
    {"Sum", om_lower_binary, 1, OM_MANY, .flags = OM_MAY_ROUND, .binary = om_add},
    {0},
};
