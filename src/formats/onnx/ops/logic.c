/* Comparisons and booleans, which are the numbers 0 and 1. */
#include "formats/onnx/ops/formulas.h"

static om_value *less(om_context *ctx, om_value *a, om_value *b) {
    return om_greater(ctx, b, a);
}

static om_value *less_or_equal(om_context *ctx, om_value *a, om_value *b) {
    return om_greater_equal(ctx, b, a);
}

om_value *om_equal(om_context *ctx, om_value *a, om_value *b) {
    om_value *at_least = om_greater_equal(ctx, a, b);
    return om_mul(ctx, at_least, less_or_equal(ctx, a, b));
}

static om_value *either_alone(om_context *ctx, om_value *a, om_value *b) {
    return om_abs(ctx, om_sub(ctx, a, b));
}

static om_value *is_nan(om_context *ctx, om_value *x) {
    return om_not(ctx, om_greater_equal(ctx, x, om_scalar_like(ctx, x, -INFINITY)));
}

static om_value *is_infinite(om_call *call) {
    om_context *ctx = call->ctx;
    om_value *x = om_call_arg(call, 0);
    om_value *above = om_greater_equal(ctx, x, om_scalar_like(ctx, x, INFINITY));
    om_value *below = less_or_equal(ctx, x, om_scalar_like(ctx, x, -INFINITY));
    above = om_times(ctx, above, om_call_int(call, "detect_positive", 1) != 0);
    return om_add(ctx, above, om_times(ctx, below, om_call_int(call, "detect_negative", 1) != 0));
}

static om_value *where(om_call *call) {
    om_value *condition = om_call_arg(call, 0);
    om_value *a = om_call_arg(call, 1);
    call->out[0].type = call->in[1].type;
    return om_where(call->ctx, condition, a, om_call_arg(call, 2));
}

#define PREDICATE(name, function)                                                                  \
    { name, om_lower_binary, 2, 2, .flags = OM_GIVES_BOOL, .binary = (function) }

const om_onnx_op om_onnx_logic_ops[] = {
    PREDICATE("And", om_mul),
    PREDICATE("Equal", om_equal),
    PREDICATE("Greater", om_greater),
    PREDICATE("GreaterOrEqual", om_greater_equal),
    {"IsInf", is_infinite, 1, 1, "detect_negative detect_positive", OM_GIVES_BOOL},
    {"IsNaN", om_lower_unary, 1, 1, .flags = OM_GIVES_BOOL, .unary = is_nan},
    PREDICATE("Less", less),
    PREDICATE("LessOrEqual", less_or_equal),
    {"Not", om_lower_unary, 1, 1, .flags = OM_GIVES_BOOL, .unary = om_not},
    PREDICATE("Or", om_maximum),
    {"Where", where, 3, 3},
    PREDICATE("Xor", either_alone),
    {0},
};
