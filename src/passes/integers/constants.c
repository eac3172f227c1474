#include "core/error.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "passes/integers/codes.h"
#include "passes/integers/rewrites.h"

static bool converts_a_constant(const om_node *node) {
    return om_is_conversion(node) && om_has_constant_code(node) && node->in[OM_QUANT_INPUT]->tensor;
}

om_status om_fold_conversion(om_graph *graph, int position) {
    const om_node *node = graph->nodes[position];
    if (!converts_a_constant(node)) {
        return OM_OK;
    }
    const om_value *x = node->in[OM_QUANT_INPUT];
    OM_TRY(om_graph_add_zeros(graph, &x->shape, node->out->dtype, &node->out->stand_in));
    om_value *result = node->out->stand_in;
    result->layout = result->tensor->layout = x->layout;
    const float *in[OM_QUANT_ZERO + 1] = {0};
    for (int i = 0; i <= OM_QUANT_ZERO && node->in[i]; i++) {
        in[i] = node->in[i]->tensor->data;
    }
    om_channel_runs runs = om_channel_runs_of(node, x->layout);
    for (int64_t run = 0, index = 0; index < om_shape_count(&x->shape); run++) {
        int64_t channel = run % runs.channels;
        for (int64_t end = index + runs.length; index < end; index++) {
            om_set_number(result->tensor->data, result->dtype, index,
                          om_converted(node, in, channel, index));
        }
    }
    return OM_OK;
}

static bool is_read_as_weights(const om_graph *graph, int position) {
    const om_value *value = graph->nodes[position]->out;
    for (int i = position + 1; i < graph->node_count; i++) {
        const om_node *reader = graph->nodes[i];
        if (reader->in[OM_CONV_FILTER] == value &&
            (om_is_conv(reader) || reader->op == &om_op_matmul)) {
            return true;
        }
    }
    return false;
}

om_status om_fold_all_but_weights(om_graph *graph, int position) {
    return converts_a_constant(graph->nodes[position]) && !is_read_as_weights(graph, position)
               ? om_fold_conversion(graph, position)
               : OM_OK;
}
