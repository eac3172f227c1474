/* A node of a later sweep reads a fresh copy of each value that is not worth keeping that long. A
 * value's stand_in is its latest copy. */
#include "core/error.h"
#include "core/memory.h"
#include "ops/elementwise.h"
#include "passes/checkpoints.h"
#include "passes/passes.h"

enum { LONGEST_CHAIN = 8, MOST_BASES = 2 };

/* Copying statistics would save nothing, and put steps between a convolution and its loops. */
enum { MOST_STATISTICS = 8192 };

typedef struct history {
    int last_sweep; /* That reads it later; 0 if none does. */
    /* Values that are kept anyway, from which a few elementwise ops lead here. */
    const om_value *bases[MOST_BASES];
    int base_count, chain;
} history;

static bool is_older(const om_value *value, int sweep) {
    return value && value->producer && value->producer->sweep < sweep;
}

static bool add_base(history *own, const om_value *base) {
    for (int i = 0; i < own->base_count; i++) {
        if (own->bases[i] == base) {
            return true;
        }
    }
    if (own->base_count == MOST_BASES) {
        return false;
    }
    own->bases[own->base_count++] = base;
    return true;
}

static bool find_bases(const om_node *node, const history *histories, history *own) {
    own->chain = 1;
    for (int i = 0; i < OM_MAX_ELEMENT_INPUTS && node->in[i]; i++) {
        const om_value *in = node->in[i];
        const history *past = &histories[in->index];
        if (!om_shape_equal(&in->shape, &node->out->shape)) {
            continue;
        }
        bool fits = past->base_count || ((past->last_sweep || !in->producer) && add_base(own, in));
        for (int j = 0; j < past->base_count; j++) {
            fits = fits && add_base(own, past->bases[j]);
        }
        if (!fits) {
            return false;
        }
        own->chain += past->chain;
    }
    /* From one base, as for a normalized activation, a copy reads no more than the value would
     * take. From two, as for every other residual sum, it pays only if it is made once. */
    return own->chain <= LONGEST_CHAIN &&
           (own->base_count == 1 || (own->base_count && own->last_sweep <= 1));
}

static om_status drop_cheap_values(const om_graph *graph, bool *dropped) {
    history *histories = om_alloc((size_t)graph->value_count, sizeof *histories);
    if (!histories) {
        return OM_ERROR_MEMORY;
    }
    for (int i = 0; i < graph->node_count; i++) {
        const om_node *node = graph->nodes[i];
        for (int input = 0; input < OM_MAX_OP_INPUTS; input++) {
            if (is_older(node->in[input], node->sweep)) {
                histories[node->in[input]->index].last_sweep = node->sweep;
            }
        }
    }
    for (int i = 0; i < graph->node_count; i++) {
        const om_node *node = graph->nodes[i];
        if (node->op->element && om_shape_count(&node->out->shape) > MOST_STATISTICS) {
            history own = histories[node->out->index];
            dropped[node->out->index] = find_bases(node, histories, &own);
            if (dropped[node->out->index]) {
                histories[node->out->index] = own;
            }
        }
    }
    om_free(histories);
    return OM_OK;
}

typedef struct copier {
    om_graph *graph;
    const bool *dropped;
    int known_values; /* Copies are not among them. */
    om_value **stack;
    int position, sweep; /* Of the node that reads the copies. */
} copier;

/* What a node of this sweep reads for value; NULL if that is a copy still to be made. */
static om_value *source_of(const copier *c, om_value *value) {
    if (!is_older(value, c->sweep) || value->index >= c->known_values ||
        !c->dropped[value->index]) {
        return value;
    }
    return is_older(value->stand_in, c->sweep) ? NULL : value->stand_in;
}

/* Points node at its sources. Returns the first input that has none yet, or NULL. */
static om_value *redirect(const copier *c, om_node *node) {
    for (int i = 0; i < OM_MAX_OP_INPUTS; i++) {
        om_value *source = source_of(c, node->in[i]);
        if (node->in[i] && !source) {
            return node->in[i];
        }
        node->in[i] = source;
    }
    return NULL;
}

static om_status copy_value(copier *c, om_value *value) {
    int count = 0;
    c->stack[count++] = value;
    while (count) {
        om_value *top = c->stack[count - 1];
        om_node copy = *top->producer;
        copy.sweep = c->sweep;
        c->stack[count] = redirect(c, &copy);
        if (c->stack[count]) {
            count++;
        } else if ((top->stand_in = om_graph_insert(c->graph, c->position++, &copy, top))) {
            count--;
        } else {
            return OM_ERROR_MEMORY;
        }
    }
    return OM_OK;
}

om_status om_recompute(om_graph *graph) {
    size_t values = (size_t)graph->value_count;
    bool *dropped = om_alloc(values, sizeof *dropped);
    copier c = {graph, dropped, graph->value_count, om_alloc(values + 1, sizeof(om_value *)), 0, 0};
    om_status status = dropped && c.stack ? drop_cheap_values(graph, dropped) : OM_ERROR_MEMORY;
    if (status == OM_OK) {
        status = om_choose_checkpoints(graph, dropped);
    }
    for (; status == OM_OK && c.position < graph->node_count; c.position++) {
        om_node *node = graph->nodes[c.position];
        c.sweep = node->sweep;
        for (om_value *missing; status == OM_OK && (missing = redirect(&c, node));) {
            status = copy_value(&c, missing);
        }
    }
    om_graph_forget_stand_ins(graph);
    om_free(dropped);
    om_free(c.stack);
    om_graph_prune(graph);
    return status;
}
