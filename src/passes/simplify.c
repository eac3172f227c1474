/* One walk in order. A value that is replaced names its replacement in stand_in. */
#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/random.h"
#include "ops/elementwise.h"
#include "ops/identity.h"
#include "ops/movement.h"
#include "passes/passes.h"

/* Enough for any layer's statistics, and too little to slow compiling. */
enum { MOST_FOLDED_ELEMENTS = 1 << 16 };

static om_value *current(om_value *value) {
    return value && value->stand_in ? value->stand_in : value;
}

static bool is_foldable(const om_node *node) {
    int64_t count = om_shape_count(&node->out->shape);
    bool foldable = (node->op->scalar || node->op == &om_op_reshape) &&
                    om_dtype_is_float(node->out->dtype) && count <= MOST_FOLDED_ELEMENTS;
    bool fills = false;
    for (int i = 0; foldable && i < OM_MAX_ELEMENT_INPUTS && node->in[i]; i++) {
        const om_value *in = node->in[i];
        fills = fills || om_shape_count(&in->shape) == count;
        foldable = in->tensor && in->layout == OM_NCHW &&
                   (om_shape_count(&in->shape) == count || om_shape_count(&in->shape) == 1);
    }
    return foldable && fills;
}

static om_status fold(om_graph *graph, const om_node *node) {
    om_value *out = node->out;
    OM_TRY(om_graph_add_zeros(graph, &out->shape, out->dtype, &out->stand_in));
    int64_t steps[OM_MAX_ELEMENT_INPUTS];
    int arity = 0;
    for (; arity < OM_MAX_ELEMENT_INPUTS && node->in[arity]; arity++) {
        steps[arity] = om_shape_count(&node->in[arity]->shape) > 1;
    }
    for (int64_t index = om_shape_count(&out->shape) - 1; index >= 0; index--) {
        double x[OM_MAX_ELEMENT_INPUTS] = {0};
        for (int i = 0; i < arity; i++) {
            x[i] = om_number_at(node->in[i]->tensor->data, node->in[i]->dtype, index * steps[i]);
        }
        om_set_number(out->stand_in->tensor->data, out->dtype, index,
                      node->op->scalar ? node->op->scalar(x) : x[0]);
    }
    return OM_OK;
}

static bool changes_nothing(const om_node *node) {
    return (node->op == &om_op_identity || node->op == &om_op_reshape ||
            node->op->element == OM_ELEMENT_COPY) &&
           om_shape_equal(&node->in[0]->shape, &node->out->shape);
}

static bool undoes_transpose(const om_node *node, const om_node *source) {
    bool undoes = node->op == &om_op_transpose && source && source->op == &om_op_transpose;
    for (int axis = 0; undoes && axis < node->out->shape.rank; axis++) {
        int64_t middle = ((const om_transpose_attrs *)node->attrs)->axes[axis];
        undoes = ((const om_transpose_attrs *)source->attrs)->axes[middle] == axis;
    }
    return undoes;
}

/* Rules make their numbers anew each time, so a constant of one element counts by its bits. */
static bool is_number(const om_value *value) {
    return value && value->tensor && value->shape.rank == 0;
}

static uint64_t key_of(const om_value *value) {
    uint64_t key = value ? (uint64_t)value->index : 0;
    if (is_number(value)) {
        key = 0;
        memcpy(&key, value->tensor->data, om_value_bytes(value));
    }
    return key;
}

static bool computes_the_same(const om_node *a, const om_node *b) {
    bool same = a->op == b->op && om_shape_equal(&a->out->shape, &b->out->shape) &&
                a->out->dtype == b->out->dtype &&
                memcmp(a->attrs, b->attrs, a->op->attrs_size) == 0;
    for (int i = 0; same && i < OM_MAX_OP_INPUTS; i++) {
        same = a->in[i] == b->in[i] ||
               (is_number(a->in[i]) && is_number(b->in[i]) && a->in[i]->dtype == b->in[i]->dtype &&
                key_of(a->in[i]) == key_of(b->in[i]));
    }
    return same;
}

/* Returns the first node seen that computes the same, which may be this one. */
static const om_node *intern(const om_node **table, size_t size, const om_node *node) {
    uint64_t hash = (uint64_t)om_shape_count(&node->out->shape);
    for (int i = 0; i < OM_MAX_OP_INPUTS && node->in[i]; i++) {
        hash = om_random_bits(hash, key_of(node->in[i]));
    }
    size_t slot = hash % size;
    while (table[slot] && !computes_the_same(table[slot], node)) {
        slot = (slot + 1) % size;
    }
    return table[slot] = table[slot] ? table[slot] : node;
}

static om_status simplify_node(om_graph *graph, om_node *node, const om_node **table, size_t size) {
    for (int i = 0; i < OM_MAX_OP_INPUTS; i++) {
        node->in[i] = current(node->in[i]);
    }
    const om_node *source = node->in[0] ? node->in[0]->producer : NULL;
    if (node->op == &om_op_reshape && source && source->op == &om_op_reshape) {
        node->in[0] = source->in[0];
    }
    if (node->in[0] && changes_nothing(node)) {
        node->out->stand_in = node->in[0];
        return OM_OK;
    }
    if (undoes_transpose(node, source)) {
        node->out->stand_in = source->in[0];
        return OM_OK;
    }
    if (is_foldable(node)) {
        return fold(graph, node);
    }
    const om_node *first = intern(table, size, node);
    node->out->stand_in = first != node ? first->out : NULL;
    return OM_OK;
}

om_status om_simplify(om_graph *graph) {
    om_graph_prune(graph);
    size_t size = 2 * (size_t)graph->node_count + 1;
    const om_node **table = om_alloc(size, sizeof(om_node *));
    om_status status = table ? OM_OK : OM_ERROR_MEMORY;
    for (int i = 0; status == OM_OK && i < graph->node_count; i++) {
        status = simplify_node(graph, graph->nodes[i], table, size);
    }
    for (int i = 0; i < graph->output_count; i++) {
        graph->outputs[i].value = current(graph->outputs[i].value);
    }
    om_graph_forget_stand_ins(graph);
    om_free(table);
    om_graph_prune(graph);
    return status;
}
