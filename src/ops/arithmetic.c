/* Sums, products and quotients of elements. Their VJPs sum before they multiply or negate, where
 * they can: every op on a full-size value costs time. */
#include "graph/context.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"

#include <ommat/ops.h>

/* The sum of seed * factor, down to shape. */
static om_value *sum_product_to(om_context *ctx, om_value *seed, om_value *factor,
                                const om_shape *shape) {
    om_shape varying = *shape;
    om_broadcast_with(&varying, &factor->shape);
    return om_sum_to(ctx, om_mul(ctx, om_sum_to(ctx, seed, &varying), factor), shape);
}

static double add(const double *x) {
    return x[0] + x[1];
}

const om_op om_op_add = {
    OM_ELEMENTWISE("add", 2, OM_ELEMENT_ADD, add),
    .jvp = om_pass_seed,
};

om_value *om_add(om_context *ctx, om_value *a, om_value *b) {
    return om_bind(ctx, &(om_node){.op = &om_op_add, .in = {a, b}});
}

om_value *om_plus(om_context *ctx, om_value *x, double number) {
    return om_add(ctx, x, om_scalar_like(ctx, x, number));
}

static double sub(const double *x) {
    return x[0] - x[1];
}

static om_value *sub_jvp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    (void)node;
    return input == 0 ? seed : om_neg(ctx, seed);
}

static om_value *sub_vjp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    return sub_jvp(ctx, node, input, om_sum_to(ctx, seed, &node->in[input]->shape));
}

const om_op om_op_sub = {
    OM_ELEMENTWISE("sub", 2, OM_ELEMENT_SUB, sub),
    .jvp = sub_jvp,
    .vjp = sub_vjp,
};

om_value *om_sub(om_context *ctx, om_value *a, om_value *b) {
    return om_bind(ctx, &(om_node){.op = &om_op_sub, .in = {a, b}});
}

static double neg(const double *x) {
    return -x[0];
}

const om_op om_op_neg = {
    OM_ELEMENTWISE("neg", 1, OM_ELEMENT_NEG, neg),
    .jvp = om_linear_jvp,
};

om_value *om_neg(om_context *ctx, om_value *x) {
    return om_bind(ctx, &(om_node){.op = &om_op_neg, .in = {x}});
}

static double mul(const double *x) {
    return x[0] * x[1];
}

static om_value *mul_vjp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    return sum_product_to(ctx, seed, node->in[1 - input], &node->in[input]->shape);
}

const om_op om_op_mul = {
    OM_ELEMENTWISE("mul", 2, OM_ELEMENT_MUL, mul),
    .jvp = om_linear_jvp,
    .vjp = mul_vjp,
    .reads = {OM_IN(1), OM_IN(0)},
};

om_value *om_mul(om_context *ctx, om_value *a, om_value *b) {
    return om_bind(ctx, &(om_node){.op = &om_op_mul, .in = {a, b}});
}

om_value *om_times(om_context *ctx, om_value *x, double number) {
    return om_mul(ctx, x, om_scalar_like(ctx, x, number));
}

static double quotient(const double *x) {
    return x[0] / x[1];
}

static om_value *div_jvp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    om_value *ratio = om_div(ctx, seed, node->in[1]);
    return input == 0 ? ratio : om_mul(ctx, om_neg(ctx, ratio), node->out);
}

static om_value *div_vjp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    om_value *divisor = node->in[1];
    if (input == 0) {
        return om_div(ctx, seed, divisor);
    }
    om_value *sum = om_sum_to(ctx, om_mul(ctx, seed, node->out), &divisor->shape);
    return om_neg(ctx, om_div(ctx, sum, divisor));
}

const om_op om_op_div = {
    OM_ELEMENTWISE("div", 2, OM_ELEMENT_DIV, quotient),
    .jvp = div_jvp,
    .vjp = div_vjp,
    .reads = {OM_IN(1), OM_IN(1) | OM_RESULT},
};

om_value *om_div(om_context *ctx, om_value *a, om_value *b) {
    return om_bind(ctx, &(om_node){.op = &om_op_div, .in = {a, b}});
}

static double scale_shift(const double *x) {
    return (x[OM_AFFINE_INPUT] - x[OM_AFFINE_CENTRE]) * x[OM_AFFINE_SCALE] + x[OM_AFFINE_SHIFT];
}

static om_value *scale_shift_jvp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    om_value *const *in = node->in;
    switch (input) {
    case OM_AFFINE_INPUT:
        return om_mul(ctx, seed, in[OM_AFFINE_SCALE]);
    case OM_AFFINE_CENTRE:
        return om_mul(ctx, om_neg(ctx, seed), in[OM_AFFINE_SCALE]);
    case OM_AFFINE_SCALE:
        return om_scale_centred(ctx, in[OM_AFFINE_INPUT], in[OM_AFFINE_CENTRE], seed);
    default:
        return seed;
    }
}

static om_value *scale_shift_vjp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    if (input == OM_AFFINE_SCALE || input == OM_AFFINE_SHIFT) {
        return scale_shift_jvp(ctx, node, input, seed);
    }
    om_value *sum = sum_product_to(ctx, seed, node->in[OM_AFFINE_SCALE], &node->in[input]->shape);
    return input == OM_AFFINE_INPUT ? sum : om_neg(ctx, sum);
}

const om_op om_op_scale_shift = {
    OM_ELEMENTWISE("scale_shift", 4, OM_ELEMENT_SCALE_SHIFT, scale_shift),
    .jvp = scale_shift_jvp,
    .vjp = scale_shift_vjp,
    .reads = {[OM_AFFINE_INPUT] = OM_IN(OM_AFFINE_SCALE),
              [OM_AFFINE_CENTRE] = OM_IN(OM_AFFINE_SCALE),
              [OM_AFFINE_SCALE] = OM_IN(OM_AFFINE_INPUT) | OM_IN(OM_AFFINE_CENTRE)},
};

om_value *om_scale_shift(om_context *ctx, om_value *x, om_value *centre, om_value *scale,
                         om_value *shift) {
    return om_bind(ctx, &(om_node){.op = &om_op_scale_shift, .in = {x, centre, scale, shift}});
}

om_value *om_scale_centred(om_context *ctx, om_value *x, om_value *centre, om_value *scale) {
    return om_scale_shift(ctx, x, centre, scale, om_scalar_like(ctx, x, 0));
}
