/* Convolution and its gradients, and the dense layer, which is a convolution with no spatial axes.
 */
#ifndef OM_OPS_CONV_H
#define OM_OPS_CONV_H

#include "graph/graph.h"
#include "ops/window.h"

/* out = scale * conv(input, filter) + side_scale * conv(side_input, side_filter) + bias + residual.
 * Users set the first three; passes set the rest. Scales and bias have one value a channel. */
enum {
    OM_CONV_INPUT,
    OM_CONV_FILTER,
    OM_CONV_BIAS,
    OM_CONV_SCALE,
    OM_CONV_RESIDUAL,
    OM_CONV_SIDE_INPUT,
    OM_CONV_SIDE_FILTER,
    OM_CONV_SIDE_SCALE,
};

typedef struct om_conv_attrs {
    om_window window;
    om_window side_window; /* Pointwise. */
    int64_t groups;
} om_conv_attrs;

/* The input gradient takes the result's gradient as OM_CONV_INPUT, and OM_CONV_FILTER; fusion may
 * add OM_CONV_RESIDUAL. The filter gradient takes OM_CONV_INPUT and OM_CONV_RESULT_GRAD; fusion
 * may add the gradient of a side pair of the same shapes. At rank 2 they are the dense layer's. */
enum { OM_CONV_RESULT_GRAD = OM_CONV_FILTER, OM_CONV_SIDE_RESULT_GRAD = OM_CONV_SIDE_FILTER };

typedef struct om_conv_grad_attrs {
    om_conv_attrs conv;
    int64_t dims[4]; /* The gradient's, which a stride would lose. */
} om_conv_grad_attrs;

extern const om_op om_op_conv2d, om_op_dense, om_op_conv2d_input_grad, om_op_conv2d_filter_grad;

static inline bool om_is_conv(const om_node *node) {
    return node && (node->op == &om_op_conv2d || node->op == &om_op_dense);
}

/* Whether fusion may set the node's OM_CONV_RESIDUAL input. */
static inline bool om_takes_residual(const om_node *node) {
    return om_is_conv(node) || (node && node->op == &om_op_conv2d_input_grad);
}

#endif
