/* One walk in order, which computes each value that depends on one byte for all 256 of them, just
 * as the reference back end would. */
#include "core/error.h"
#include "core/memory.h"
#include "ops/elementwise.h"
#include "ops/integer.h"
#include "passes/integers/codes.h"
#include "passes/integers/rewrites.h"

enum { BYTES = UINT8_MAX + 1 };

typedef struct tabulated {
    om_value *source;     /* NULL if the value is no function of a byte. */
    float numbers[BYTES]; /* By the bits of source's byte. */
} tabulated;

/* A byte that comes from no other is its own source. */
static const tabulated *table_of(tabulated *tables, om_value *value) {
    tabulated *table = &tables[value->index];
    if (!table->source && om_dtype_is_byte(value->dtype) && !value->tensor) {
        table->source = value;
        for (int bits = 0; bits < BYTES; bits++) {
            table->numbers[bits] =
                (float)(value->dtype == OM_I8 && bits > INT8_MAX ? bits - BYTES : bits);
        }
    }
    return table;
}

static int operand_count(const om_node *node) {
    if (om_has_single_code(node) || node->op == &om_op_qtable) {
        return 1;
    }
    return node->op->scalar && node->out->dtype == OM_F32 ? node->op->required_inputs : 0;
}

/* The one source of the node's operands, but for those that are single numbers; else NULL. */
static om_value *common_source(tabulated *tables, const om_node *node) {
    om_value *source = NULL;
    for (int i = 0; i < operand_count(node); i++) {
        om_value *in = node->in[i];
        if (!in->tensor || om_shape_count(&in->shape) != 1) {
            om_value *own = table_of(tables, in)->source;
            if (!own || (source && own != source)) {
                return NULL;
            }
            source = own;
        }
    }
    return source && om_shape_equal(&source->shape, &node->out->shape) ? source : NULL;
}

static double apply(const om_node *node, const double *x) {
    if (node->op == &om_op_quantize) {
        return om_saturate((float)x[0] / om_scale_at(node, 0), om_zero_at(node, 0),
                           node->out->dtype);
    }
    if (node->op == &om_op_dequantize) {
        return (x[0] - om_zero_at(node, 0)) * om_scale_at(node, 0);
    }
    if (node->op == &om_op_qtable) {
        const om_qtable_attrs *attrs = node->attrs;
        return om_number_at(attrs->bytes, node->out->dtype, (uint8_t)(int32_t)x[0]);
    }
    return node->op->scalar(x);
}

static void fill(const tabulated *tables, const om_node *node, tabulated *table) {
    int count = operand_count(node);
    for (int bits = 0; bits < BYTES; bits++) {
        double x[OM_MAX_ELEMENT_INPUTS] = {0};
        for (int i = 0; i < count; i++) {
            const om_value *in = node->in[i];
            x[i] = in->tensor ? om_filter_at(in->tensor->data, 0) : tables[in->index].numbers[bits];
        }
        table->numbers[bits] = (float)apply(node, x);
    }
}

/* A table takes the name of the last op that it computes. */
static om_status replace(om_node *node, const tabulated *table) {
    om_qtable_attrs attrs;
    bool changes = table->source->dtype != node->out->dtype;
    for (int bits = 0; bits < BYTES; bits++) {
        attrs.bytes[bits] = (uint8_t)(int32_t)table->numbers[bits];
        changes = changes || attrs.bytes[bits] != bits;
    }
    if (!changes) {
        node->out->stand_in = table->source;
        return OM_OK;
    }
    const om_node *last = node->in[0]->producer;
    bool computes = last && (last->op->scalar || last->op == &om_op_qtable);
    om_node lookup = om_node_like(node, &om_op_qtable, table->source, &attrs);
    memcpy(lookup.name, (computes ? last : node)->name, sizeof lookup.name);
    return om_node_replace(node, &lookup);
}

om_status om_tabulate(om_graph *graph) {
    tabulated *tables = om_alloc((size_t)graph->value_count, sizeof *tables);
    om_status status = tables ? OM_OK : OM_ERROR_MEMORY;
    for (int i = 0; status == OM_OK && i < graph->node_count; i++) {
        om_node *node = graph->nodes[i];
        om_follow_stand_ins(node);
        tabulated *table = &tables[node->out->index];
        if ((table->source = common_source(tables, node))) {
            fill(tables, node, table);
            status = om_dtype_is_byte(node->out->dtype) ? replace(node, table) : OM_OK;
        }
    }
    om_free(tables);
    om_finish_rewriting(graph);
    return status;
}
