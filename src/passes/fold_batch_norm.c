#include "core/error.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "passes/passes.h"

bool om_is_constant_by_channel(const om_value *operand, const om_shape *whole) {
    const om_shape *shape = &operand->shape;
    int channel_axis = OM_C - (whole->rank - shape->rank);
    return operand->tensor && channel_axis >= 0 && shape->dims[channel_axis] == whole->dims[OM_C] &&
           om_shape_count(shape) == whole->dims[OM_C];
}

/* With stored statistics, simplifying leaves a batch norm as a scale_shift of constants. */
static bool is_foldable(const om_node *norm) {
    if (norm->op != &om_op_scale_shift) {
        return false;
    }
    const om_value *x = norm->in[OM_AFFINE_INPUT];
    const om_node *conv = x->producer;
    bool foldable = x->dtype == OM_F32 && x->uses == 1 && om_is_conv(conv) &&
                    om_shape_equal(&x->shape, &norm->out->shape) && !conv->in[OM_CONV_SCALE] &&
                    (!conv->in[OM_CONV_BIAS] || conv->in[OM_CONV_BIAS]->tensor);
    for (int i = OM_AFFINE_CENTRE; i <= OM_AFFINE_SHIFT; i++) {
        foldable = foldable && om_is_constant_by_channel(norm->in[i], &x->shape);
    }
    return foldable;
}

/* The filter stays as it is, often in a mapped file: the back end scales it while packing. */
static om_status fold(om_graph *graph, const om_backend *backend, om_node *norm) {
    om_node conv = *norm->in[OM_AFFINE_INPUT]->producer;
    const om_value *old_bias = conv.in[OM_CONV_BIAS];
    om_shape shape = OM_SHAPE(norm->out->shape.dims[OM_C]);
    OM_TRY(om_graph_add_zeros(graph, &shape, OM_F32, &conv.in[OM_CONV_SCALE]));
    OM_TRY(om_graph_add_zeros(graph, &shape, OM_F32, &conv.in[OM_CONV_BIAS]));
    for (int64_t c = 0; c < shape.dims[0]; c++) {
        float scale = om_constant_floats(norm->in[OM_AFFINE_SCALE])[c];
        double centred = (old_bias ? om_constant_floats(old_bias)[c] : 0.0) -
                         om_constant_floats(norm->in[OM_AFFINE_CENTRE])[c];
        om_constant_floats(conv.in[OM_CONV_SCALE])[c] = scale;
        om_constant_floats(conv.in[OM_CONV_BIAS])[c] =
            (float)(centred * scale + om_constant_floats(norm->in[OM_AFFINE_SHIFT])[c]);
    }
    return backend->supports_fused(&conv) ? om_node_replace(norm, &conv) : OM_OK;
}

om_status om_fold_batch_norm(om_graph *graph, const om_backend *backend) {
    for (int i = 0; backend->supports_fused && i < graph->node_count; i++) {
        if (is_foldable(graph->nodes[i])) {
            OM_TRY(fold(graph, backend, graph->nodes[i]));
        }
    }
    om_graph_prune(graph);
    return OM_OK;
}
