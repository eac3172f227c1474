/* A fused node takes the place of the last node that it absorbs, where all its inputs are ready. */
#include "core/error.h"
#include "ops/conv.h"
#include "ops/loop.h"
#include "passes/passes.h"
#include "passes/patterns.h"

#include <stdlib.h>

/* The node behind one of reader's inputs, if nothing else reads that and more can still be applied
 * to it. A node is not moved to a later sweep, which would keep all its inputs until then. */
static const om_node *sole_producer(const om_node *reader, int input) {
    const om_node *node = reader->in[input]->producer;
    bool open = node && node->activation == OM_ACTIVATION_NONE && node->sweep == reader->sweep;
    return open && reader->in[input]->uses == 1 ? node : NULL;
}

static const om_node *open_conv(const om_node *add, int input) {
    const om_node *node = sole_producer(add, input);
    return om_is_conv(node) && !node->in[OM_CONV_RESIDUAL] ? node : NULL;
}

static bool is_plain_pointwise(const om_node *conv) {
    if (!conv || conv->in[OM_CONV_SIDE_INPUT]) {
        return false;
    }
    const om_conv_attrs *attrs = conv->attrs;
    const om_value *bias = conv->in[OM_CONV_BIAS];
    return conv->out->dtype == OM_F32 && attrs->groups == 1 &&
           om_window_is_pointwise(&attrs->window) && (!bias || bias->tensor);
}

static om_status sum_biases(om_graph *graph, om_value *a, om_value *b, om_value **sum) {
    if (!a || !b) {
        *sum = a ? a : b;
        return OM_OK;
    }
    OM_TRY(om_graph_add_zeros(graph, &a->shape, OM_F32, sum));
    for (int64_t c = 0; c < a->shape.dims[0]; c++) {
        om_constant_floats(*sum)[c] = om_constant_floats(a)[c] + om_constant_floats(b)[c];
    }
    return OM_OK;
}

/* The sum of two 1x1 convolutions, such as a block's last layer and its projection shortcut, is one
 * product over their concatenated channels. */
static om_status fuse_side_product(om_graph *graph, const om_backend *backend, om_node *add) {
    const om_node *first = open_conv(add, 0);
    const om_node *side = open_conv(add, 1);
    if (!is_plain_pointwise(first) || !is_plain_pointwise(side)) {
        return OM_OK;
    }
    om_conv_attrs attrs = *(const om_conv_attrs *)first->attrs;
    attrs.side_window = ((const om_conv_attrs *)side->attrs)->window;
    om_node fused = *first;
    fused.attrs = &attrs;
    fused.in[OM_CONV_SIDE_INPUT] = side->in[OM_CONV_INPUT];
    fused.in[OM_CONV_SIDE_FILTER] = side->in[OM_CONV_FILTER];
    fused.in[OM_CONV_SIDE_SCALE] = side->in[OM_CONV_SCALE];
    OM_TRY(sum_biases(graph, first->in[OM_CONV_BIAS], side->in[OM_CONV_BIAS],
                      &fused.in[OM_CONV_BIAS]));
    return backend->supports_fused(&fused) ? om_node_replace(add, &fused) : OM_OK;
}

static bool is_plain_filter_grad(const om_node *node) {
    return node && node->op == &om_op_conv2d_filter_grad && !node->in[OM_CONV_SIDE_INPUT];
}

/* The derivative of a filter gradient is the sum of two, which is one over both their batches.
 * Two that are far apart stay so, or the earlier one's inputs would be kept all that while. */
static om_status fuse_filter_grads(const om_backend *backend, om_node *add) {
    const om_node *first = sole_producer(add, 0);
    const om_node *side = sole_producer(add, 1);
    if (!is_plain_filter_grad(first) || !is_plain_filter_grad(side) ||
        abs(first->out->index - side->out->index) > 1 ||
        memcmp(first->attrs, side->attrs, first->op->attrs_size) != 0 ||
        !om_shape_equal(&first->in[OM_CONV_INPUT]->shape, &side->in[OM_CONV_INPUT]->shape)) {
        return OM_OK;
    }
    om_node fused = *first;
    fused.in[OM_CONV_SIDE_INPUT] = side->in[OM_CONV_INPUT];
    fused.in[OM_CONV_SIDE_RESULT_GRAD] = side->in[OM_CONV_RESULT_GRAD];
    return backend->supports_fused(&fused) ? om_node_replace(add, &fused) : OM_OK;
}

/* Such a gradient reaches few of its result's pixels, and over a residual leaves the rest alone. */
static bool is_sparse(const om_node *node) {
    const om_conv_attrs *attrs = node && node->op == &om_op_conv2d_input_grad ? node->attrs : NULL;
    return attrs && om_window_is_pointwise(&attrs->window) && attrs->window.axes[0].stride > 1;
}

/* Otherwise the later of two convolutions takes the sum, so that neither is put off. */
static om_status fuse_residual(const om_backend *backend, om_node *add) {
    int later = add->in[1]->index > add->in[0]->index;
    int preferred = is_sparse(sole_producer(add, !later)) ? !later : later;
    for (int turn = 0; turn < 2; turn++) {
        int input = preferred ^ turn;
        const om_node *conv = sole_producer(add, input);
        if (om_takes_residual(conv) && !conv->in[OM_CONV_RESIDUAL]) {
            om_node fused = *conv;
            fused.in[OM_CONV_RESIDUAL] = add->in[1 - input];
            if (backend->supports_fused(&fused)) {
                return om_node_replace(add, &fused);
            }
        }
    }
    return OM_OK;
}

static om_status fuse_activation(const om_backend *backend, om_node *node, om_activation kind) {
    const om_node *producer = sole_producer(node, 0);
    if (!producer) {
        return OM_OK;
    }
    om_node fused = *producer;
    fused.activation = kind;
    return backend->supports_fused(&fused) ? om_node_replace(node, &fused) : OM_OK;
}

static om_status fuse_smooth_activation(const om_backend *backend, om_node *last) {
    om_value *input = NULL;
    om_activation kind = om_smooth_activation_at(last, &input);
    const om_node *conv = kind ? input->producer : NULL;
    if (!om_is_conv(conv) || conv->activation != OM_ACTIVATION_NONE || conv->sweep != last->sweep) {
        return OM_OK;
    }
    om_node fused = *conv;
    fused.activation = kind;
    return backend->supports_fused(&fused) ? om_node_replace(last, &fused) : OM_OK;
}

static om_status fuse_product(om_node *add) {
    for (int input = 0; input < 2; input++) {
        const om_node *mul = sole_producer(add, input);
        if (mul && mul->op->element == OM_ELEMENT_MUL &&
            om_shape_equal(&mul->out->shape, &add->out->shape)) {
            om_node fused = *add;
            fused.op = &om_op_mul_add;
            fused.in[0] = mul->in[0];
            fused.in[1] = mul->in[1];
            fused.in[2] = add->in[1 - input];
            return om_node_replace(add, &fused);
        }
    }
    return OM_OK;
}

static bool is_plain_sum(const om_node *node) {
    return node->op == &om_op_add && om_shape_equal(&node->in[0]->shape, &node->in[1]->shape);
}

om_status om_fuse(om_graph *graph, const om_backend *backend) {
    for (int i = 0; backend->supports_fused && i < graph->node_count; i++) {
        om_node *node = graph->nodes[i];
        if (is_plain_sum(node)) {
            OM_TRY(fuse_side_product(graph, backend, node));
        }
        if (is_plain_sum(node)) {
            OM_TRY(fuse_filter_grads(backend, node));
        }
        if (is_plain_sum(node)) {
            OM_TRY(fuse_residual(backend, node));
        }
        OM_TRY(fuse_smooth_activation(backend, node));
        for (om_activation kind = 0; kind < OM_ACTIVATIONS; kind++) {
            OM_TRY(node->op == om_activation_ops[kind] ? fuse_activation(backend, node, kind)
                                                       : OM_OK);
        }
    }
    om_graph_prune(graph);
    for (int i = 0; backend->runs_loops && i < graph->node_count; i++) {
        OM_TRY(graph->nodes[i]->op == &om_op_add ? fuse_product(graph->nodes[i]) : OM_OK);
    }
    om_graph_prune(graph);
    return OM_OK;
}
