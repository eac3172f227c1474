/* ReLU6 and the activations made from it. They are ops of their own so that a convolution can take
 * them on. A ramp's derivative is zero at both of its ends. */
#include "graph/context.h"
#include "ops/elementwise.h"

#include <ommat/ops.h>

/* seed where 0 < x < 6. */
static om_value *on_ramp(om_context *ctx, om_value *seed, om_value *x) {
    om_value *headroom = om_sub(ctx, om_scalar_like(ctx, x, 6), x);
    return om_gate(ctx, om_gate(ctx, seed, x), headroom);
}

static double relu6(const double *x) {
    return x[0] < 0 ? 0 : x[0] > 6 ? 6 : x[0];
}

/* The next layer keeps the result anyway. */
static om_value *relu6_rule(om_context *ctx, const om_node *node, int input, om_value *seed) {
    (void)input;
    return on_ramp(ctx, seed, node->out);
}

const om_op om_op_relu6 = {
    OM_ELEMENTWISE("relu6", 1, OM_ELEMENT_RELU6, relu6),
    .jvp = relu6_rule,
    .reads = {OM_RESULT},
};

om_value *om_relu6(om_context *ctx, om_value *x) {
    return om_bind(ctx, &(om_node){.op = &om_op_relu6, .in = {x}});
}

static double hard_sigmoid(const double *x) {
    return relu6(&(double){x[0] + 3}) * (1.0 / 6);
}

static om_value *hard_sigmoid_rule(om_context *ctx, const om_node *node, int input,
                                   om_value *seed) {
    om_value *raised = om_plus(ctx, node->in[input], 3);
    return on_ramp(ctx, om_times(ctx, seed, 1.0 / 6), raised);
}

const om_op om_op_hard_sigmoid = {
    OM_ELEMENTWISE("hard_sigmoid", 1, OM_ELEMENT_HARD_SIGMOID, hard_sigmoid),
    .jvp = hard_sigmoid_rule,
    .reads = {OM_IN(0)},
};

om_value *om_hard_sigmoid(om_context *ctx, om_value *x) {
    return om_bind(ctx, &(om_node){.op = &om_op_hard_sigmoid, .in = {x}});
}

static double hard_swish(const double *x) {
    return x[0] * hard_sigmoid(x);
}

static om_value *hard_swish_rule(om_context *ctx, const om_node *node, int input, om_value *seed) {
    om_value *x = node->in[input];
    om_value *bend = hard_sigmoid_rule(ctx, node, input, x);
    return om_mul(ctx, seed, om_add(ctx, om_hard_sigmoid(ctx, x), bend));
}

const om_op om_op_hard_swish = {
    OM_ELEMENTWISE("hard_swish", 1, OM_ELEMENT_HARD_SWISH, hard_swish),
    .jvp = hard_swish_rule,
    .reads = {OM_IN(0)},
};

om_value *om_hard_swish(om_context *ctx, om_value *x) {
    return om_bind(ctx, &(om_node){.op = &om_op_hard_swish, .in = {x}});
}

const om_op *const om_activation_ops[OM_ACTIVATIONS] = {
    [OM_ACTIVATION_RELU] = &om_op_relu,
    [OM_ACTIVATION_RELU6] = &om_op_relu6,
    [OM_ACTIVATION_HARD_SIGMOID] = &om_op_hard_sigmoid,
    [OM_ACTIVATION_HARD_SWISH] = &om_op_hard_swish,
    [OM_ACTIVATION_SILU] = &(const om_op){.name = "silu"},
    [OM_ACTIVATION_GELU] = &(const om_op){.name = "gelu"},
};
