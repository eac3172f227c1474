#include "core/error.h"
#include "ops/conv.h"
#include "ops/normalize.h"
#include "passes/passes.h"

#include <math.h>

static bool is_foldable(const om_node *norm) {
    if (norm->op != &om_op_batch_norm) {
        return false;
    }
    const om_value *x = norm->in[OM_NORM_INPUT];
    bool foldable = x->dtype == OM_F32 && x->uses == 1 && om_is_conv(x->producer) &&
                    !x->producer->in[OM_CONV_SCALE] &&
                    (!x->producer->in[OM_CONV_BIAS] || x->producer->in[OM_CONV_BIAS]->tensor);
    for (int i = OM_NORM_GAMMA; i <= OM_NORM_VARIANCE; i++) {
        foldable = foldable && norm->in[i]->tensor;
    }
    return foldable;
}

/* The filter stays as it is, often in a mapped file: the back end scales it while packing. */
static om_status fold(om_graph *graph, const om_backend *backend, om_node *norm) {
    om_node conv = *norm->in[OM_NORM_INPUT]->producer;
    const om_value *old_bias = conv.in[OM_CONV_BIAS];
    const om_shape *shape = &norm->in[OM_NORM_GAMMA]->shape;
    OM_TRY(om_graph_add_zeros(graph, shape, OM_F32, &conv.in[OM_CONV_SCALE]));
    OM_TRY(om_graph_add_zeros(graph, shape, OM_F32, &conv.in[OM_CONV_BIAS]));
    const om_batch_norm_attrs *attrs = norm->attrs;
    for (int64_t c = 0; c < shape->dims[0]; c++) {
        double scale = om_constant_floats(norm->in[OM_NORM_GAMMA])[c] /
                       sqrt(om_constant_floats(norm->in[OM_NORM_VARIANCE])[c] + attrs->epsilon);
        double centred = (old_bias ? om_constant_floats(old_bias)[c] : 0.0) -
                         om_constant_floats(norm->in[OM_NORM_MEAN])[c];
        om_constant_floats(conv.in[OM_CONV_SCALE])[c] = (float)scale;
        om_constant_floats(conv.in[OM_CONV_BIAS])[c] =
            (float)(centred * scale + om_constant_floats(norm->in[OM_NORM_BETA])[c]);
    }
    return backend->supports_fused(&conv) ? om_node_replace(norm, &conv) : OM_OK;
}

om_status om_fold_batch_norm(om_graph *graph, const om_backend *backend) {
    om_graph_prune(graph);
    for (int i = 0; backend->supports_fused && i < graph->node_count; i++) {
        if (is_foldable(graph->nodes[i])) {
            OM_TRY(fold(graph, backend, graph->nodes[i]));
        }
    }
    om_graph_prune(graph);
    return OM_OK;
}
