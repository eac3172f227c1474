/* A convolution and its two gradients are the three partial derivatives of one trilinear form,
 * <conv(x, w), y>. So the derivatives of each are made of the three. */
#include "ops/conv.h"

#include "core/options.h"
#include "graph/context.h"
#include "ops/reduce.h"

#include <inttypes.h>
#include <string.h>

OM_ENDS_WITH(om_conv2d_options, groups);

static om_status check_ranks(const om_shape *x, const om_shape *w, int rank) {
    if (x->rank != rank || w->rank != rank) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the input %s and the weights %s must have %d dimensions",
                       om_shape_format(x).text, om_shape_format(w).text, rank);
    }
    return OM_OK;
}

static om_status result_shape(const om_conv_attrs *attrs, const om_shape *x, const om_shape *w,
                              om_shape *shape) {
    OM_TRY(check_ranks(x, w, attrs->window.rank + 2));
    if (attrs->groups == 1 && x->dims[OM_C] != w->dims[1]) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "the input %s has %" PRId64 " channels, but the weights %s take %" PRId64,
                       om_shape_format(x).text, x->dims[OM_C], om_shape_format(w).text, w->dims[1]);
    }
    if (x->dims[OM_C] != w->dims[1] * attrs->groups) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "the input %s has %" PRId64 " channels, but the weights %s in %" PRId64
                       " groups take %" PRId64,
                       om_shape_format(x).text, x->dims[OM_C], om_shape_format(w).text,
                       attrs->groups, w->dims[1] * attrs->groups);
    }
    if (w->dims[0] % attrs->groups) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the weights %s do not divide into %" PRId64 " groups",
                       om_shape_format(w).text, attrs->groups);
    }
    OM_TRY(om_window_output(&attrs->window, OM_POOL_FLOOR, x, shape));
    shape->dims[OM_C] = w->dims[0];
    return OM_OK;
}

static om_status conv_infer(const om_node *node, om_shape *shape) {
    const om_shape *w = &node->in[OM_CONV_FILTER]->shape;
    OM_TRY(result_shape(node->attrs, &node->in[OM_CONV_INPUT]->shape, w, shape));
    const om_value *bias = node->in[OM_CONV_BIAS];
    if (bias && !om_shape_equal(&bias->shape, &OM_SHAPE(w->dims[0]))) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the bias %s does not fit the weights %s",
                       om_shape_format(&bias->shape).text, om_shape_format(w).text);
    }
    return OM_OK;
}

/* The form's three arguments. Each op takes two, in this order, and gives the third. */
typedef enum role { X, W, Y, ROLES } role;

static role role_of_result(const om_node *node) {
    return om_is_conv(node) ? Y : node->op == &om_op_conv2d_input_grad ? X : W;
}

static role role_of_input(const om_node *node, int input) {
    static const role roles[ROLES][2] = {[X] = {Y, W}, [W] = {X, Y}, [Y] = {X, W}};
    return roles[role_of_result(node)][input];
}

static const om_shape *shape_in_role(const om_node *node, role wanted, const om_shape *result) {
    return role_of_result(node) == wanted ? result
                                          : &node->in[role_of_input(node, 1) == wanted]->shape;
}

static om_status grad_infer(const om_node *node, om_shape *shape) {
    const om_conv_grad_attrs *attrs = node->attrs;
    *shape = (om_shape){.rank = attrs->conv.window.rank + 2};
    memcpy(shape->dims, attrs->dims, sizeof attrs->dims);
    const om_shape *x = shape_in_role(node, X, shape);
    const om_shape *w = shape_in_role(node, W, shape);
    const om_shape *given = shape_in_role(node, Y, shape);
    om_shape y;
    OM_TRY(result_shape(&attrs->conv, x, w, &y));
    if (!om_shape_equal(&y, given)) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "the gradient is %s, but the input %s and the weights %s give %s",
                       om_shape_format(given).text, om_shape_format(x).text,
                       om_shape_format(w).text, om_shape_format(&y).text);
    }
    return OM_OK;
}

static double flops(const om_node *node) {
    const om_shape *w = shape_in_role(node, W, &node->out->shape);
    int64_t depth = om_shape_product(w, 1, w->rank);
    if (node->in[OM_CONV_SIDE_INPUT]) {
        depth += om_is_conv(node) ? node->in[OM_CONV_SIDE_FILTER]->shape.dims[1] : depth;
    }
    return 2 * (double)depth * (double)om_shape_count(shape_in_role(node, Y, &node->out->shape));
}

/* The argument in one role, of this shape, from the two others. */
static om_value *solve_for(om_context *ctx, role wanted, const om_shape *shape,
                           om_value *const *values, const om_conv_attrs *conv) {
    om_conv_grad_attrs attrs = {0};
    memcpy(&attrs.conv, conv, sizeof *conv);
    memcpy(attrs.dims, shape->dims, (size_t)shape->rank * sizeof(int64_t));
    const om_op *ops[ROLES] = {&om_op_conv2d_input_grad, &om_op_conv2d_filter_grad,
                               conv->window.rank ? &om_op_conv2d : &om_op_dense};
    om_node node = {.op = ops[wanted], .attrs = &attrs};
    for (int input = 0; input < 2; input++) {
        node.in[input] = values[role_of_input(&node, input)];
    }
    return om_bind(ctx, &node);
}

static om_shape broadcast_bias_shape(const om_node *node) {
    const om_shape *result = &node->out->shape;
    return result->rank == 4 ? OM_SHAPE(result->dims[OM_C], 1, 1) : OM_SHAPE(result->dims[OM_C]);
}

static om_value *jvp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    if (input == OM_CONV_BIAS) {
        om_shape shape = broadcast_bias_shape(node);
        return om_broadcast(ctx, om_reshape(ctx, seed, shape.rank, shape.dims),
                            node->out->shape.rank, node->out->shape.dims);
    }
    om_node unbiased = *node;
    unbiased.in[OM_CONV_BIAS] = NULL;
    return om_linear_jvp(ctx, &unbiased, input, seed);
}

static om_value *vjp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    if (input == OM_CONV_BIAS) {
        om_shape shape = broadcast_bias_shape(node);
        return om_reshape(ctx, om_sum_to(ctx, seed, &shape), 1, shape.dims);
    }
    om_value *values[ROLES] = {0};
    values[role_of_result(node)] = seed;
    values[role_of_input(node, 1 - input)] = node->in[1 - input];
    return solve_for(ctx, role_of_input(node, input), &node->in[input]->shape, values, node->attrs);
}

/* The rules for each factor read the other alone, so a frozen filter keeps no activation. */
#define BILINEAR                                                                                   \
    .required_inputs = 2, .flops = flops, .jvp = jvp, .vjp = vjp, .reads = {OM_IN(1), OM_IN(0)}

const om_op om_op_conv2d = {
    .name = "conv2d",
    .any_layout = OM_IN(OM_CONV_INPUT) | OM_IN(OM_CONV_RESIDUAL) | OM_IN(OM_CONV_SIDE_INPUT),
    .own_layout = OM_IN(OM_CONV_FILTER) | OM_IN(OM_CONV_SIDE_FILTER),
    .attrs_size = sizeof(om_conv_attrs),
    .infer = conv_infer,
    BILINEAR,
};

const om_op om_op_dense = {
    .name = "dense",
    .attrs_size = sizeof(om_conv_attrs),
    .infer = conv_infer,
    BILINEAR,
};

const om_op om_op_conv2d_input_grad = {
    .name = "conv2d_input_grad",
    .any_layout = OM_IN(OM_CONV_INPUT) | OM_IN(OM_CONV_RESIDUAL),
    .own_layout = OM_IN(OM_CONV_FILTER),
    .attrs_size = sizeof(om_conv_grad_attrs),
    .infer = grad_infer,
    BILINEAR,
};

const om_op om_op_conv2d_filter_grad = {
    .name = "conv2d_filter_grad",
    .any_layout = OM_IN(OM_CONV_INPUT) | OM_IN(OM_CONV_RESULT_GRAD) | OM_IN(OM_CONV_SIDE_INPUT) |
                  OM_IN(OM_CONV_SIDE_RESULT_GRAD),
    .row_major_result = true,
    .attrs_size = sizeof(om_conv_grad_attrs),
    .infer = grad_infer,
    BILINEAR,
};

static om_status resolve(const om_shape *x, const om_shape *w, const om_conv2d_options *given,
                         om_conv_attrs *attrs) {
    om_conv2d_options options;
    OM_TRY(om_options_read(&options, sizeof options, given));
    OM_TRY(check_ranks(x, w, 4));
    if (options.groups < 0) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "groups cannot be negative");
    }
    attrs->groups = options.groups ? options.groups : 1;
    om_window_request request = {&w->dims[2], options.stride, options.dilation, options.padding,
                                 options.padding_mode};
    return om_window_resolve(&request, x, &attrs->window);
}

static om_status conv2d_attrs(const om_context *ctx, const om_value *x, const om_value *w,
                              const om_conv2d_options *options, om_conv_attrs *attrs) {
    OM_TRY(om_context_check_value(ctx, x));
    OM_TRY(om_context_check_value(ctx, w));
    return resolve(&x->shape, &w->shape, options, attrs);
}

om_value *om_conv2d(om_context *ctx, om_value *x, om_value *w, om_value *bias,
                    const om_conv2d_options *options) {
    om_conv_attrs attrs = {0};
    if (!om_context_usable(ctx) ||
        !om_context_accept(ctx, conv2d_attrs(ctx, x, w, options, &attrs), om_op_conv2d.name)) {
        return NULL;
    }
    return om_bind(ctx, &(om_node){.op = &om_op_conv2d, .in = {x, w, bias}, .attrs = &attrs});
}

static om_status grad_attrs(const om_context *ctx, const om_node *node, const int64_t *dims,
                            const om_conv2d_options *options, om_conv_grad_attrs *attrs) {
    OM_TRY(om_context_check_value(ctx, node->in[0]));
    OM_TRY(om_context_check_value(ctx, node->in[1]));
    if (!dims) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the gradient's dimensions are NULL");
    }
    om_shape shape = OM_SHAPE(dims[0], dims[1], dims[2], dims[3]);
    OM_TRY(om_shape_check(&shape));
    memcpy(attrs->dims, dims, sizeof attrs->dims);
    return resolve(shape_in_role(node, X, &shape), shape_in_role(node, W, &shape), options,
                   &attrs->conv);
}

static om_value *gradient(om_context *ctx, const om_node *node, const int64_t *dims,
                          const om_conv2d_options *options) {
    om_conv_grad_attrs attrs = {0};
    if (!om_context_usable(ctx) ||
        !om_context_accept(ctx, grad_attrs(ctx, node, dims, options, &attrs), node->op->name)) {
        return NULL;
    }
    return om_bind(ctx,
                   &(om_node){.op = node->op, .in = {node->in[0], node->in[1]}, .attrs = &attrs});
}

om_value *om_conv2d_input_grad(om_context *ctx, om_value *dy, om_value *w,
                               const int64_t *input_dims, const om_conv2d_options *options) {
    return gradient(ctx, &(om_node){.op = &om_op_conv2d_input_grad, .in = {dy, w}}, input_dims,
                    options);
}

om_value *om_conv2d_filter_grad(om_context *ctx, om_value *x, om_value *dy,
                                const int64_t *filter_dims, const om_conv2d_options *options) {
    return gradient(ctx, &(om_node){.op = &om_op_conv2d_filter_grad, .in = {x, dy}}, filter_dims,
                    options);
}

om_value *om_dense(om_context *ctx, om_value *x, om_value *w, om_value *bias) {
    om_conv_attrs attrs = {.groups = 1};
    return om_bind(ctx, &(om_node){.op = &om_op_dense, .in = {x, w, bias}, .attrs = &attrs});
}
