/* Comparisons, and the ops that choose between elements. */
#include "graph/context.h"
#include "ops/elementwise.h"

#include <ommat/ops.h>

#include <math.h>

static double greater(const double *x) {
    return x[0] > x[1];
}

const om_op om_op_greater = {
    OM_ELEMENTWISE("greater", 2, OM_ELEMENT_GREATER, greater),
    .flat_inputs = OM_ALL_INPUTS,
};

om_value *om_greater(om_context *ctx, om_value *a, om_value *b) {
    return om_bind(ctx, &(om_node){.op = &om_op_greater, .in = {a, b}});
}

static double greater_equal(const double *x) {
    return x[0] >= x[1];
}

const om_op om_op_greater_equal = {
    OM_ELEMENTWISE("greater_equal", 2, OM_ELEMENT_GREATER_EQUAL, greater_equal),
    .flat_inputs = OM_ALL_INPUTS,
};

om_value *om_greater_equal(om_context *ctx, om_value *a, om_value *b) {
    return om_bind(ctx, &(om_node){.op = &om_op_greater_equal, .in = {a, b}});
}

static double where(const double *x) {
    return x[0] != 0 ? x[1] : x[2];
}

static om_value *where_rule(om_context *ctx, const om_node *node, int input, om_value *seed) {
    om_value *zero = om_scalar_like(ctx, seed, 0);
    return om_where(ctx, node->in[0], input == 1 ? seed : zero, input == 1 ? zero : seed);
}

const om_op om_op_where = {
    OM_ELEMENTWISE("where", 3, OM_ELEMENT_WHERE, where),
    .jvp = where_rule,
    .flat_inputs = OM_IN(0),
    .reads = {0, OM_IN(0), OM_IN(0)},
};

om_value *om_where(om_context *ctx, om_value *condition, om_value *a, om_value *b) {
    return om_bind(ctx, &(om_node){.op = &om_op_where, .in = {condition, a, b}});
}

static double gate(const double *x) {
    return x[1] > 0 ? x[0] : 0;
}

const om_op om_op_gate = {
    OM_ELEMENTWISE("gate", 2, OM_ELEMENT_GATE, gate),
    .jvp = om_linear_jvp,
    .flat_inputs = OM_IN(1),
    .reads = {OM_IN(1)},
};

om_value *om_gate(om_context *ctx, om_value *x, om_value *y) {
    return om_bind(ctx, &(om_node){.op = &om_op_gate, .in = {x, y}});
}

static double relu(const double *x) {
    return x[0] < 0 ? 0 : x[0];
}

/* The next layer keeps the result anyway. */
static om_value *relu_rule(om_context *ctx, const om_node *node, int input, om_value *seed) {
    (void)input;
    return om_gate(ctx, seed, node->out);
}

const om_op om_op_relu = {
    OM_ELEMENTWISE("relu", 1, OM_ELEMENT_RELU, relu),
    .jvp = relu_rule,
    .reads = {OM_RESULT},
};

om_value *om_relu(om_context *ctx, om_value *x) {
    return om_bind(ctx, &(om_node){.op = &om_op_relu, .in = {x}});
}

static double magnitude(const double *x) {
    return fabs(x[0]);
}

static om_value *abs_rule(om_context *ctx, const om_node *node, int input, om_value *seed) {
    om_value *x = node->in[input];
    om_value *rising = om_gate(ctx, seed, x);
    return om_sub(ctx, rising, om_gate(ctx, seed, om_neg(ctx, x)));
}

const om_op om_op_abs = {
    OM_ELEMENTWISE("abs", 1, OM_ELEMENT_ABS, magnitude),
    .jvp = abs_rule,
    .reads = {OM_IN(0)},
};

om_value *om_abs(om_context *ctx, om_value *x) {
    return om_bind(ctx, &(om_node){.op = &om_op_abs, .in = {x}});
}

static double maximum(const double *x) {
    return x[0] >= x[1] || isnan(x[0]) ? x[0] : x[1];
}

static double minimum(const double *x) {
    return x[0] <= x[1] || isnan(x[0]) ? x[0] : x[1];
}

static om_value *extreme_rule(om_context *ctx, const om_node *node, int input, om_value *seed) {
    int larger = node->op == &om_op_maximum ? 1 - input : input; /* Where the input loses. */
    om_value *a = node->in[larger];
    om_value *b = node->in[1 - larger];
    om_value *half = om_times(ctx, seed, 0.5);
    om_value *share = om_where(ctx, om_greater_equal(ctx, a, b), half, seed);
    om_value *loses = om_greater(ctx, a, b);
    return om_where(ctx, loses, om_scalar_like(ctx, seed, 0), share);
}

const om_op om_op_maximum = {
    OM_ELEMENTWISE("maximum", 2, OM_ELEMENT_MAXIMUM, maximum),
    .jvp = extreme_rule,
    .reads = {OM_ALL_INPUTS, OM_ALL_INPUTS},
};

om_value *om_maximum(om_context *ctx, om_value *a, om_value *b) {
    return om_bind(ctx, &(om_node){.op = &om_op_maximum, .in = {a, b}});
}

const om_op om_op_minimum = {
    OM_ELEMENTWISE("minimum", 2, OM_ELEMENT_MINIMUM, minimum),
    .jvp = extreme_rule,
    .reads = {OM_ALL_INPUTS, OM_ALL_INPUTS},
};

om_value *om_minimum(om_context *ctx, om_value *a, om_value *b) {
    return om_bind(ctx, &(om_node){.op = &om_op_minimum, .in = {a, b}});
}
