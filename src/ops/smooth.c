/* Roots, exponentials, logarithms and the S-shaped functions. */
#include "graph/context.h"
#include "ops/elementwise.h"

#include <ommat/ops.h>

#include <math.h>

static om_value *one_minus(om_context *ctx, om_value *x) {
    return om_sub(ctx, om_scalar_like(ctx, x, 1), x);
}

static double sqrt_of(const double *x) {
    return sqrt(x[0]);
}

static om_value *sqrt_rule(om_context *ctx, const om_node *node, int input, om_value *seed) {
    (void)input;
    return om_div(ctx, seed, om_times(ctx, node->out, 2));
}

const om_op om_op_sqrt = {
    OM_ELEMENTWISE("sqrt", 1, OM_ELEMENT_SQRT, sqrt_of),
    .jvp = sqrt_rule,
    .reads = {OM_RESULT},
};

om_value *om_sqrt(om_context *ctx, om_value *x) {
    return om_bind(ctx, &(om_node){.op = &om_op_sqrt, .in = {x}});
}

static double rsqrt_of(const double *x) {
    return 1 / sqrt(x[0]);
}

static om_value *rsqrt_rule(om_context *ctx, const om_node *node, int input, om_value *seed) {
    (void)input;
    om_value *y = node->out;
    om_value *square = om_mul(ctx, y, y);
    return om_mul(ctx, seed, om_mul(ctx, om_times(ctx, y, -0.5), square));
}

const om_op om_op_rsqrt = {
    OM_ELEMENTWISE("rsqrt", 1, OM_ELEMENT_RSQRT, rsqrt_of),
    .jvp = rsqrt_rule,
    .reads = {OM_RESULT},
};

om_value *om_rsqrt(om_context *ctx, om_value *x) {
    return om_bind(ctx, &(om_node){.op = &om_op_rsqrt, .in = {x}});
}

static double exp_of(const double *x) {
    return exp(x[0]);
}

static om_value *exp_rule(om_context *ctx, const om_node *node, int input, om_value *seed) {
    (void)input;
    return om_mul(ctx, seed, node->out);
}

const om_op om_op_exp = {
    OM_ELEMENTWISE("exp", 1, OM_ELEMENT_EXP, exp_of),
    .jvp = exp_rule,
    .reads = {OM_RESULT},
};

om_value *om_exp(om_context *ctx, om_value *x) {
    return om_bind(ctx, &(om_node){.op = &om_op_exp, .in = {x}});
}

static double expm1_of(const double *x) {
    return expm1(x[0]);
}

static om_value *expm1_rule(om_context *ctx, const om_node *node, int input, om_value *seed) {
    return om_mul(ctx, seed, om_exp(ctx, node->in[input]));
}

const om_op om_op_expm1 = {
    OM_ELEMENTWISE("expm1", 1, OM_ELEMENT_EXPM1, expm1_of),
    .jvp = expm1_rule,
    .reads = {OM_IN(0)},
};

om_value *om_expm1(om_context *ctx, om_value *x) {
    return om_bind(ctx, &(om_node){.op = &om_op_expm1, .in = {x}});
}

static double log_of(const double *x) {
    return log(x[0]);
}

static om_value *log_rule(om_context *ctx, const om_node *node, int input, om_value *seed) {
    return om_div(ctx, seed, node->in[input]);
}

const om_op om_op_log = {
    OM_ELEMENTWISE("log", 1, OM_ELEMENT_LOG, log_of),
    .jvp = log_rule,
    .reads = {OM_IN(0)},
};

om_value *om_log(om_context *ctx, om_value *x) {
    return om_bind(ctx, &(om_node){.op = &om_op_log, .in = {x}});
}

static double log1p_of(const double *x) {
    return log1p(x[0]);
}

static om_value *log1p_rule(om_context *ctx, const om_node *node, int input, om_value *seed) {
    return om_div(ctx, seed, om_plus(ctx, node->in[input], 1));
}

const om_op om_op_log1p = {
    OM_ELEMENTWISE("log1p", 1, OM_ELEMENT_LOG1P, log1p_of),
    .jvp = log1p_rule,
    .reads = {OM_IN(0)},
};

om_value *om_log1p(om_context *ctx, om_value *x) {
    return om_bind(ctx, &(om_node){.op = &om_op_log1p, .in = {x}});
}

static double tanh_of(const double *x) {
    return tanh(x[0]);
}

static om_value *tanh_rule(om_context *ctx, const om_node *node, int input, om_value *seed) {
    (void)input;
    return om_mul(ctx, seed, one_minus(ctx, om_mul(ctx, node->out, node->out)));
}

const om_op om_op_tanh = {
    OM_ELEMENTWISE("tanh", 1, OM_ELEMENT_TANH, tanh_of),
    .jvp = tanh_rule,
    .reads = {OM_RESULT},
};

om_value *om_tanh(om_context *ctx, om_value *x) {
    return om_bind(ctx, &(om_node){.op = &om_op_tanh, .in = {x}});
}

static double sigmoid_of(const double *x) {
    return 1 / (1 + exp(-x[0]));
}

static om_value *sigmoid_rule(om_context *ctx, const om_node *node, int input, om_value *seed) {
    (void)input;
    return om_mul(ctx, seed, om_mul(ctx, node->out, one_minus(ctx, node->out)));
}

const om_op om_op_sigmoid = {
    OM_ELEMENTWISE("sigmoid", 1, OM_ELEMENT_SIGMOID, sigmoid_of),
    .jvp = sigmoid_rule,
    .reads = {OM_RESULT},
};

om_value *om_sigmoid(om_context *ctx, om_value *x) {
    return om_bind(ctx, &(om_node){.op = &om_op_sigmoid, .in = {x}});
}

static double erf_of(const double *x) {
    return erf(x[0]);
}

static om_value *erf_rule(om_context *ctx, const om_node *node, int input, om_value *seed) {
    om_value *x = node->in[input];
    om_value *bell = om_exp(ctx, om_mul(ctx, om_neg(ctx, x), x));
    return om_mul(ctx, seed, om_times(ctx, bell, M_2_SQRTPI));
}

const om_op om_op_erf = {
    OM_ELEMENTWISE("erf", 1, OM_ELEMENT_ERF, erf_of),
    .jvp = erf_rule,
    .reads = {OM_IN(0)},
};

om_value *om_erf(om_context *ctx, om_value *x) {
    return om_bind(ctx, &(om_node){.op = &om_op_erf, .in = {x}});
}
