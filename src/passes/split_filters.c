#include "core/arithmetic.h"
#include "core/error.h"
#include "ops/conv.h"
#include "ops/movement.h"
#include "passes/passes.h"

enum { PACKED_ROWS = 4 }; /* Packing rounds a filter's outputs up to this many. */

/* The outputs of a part, or 0 if the node stays whole. */
static int64_t rows_that_fit(const om_node *node, int64_t most_bytes) {
    const om_value *filter = node->in[OM_CONV_FILTER];
    if (!om_is_conv(node) || !filter->tensor || (int64_t)om_value_bytes(filter) <= most_bytes ||
        (node->op == &om_op_conv2d && ((const om_conv_attrs *)node->attrs)->groups != 1)) {
        return 0;
    }
    int64_t row_bytes = (int64_t)om_value_bytes(filter) / filter->shape.dims[0];
    return most_bytes / row_bytes / PACKED_ROWS * PACKED_ROWS;
}

/* Inserts node at *position, with a result like another but for the length of one axis. */
static om_value *insert(om_graph *graph, int *position, const om_node *node, om_value like,
                        int axis, int64_t length) {
    like.shape.dims[axis] = length;
    return om_graph_insert(graph, (*position)++, node, &like);
}

/* A node in the name of whole, with no inputs yet. */
static om_node standing_for(const om_node *whole, const om_op *op, const void *attrs) {
    om_node node = *whole;
    memset((void *)node.in, 0, sizeof node.in);
    node.op = op;
    node.attrs = attrs;
    return node;
}

static om_value *insert_part(om_graph *graph, int *position, const om_node *whole, int64_t first,
                             int64_t count) {
    om_node part = *whole;
    om_value *bias = whole->in[OM_CONV_BIAS];
    if (bias) {
        om_slice_attrs cut = {0, first, 1, count, bias->shape.dims[0]};
        om_node slice = standing_for(whole, &om_op_slice, &cut);
        slice.in[0] = bias;
        part.in[OM_CONV_BIAS] = insert(graph, position, &slice, *bias, 0, count);
    }
    om_tensor *rows = NULL;
    if ((bias && !part.in[OM_CONV_BIAS]) ||
        om_tensor_rows(whole->in[OM_CONV_FILTER]->tensor, first, count, &rows) != OM_OK) {
        return NULL;
    }
    part.in[OM_CONV_FILTER] = om_graph_add_constant(graph, rows);
    om_tensor_release(rows);
    return part.in[OM_CONV_FILTER] ? insert(graph, position, &part, *whole->out, OM_C, count)
                                   : NULL;
}

/* Moves *position past the parts. */
static om_status split(om_graph *graph, int *position, int64_t rows) {
    om_node *whole = graph->nodes[*position];
    int64_t outputs = whole->out->shape.dims[OM_C];
    om_node concat = standing_for(whole, &om_op_concat, &(int64_t){OM_C});
    for (int64_t first = 0, held = 0; first < outputs; first += rows, held++) {
        if (held == OM_MAX_OP_INPUTS) {
            om_value *so_far = insert(graph, position, &concat, *whole->out, OM_C, first);
            memset((void *)concat.in, 0, sizeof concat.in);
            concat.in[0] = so_far;
            held = 1;
        }
        concat.in[held] = insert_part(graph, position, whole, first, om_min(rows, outputs - first));
        if (!concat.in[0] || !concat.in[held]) {
            return OM_ERROR_MEMORY;
        }
    }
    return om_node_replace(whole, &concat);
}

om_status om_split_filters(om_graph *graph, const om_device *device) {
    int nodes_before = graph->node_count;
    for (int i = 0; device->tensor_bytes && i < graph->node_count; i++) {
        int64_t rows = rows_that_fit(graph->nodes[i], device->tensor_bytes);
        OM_TRY(rows ? split(graph, &i, rows) : OM_OK);
    }
    if (graph->node_count > nodes_before) {
        om_graph_prune(graph);
    }
    return OM_OK;
}
