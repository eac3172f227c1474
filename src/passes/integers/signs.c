#include "core/error.h"
#include "ops/integer.h"
#include "passes/integers/codes.h"
#include "passes/integers/rewrites.h"

enum { TOP_BIT = 0x80 };

static om_node flip_of(const om_node *conversion, om_value *bytes, om_qtable_attrs *attrs) {
    for (int byte = 0; byte <= UINT8_MAX; byte++) {
        attrs->bytes[byte] = (uint8_t)(byte ^ TOP_BIT);
    }
    return om_node_like(conversion, &om_op_qtable, bytes, attrs);
}

om_status om_make_unsigned(om_graph *graph, int position) {
    om_node *node = graph->nodes[position];
    if (!om_has_single_code(node)) {
        return OM_OK;
    }
    om_value *bytes = node->op == &om_op_quantize ? node->out : node->in[OM_QUANT_INPUT];
    if (bytes->dtype != OM_I8 || bytes->tensor) {
        return OM_OK;
    }
    om_node changed = *node;
    OM_TRY(om_graph_add_zeros(graph, &(om_shape){0}, OM_U8, &changed.in[OM_QUANT_ZERO]));
    om_set_number(changed.in[OM_QUANT_ZERO]->tensor->data, OM_U8, 0, om_zero_at(node, 0) + TOP_BIT);

    om_qtable_attrs attrs;
    om_node flip = flip_of(node, bytes, &attrs);
    om_node *first = node->op == &om_op_quantize ? &changed : &flip;
    om_node *second = node->op == &om_op_quantize ? &flip : &changed;
    second->in[0] =
        om_graph_insert(graph, position, first, &(om_value){.shape = bytes->shape, .dtype = OM_U8});
    return second->in[0] ? om_node_replace(node, second) : OM_ERROR_MEMORY;
}
