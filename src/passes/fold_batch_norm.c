#include "core/error.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "passes/passes.h"
#include "passes/patterns.h"

bool om_is_constant_by_channel(const om_value *operand, const om_shape *whole) {
    const om_shape *shape = &operand->shape;
    int channel_axis = OM_C - (whole->rank - shape->rank);
    return operand->tensor && channel_axis >= 0 && shape->dims[channel_axis] == whole->dims[OM_C] &&
           om_shape_count(shape) == whole->dims[OM_C];
}

/* A node as (x - centre) * scale + shift, by OM_AFFINE_INPUT and the rest. Absent parts are NULL.
 * With stored statistics, simplifying leaves a batch norm as a scale_shift of constants. */
static bool as_affine(const om_node *node, om_value **parts) {
    if (node->op == &om_op_scale_shift) {
        memcpy((void *)parts, node->in, OM_MAX_ELEMENT_INPUTS * sizeof(om_value *));
    } else if (node->op == &om_op_add || node->op == &om_op_mul) {
        int side = node->in[1]->tensor != NULL;
        parts[OM_AFFINE_INPUT] = node->in[!side];
        parts[node->op == &om_op_add ? OM_AFFINE_SHIFT : OM_AFFINE_SCALE] = node->in[side];
    }
    return parts[OM_AFFINE_INPUT] != NULL;
}

static bool is_foldable(const om_node *node, om_value *const *parts) {
    const om_value *x = parts[OM_AFFINE_INPUT];
    const om_node *conv = x->producer;
    bool foldable = x->dtype == OM_F32 && x->uses == 1 && om_is_conv(conv) &&
                    om_shape_equal(&x->shape, &node->out->shape) &&
                    (!conv->in[OM_CONV_BIAS] || conv->in[OM_CONV_BIAS]->tensor);
    for (int i = OM_AFFINE_CENTRE; i <= OM_AFFINE_SHIFT; i++) {
        foldable = foldable && (!parts[i] || om_is_constant_by_channel(parts[i], &x->shape));
    }
    return foldable;
}

static double channel_of(const om_value *constant, int64_t channel, double if_absent) {
    return constant ? om_filter_at(constant->tensor->data, channel) : if_absent;
}

/* The filter stays as it is, often in a mapped file: the back end scales it while packing. */
static om_status fold(om_graph *graph, const om_backend *backend, om_node *node,
                      om_value *const *parts) {
    const om_node *old = parts[OM_AFFINE_INPUT]->producer;
    om_node conv = *old;
    om_shape shape = OM_SHAPE(node->out->shape.dims[OM_C]);
    OM_TRY(parts[OM_AFFINE_SCALE]
               ? om_graph_add_zeros(graph, &shape, OM_F32, &conv.in[OM_CONV_SCALE])
               : OM_OK);
    OM_TRY(om_graph_add_zeros(graph, &shape, OM_F32, &conv.in[OM_CONV_BIAS]));
    for (int64_t c = 0; c < shape.dims[0]; c++) {
        double scale = channel_of(parts[OM_AFFINE_SCALE], c, 1);
        double centred =
            channel_of(old->in[OM_CONV_BIAS], c, 0) - channel_of(parts[OM_AFFINE_CENTRE], c, 0);
        if (parts[OM_AFFINE_SCALE]) {
            om_constant_floats(conv.in[OM_CONV_SCALE])[c] =
                (float)(scale * channel_of(old->in[OM_CONV_SCALE], c, 1));
        }
        om_constant_floats(conv.in[OM_CONV_BIAS])[c] =
            (float)(centred * scale + channel_of(parts[OM_AFFINE_SHIFT], c, 0));
    }
    return backend->supports_fused(&conv) ? om_node_replace(node, &conv) : OM_OK;
}

/* Zeros around an image become the convolution's own padding. */
static om_status fold_padding(om_node *conv) {
    const om_node *pad = om_made_by(conv->in[OM_CONV_INPUT], &om_op_pad);
    const om_pad_attrs *border = pad ? pad->attrs : NULL;
    bool foldable = border && border->value == 0;
    for (int axis = OM_N; foldable && axis <= OM_W; axis++) {
        foldable = axis < OM_H ? !border->before[axis] && !border->after[axis]
                               : border->before[axis] >= 0 && border->after[axis] >= 0;
    }
    if (!foldable) {
        return OM_OK;
    }
    om_conv_attrs attrs = *(const om_conv_attrs *)conv->attrs;
    for (int axis = 0; axis < 2; axis++) {
        attrs.window.axes[axis].pad_before += border->before[OM_H + axis];
        attrs.window.axes[axis].pad_after += border->after[OM_H + axis];
    }
    om_node padded = *conv;
    padded.in[OM_CONV_INPUT] = pad->in[0];
    padded.attrs = &attrs;
    return om_node_replace(conv, &padded);
}

om_status om_fold_batch_norm(om_graph *graph, const om_backend *backend) {
    for (int i = 0; backend->supports_fused && i < graph->node_count; i++) {
        om_node *node = graph->nodes[i];
        om_value *parts[OM_MAX_ELEMENT_INPUTS] = {0};
        if (node->op == &om_op_conv2d) {
            OM_TRY(fold_padding(node));
        } else if (as_affine(node, parts) && is_foldable(node, parts)) {
            OM_TRY(fold(graph, backend, node, parts));
        }
    }
    om_graph_prune(graph);
    return OM_OK;
}
