/* Quantizing and dequantizing keep numbers in order, so they can trade places with any op that
 * picks elements by position or by size. */
#include "ops/movement.h"
#include "core/error.h"
#include "ops/integer.h"
#include "passes/integers/codes.h"
#include "passes/integers/rewrites.h"

/* A window that covers no input gives minus infinity, which no byte stands for. */
static bool is_max_pool_of_inputs(const om_node *node) {
    if (node->op != &om_op_max_pool2d) {
        return false;
    }
    const om_window *window = &((const om_pool_attrs *)node->attrs)->window;
    for (int axis = 0; axis < 2; axis++) {
        for (int64_t i = 0; i < node->out->shape.dims[OM_H + axis]; i++) {
            if (!om_taps_within(&window->axes[axis], i, 0, node->in[0]->shape.dims[OM_H + axis])
                     .end) {
                return false;
            }
        }
    }
    return true;
}

static om_node on_bytes(const om_node *node) {
    om_node changed = *node;
    changed.op = node->op == &om_op_max_pool2d ? &om_op_qmax_pool : node->op;
    return changed;
}

/* The only tables so far are flips. */
static bool are_converted_alike(const om_value *a, const om_value *b) {
    om_coded first = om_coded_of(a);
    om_coded second = om_coded_of(b);
    return (om_made_by(a, &om_op_qtable) && om_made_by(b, &om_op_qtable)) ||
           (first.bytes && second.bytes && first.scale == second.scale &&
            first.zero == second.zero);
}

om_status om_sink_conversion(om_graph *graph, int position) {
    om_node *node = graph->nodes[position];
    if (node->op != &om_op_reshape && node->op != &om_op_transpose && node->op != &om_op_slice &&
        node->op != &om_op_concat && !is_max_pool_of_inputs(node)) {
        return OM_OK;
    }
    const om_value *first = node->in[0];
    om_node picking = on_bytes(node);
    for (int i = 0; i < OM_MAX_OP_INPUTS && (i == 0 || node->in[i]); i++) {
        if (!are_converted_alike(first, node->in[i])) {
            return OM_OK;
        }
        picking.in[i] = node->in[i]->producer->in[0];
    }
    om_node conversion = *first->producer;
    conversion.sweep = node->sweep;
    om_value like = {.shape = node->out->shape, .dtype = conversion.in[0]->dtype};
    conversion.in[0] = om_graph_insert(graph, position, &picking, &like);
    return conversion.in[0] ? om_node_replace(node, &conversion) : OM_ERROR_MEMORY;
}

om_status om_hoist_quantize(om_graph *graph, int position) {
    om_node *node = graph->nodes[position];
    const om_node *source = om_byte_outlet(node).value ? node->in[OM_QUANT_INPUT]->producer : NULL;
    /* A quantize lays an image out as it goes, which a reshaped input would have to do by itself.
     */
    bool reshapes_a_result = source && source->op == &om_op_reshape && source->in[0]->producer;
    if (!source ||
        !(reshapes_a_result || source->op == &om_op_concat || is_max_pool_of_inputs(source))) {
        return OM_OK;
    }
    om_node picking = on_bytes(source);
    picking.sweep = node->sweep;
    for (int i = 0; i < OM_MAX_OP_INPUTS && source->in[i]; i++) {
        om_node quantize = *node;
        quantize.in[OM_QUANT_INPUT] = source->in[i];
        om_value like = {.shape = source->in[i]->shape, .dtype = OM_U8};
        if (!(picking.in[i] = om_graph_insert(graph, position++, &quantize, &like))) {
            return OM_ERROR_MEMORY;
        }
    }
    return om_node_replace(node, &picking);
}
