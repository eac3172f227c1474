/* Arithmetic, activations, dropout and a custom op. */
#include "derivatives/cases.h"

static om_value *operand(draw *d) {
    return draw_input(d, draw_shape(d, 0, 5), d->of->domains[0]);
}

static om_value *unary(draw *d) {
    return d->of->unary(d->ctx, operand(d));
}

static om_value *binary(draw *d) {
    om_shape full = draw_shape(d, 0, 5);
    om_value *a = draw_input(d, draw_part(d, full), d->of->domains[0]);
    om_value *b = draw_input(d, draw_part(d, full), d->of->domains[1]);
    return d->of->binary(d->ctx, a, b);
}

static om_value *with_itself(draw *d) {
    om_value *x = operand(d);
    return d->of->binary(d->ctx, x, x);
}

static om_value *where(draw *d) {
    om_shape full = draw_shape(d, 0, 5);
    om_value *signs = draw_input(d, draw_part(d, full), OFF_ZERO);
    om_value *a = draw_input(d, draw_part(d, full), ANY);
    om_value *b = draw_input(d, draw_part(d, full), ANY);
    return om_where(d->ctx, om_relu(d->ctx, signs), a, b);
}

static om_value *broadcast(draw *d) {
    om_shape full = draw_shape(d, 0, 6);
    return om_broadcast(d->ctx, draw_input(d, draw_part(d, full), ANY), full.rank, full.dims);
}

static om_value *cast_and_back(om_context *ctx, om_value *x) {
    return om_cast(ctx, om_cast(ctx, x, OM_F32), om_value_dtype(x));
}

static om_value *times_whole_part(om_context *ctx, om_value *x) {
    return om_mul(ctx, x, om_cast(ctx, om_cast(ctx, x, OM_I64), om_value_dtype(x)));
}

static om_value *times_floor(om_context *ctx, om_value *x) {
    return om_mul(ctx, x, om_floor(ctx, x));
}

/* The shift takes the domain's gaps to the halves. */
static om_value *times_nearest(om_context *ctx, om_value *x) {
    return om_mul(ctx, x, om_round(ctx, om_add(ctx, x, om_scalar(ctx, om_value_dtype(x), 0.5))));
}

static om_value *times_stopped(om_context *ctx, om_value *a, om_value *b) {
    return om_mul(ctx, om_tanh(ctx, a), om_stop_gradient(ctx, om_add(ctx, a, b)));
}

static om_value *leaky_relu(draw *d) {
    om_value *x = operand(d);
    return om_leaky_relu(d->ctx, x, draw_between(d, -4, 12) / 8.0);
}

static om_value *elu(draw *d) {
    om_value *x = operand(d);
    return om_elu(d->ctx, x, draw_between(d, -4, 12) / 8.0);
}

static om_value *clamp(draw *d) {
    om_value *x = operand(d);
    double low = draw_between(d, 0, 3) ? (double)draw_between(d, -4, 0) : -INFINITY;
    double high = draw_between(d, 0, 3) ? (double)draw_between(d, 0, 4) : INFINITY;
    return om_clamp(d->ctx, x, low, high);
}

/* Reaches both sides of softplus's threshold, and the tails of the others. */
static om_value *far_out(draw *d) {
    om_value *x = operand(d);
    return d->of->unary(d->ctx, om_mul(d->ctx, x, om_scalar(d->ctx, om_value_dtype(x), 4)));
}

static om_value *dropout(draw *d) {
    om_value *x = operand(d);
    return draw_dropout(d, x, draw_between(d, 0, 8) / 8.0);
}

static om_status run_growth(om_tensor *const *inputs, om_tensor *output, void *user) {
    (void)user;
    for (int64_t i = om_shape_count(&output->shape) - 1; i >= 0; i--) {
        double a = om_number_at(inputs[0]->data, output->dtype, i);
        double b = om_number_at(inputs[1]->data, output->dtype, 0);
        om_set_number(output->data, output->dtype, i, exp(a * b));
    }
    return OM_OK;
}

static om_value *growth_jvp(om_context *ctx, om_value *const *inputs, om_value *output, int input,
                            om_value *seed, void *user) {
    (void)user;
    return om_mul(ctx, om_mul(ctx, output, inputs[1 - input]), seed);
}

static om_value *growth_vjp(om_context *ctx, om_value *const *inputs, om_value *output, int input,
                            om_value *seed, void *user) {
    om_value *terms = growth_jvp(ctx, inputs, output, input, seed, user);
    return input == 1 ? om_sum(ctx, terms, NULL) : terms;
}

/* exp(a * b), for b of rank 0. */
static om_value *custom(draw *d, om_custom_rule_fn *jvp, om_custom_rule_fn *vjp) {
    om_value *inputs[2];
    inputs[0] = operand(d);
    inputs[1] = draw_input(d, (om_shape){0}, ANY);
    return om_custom(d->ctx,
                     OM_CUSTOM_OP(.name = "growth", .run = run_growth, .jvp = jvp, .vjp = vjp), 2,
                     inputs, om_value_rank(inputs[0]), om_value_dims(inputs[0]));
}

static om_value *custom_with_jvp(draw *d) {
    return custom(d, growth_jvp, NULL);
}

static om_value *custom_with_vjp(draw *d) {
    return custom(d, NULL, growth_vjp);
}

static om_value *custom_with_both(draw *d) {
    return custom(d, growth_jvp, growth_vjp);
}

const test_case elementwise_cases[] = {
    {"add", binary, .binary = om_add},
    {"sub", binary, .binary = om_sub},
    {"mul", binary, .binary = om_mul},
    {"mul, by itself", with_itself, .binary = om_mul},
    {"div", binary, .binary = om_div, .domains = {ANY, OFF_ZERO}},
    {"maximum", binary, .binary = om_maximum, .domains = {DISTINCT, DISTINCT}},
    {"maximum, with itself", with_itself, .binary = om_maximum},
    {"minimum", binary, .binary = om_minimum, .domains = {DISTINCT, DISTINCT}},
    {"minimum, with itself", with_itself, .binary = om_minimum},
    {"greater", binary, .binary = om_greater, .domains = {DISTINCT, DISTINCT}},
    {"greater_equal", binary, .binary = om_greater_equal, .domains = {DISTINCT, DISTINCT}},
    {"where", where, .domains = {ANY}},
    {"neg", unary, .unary = om_neg},
    {"abs", unary, .unary = om_abs, .domains = {OFF_ZERO}},
    {"exp", unary, .unary = om_exp},
    {"log", unary, .unary = om_log, .domains = {POSITIVE}},
    {"sqrt", unary, .unary = om_sqrt, .domains = {POSITIVE}},
    {"rsqrt", unary, .unary = om_rsqrt, .domains = {POSITIVE}},
    {"erf", unary, .unary = om_erf},
    {"floor", unary, .unary = times_floor, .domains = {OFF_INTEGERS}},
    {"round", unary, .unary = times_nearest, .domains = {OFF_INTEGERS}},
    {"broadcast", broadcast, .domains = {ANY}},
    {"cast, to f32", unary, .unary = cast_and_back, .linear_in_f32 = true},
    {"cast, to i64", unary, .unary = times_whole_part, .domains = {OFF_INTEGERS}},
    {"stop_gradient", binary, .binary = times_stopped, .rough = true},
    {"relu", unary, .unary = om_relu, .domains = {OFF_ZERO}},
    {"relu6", unary, .unary = om_relu6, .domains = {OFF_INTEGERS}},
    {"leaky_relu", leaky_relu, .domains = {OFF_ZERO}},
    {"clamp", clamp, .domains = {OFF_INTEGERS}},
    {"sigmoid", unary, .unary = om_sigmoid, .domains = {OFF_INTEGERS}},
    {"tanh", unary, .unary = om_tanh},
    {"silu", unary, .unary = om_silu, .domains = {OFF_INTEGERS}},
    {"gelu", far_out, .unary = om_gelu},
    {"gelu_tanh", far_out, .unary = om_gelu_tanh},
    {"hard_sigmoid", unary, .unary = om_hard_sigmoid, .domains = {OFF_INTEGERS}},
    {"hard_swish", unary, .unary = om_hard_swish, .domains = {OFF_INTEGERS}},
    {"elu", elu, .domains = {OFF_ZERO}},
    {"softplus", far_out, .unary = om_softplus, .domains = {OFF_INTEGERS}},
    {"dropout", dropout, .domains = {ANY}},
    {"custom, with a JVP", custom_with_jvp, .domains = {ANY}},
    {"custom, with a VJP", custom_with_vjp, .domains = {ANY}},
    {"custom, with both", custom_with_both, .domains = {ANY}},
    {0},
};
