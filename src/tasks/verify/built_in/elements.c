/* Ops on each element, with their gradients. Sizes are odd, so that every loop has a tail. */
#include "tasks/verify/built_in/cases.h"

enum { ANY_SIGN, POSITIVE };

static om_value *draw_operand(om_sketch *sketch, om_shape shape, int range) {
    return om_draw_variable(sketch, shape, OM_F32, range == POSITIVE ? 0.25F : -8, 8);
}

static void unary(om_sketch *sketch) {
    om_value *x = draw_operand(sketch, OM_SHAPE(3, 347), sketch->spec->variant);
    om_watch(sketch, 1, &x);
    om_show_with_gradients(sketch, sketch->spec->unary(sketch->ctx, x));
}

static void binary(om_sketch *sketch) {
    om_value *operands[2];
    operands[0] = draw_operand(sketch, OM_SHAPE(2, 19, 3, 5), ANY_SIGN);
    operands[1] = draw_operand(sketch, OM_SHAPE(19, 1, 5), sketch->spec->variant);
    om_watch(sketch, 2, operands);
    om_show_with_gradients(sketch, sketch->spec->binary(sketch->ctx, operands[0], operands[1]));
}

/* Of a few whole numbers, so that some are equal. */
static void comparisons(om_sketch *sketch) {
    om_context *ctx = sketch->ctx;
    om_value *a = om_cast(ctx, om_draw_variable(sketch, OM_SHAPE(5, 67), OM_I8, -3, 3), OM_F32);
    om_value *b = om_cast(ctx, om_draw_variable(sketch, OM_SHAPE(67), OM_I8, -3, 3), OM_F32);
    om_show(sketch, om_greater(ctx, a, b));
    om_show(sketch, om_greater_equal(ctx, a, b));
}

static om_value *where(om_context *ctx, om_value *a, om_value *b) {
    return om_where(ctx, om_relu(ctx, a), a, b);
}

static om_value *broadcast(om_context *ctx, om_value *x) {
    const int64_t *dims = x ? om_value_dims(x) : (const int64_t[]){0, 0};
    return om_broadcast(ctx, x, 3, (int64_t[]){4, dims[0], dims[1]});
}

static void casts(om_sketch *sketch) {
    om_value *x = om_draw_variable(sketch, OM_SHAPE(3, 347), OM_F32, -300, 300);
    om_show(sketch, om_cast(sketch->ctx, x, OM_I8));
    om_show(sketch, om_cast(sketch->ctx, x, OM_U8));
    om_show(sketch, om_cast(sketch->ctx, x, OM_I64));
    om_value *whole = om_draw_variable(sketch, OM_SHAPE(77), OM_I64, -1e6F, 1e6F);
    om_show(sketch, om_cast(sketch->ctx, whole, OM_F32));
}

static void dropout(om_sketch *sketch) {
    om_tensor *generator = NULL;
    om_status status = om_tensor_create(1, (int64_t[]){2}, OM_TENSOR(.dtype = OM_I64), &generator);
    if (status != OM_OK) {
        om_context_raise(sketch->ctx, status, om_last_error());
        return;
    }
    *(int64_t *)om_tensor_data(generator) = (int64_t)(sketch->key >> 1);
    om_value *x = draw_operand(sketch, OM_SHAPE(2, 19, 3, 5), ANY_SIGN);
    om_watch(sketch, 1, &x);
    om_show_with_gradients(sketch, om_dropout(sketch->ctx, x, 0.3, generator));
    om_tensor_release(generator);
}

const om_built_in om_arithmetic_cases[] = {
    {"add", binary, .binary = om_add},
    {"sub", binary, .binary = om_sub},
    {"mul", binary, .binary = om_mul},
    {"div", binary, .binary = om_div, .variant = POSITIVE},
    {"maximum", binary, .binary = om_maximum},
    {"minimum", binary, .binary = om_minimum},
    {"where", binary, .binary = where},
    {"comparisons", .build = comparisons},
    {"neg", unary, .unary = om_neg},
    {"abs", unary, .unary = om_abs},
    {"exp", unary, .unary = om_exp},
    {"log", unary, .unary = om_log, .variant = POSITIVE},
    {"sqrt", unary, .unary = om_sqrt, .variant = POSITIVE},
    {"rsqrt", unary, .unary = om_rsqrt, .variant = POSITIVE},
    {"erf", unary, .unary = om_erf},
    {"floor", unary, .unary = om_floor},
    {"round", unary, .unary = om_round},
    {"broadcast", unary, .unary = broadcast},
    {"cast", .build = casts},
    {"dropout", .build = dropout},
    {0},
};

static om_value *leaky_relu(om_context *ctx, om_value *x) {
    return om_leaky_relu(ctx, x, 0.2);
}

static om_value *clamp(om_context *ctx, om_value *x) {
    return om_clamp(ctx, x, -1.5, 2.5);
}

static om_value *elu(om_context *ctx, om_value *x) {
    return om_elu(ctx, x, 1.3);
}

static om_value *softmax(om_context *ctx, om_value *x) {
    return om_softmax(ctx, x, 0);
}

static om_value *log_softmax(om_context *ctx, om_value *x) {
    return om_log_softmax(ctx, x, -1);
}

const om_built_in om_activation_cases[] = {
    {"relu", unary, .unary = om_relu},
    {"relu6", unary, .unary = om_relu6},
    {"leaky_relu", unary, .unary = leaky_relu},
    {"clamp", unary, .unary = clamp},
    {"sigmoid", unary, .unary = om_sigmoid},
    {"tanh", unary, .unary = om_tanh},
    {"silu", unary, .unary = om_silu},
    {"gelu", unary, .unary = om_gelu},
    {"gelu_tanh", unary, .unary = om_gelu_tanh},
    {"hard_sigmoid", unary, .unary = om_hard_sigmoid},
    {"hard_swish", unary, .unary = om_hard_swish},
    {"elu", unary, .unary = elu},
    {"softplus", unary, .unary = om_softplus},
    {"softmax", unary, .unary = softmax},
    {"log_softmax", unary, .unary = log_softmax},
    {0},
};
