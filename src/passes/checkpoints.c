#include "passes/checkpoints.h"

#include "core/memory.h"

#include <math.h>

/* The moment before a node. */
typedef struct moment {
    double alive;    /* Bytes made before it and read from it on. */
    double written;  /* Bytes that the nodes before it could not keep inside a loop. */
    int last_reader; /* Of the node's own result. */
} moment;

static void measure(const om_graph *graph, int count, int *made_at, moment *moments) {
    for (int i = 0; i < count; i++) {
        const om_node *node = graph->nodes[i];
        made_at[node->out->index] = moments[i].last_reader = i;
        for (int input = 0; input < OM_MAX_OP_INPUTS; input++) {
            if (node->in[input] && node->in[input]->producer) {
                moments[made_at[node->in[input]->index]].last_reader = i;
            }
        }
    }
    for (int i = 0; i < count; i++) {
        const om_node *node = graph->nodes[i];
        double bytes = (double)om_value_bytes(node->out);
        moments[i + 1].alive += moments[i].alive + bytes;
        moments[moments[i].last_reader + 1].alive -= bytes;
        moments[i + 1].written = moments[i].written + (node->op->element ? 0 : bytes);
    }
}

/* The best heavy node to start the next stretch with, or count if the rest is the last stretch. */
static int next_cut(const om_graph *graph, const moment *moments, int count, int first,
                    double wanted) {
    int best = count;
    for (int i = first + 1; i < count; i++) {
        double written = moments[i].written - moments[first].written;
        if (written > 1.5 * wanted && best < count) {
            break;
        }
        if (graph->nodes[i]->op->flops && written >= 0.5 * wanted &&
            (best == count || moments[i].alive < moments[best].alive)) {
            best = i;
        }
    }
    return best;
}

om_status om_choose_checkpoints(const om_graph *graph, bool *dropped) {
    const double smallest_share = 1.0 / 256; /* Of the largest value. Statistics are below it. */
    int count = 0;
    int heavy = 1;
    double largest = 0;
    for (; count < graph->node_count && graph->nodes[count]->sweep == 0; count++) {
        heavy += graph->nodes[count]->op->flops != NULL;
        largest = fmax(largest, (double)om_value_bytes(graph->nodes[count]->out));
    }
    int *made_at = om_alloc((size_t)graph->value_count, sizeof *made_at);
    moment *moments = made_at ? om_alloc((size_t)count + 1, sizeof *moments) : NULL;
    if (!moments) {
        om_free(made_at);
        return OM_ERROR_MEMORY;
    }
    measure(graph, count, made_at, moments);
    for (int i = 0, end = 0; i < count; i++) {
        if (i == end) {
            end = next_cut(graph, moments, count, i, moments[count].written / sqrt(heavy));
        }
        /* The last stretch is differentiated at once, so it stays. */
        const om_node *node = graph->nodes[i];
        dropped[node->out->index] = end < count && moments[i].last_reader < end &&
                                    !node->op->reduction &&
                                    (double)om_value_bytes(node->out) >= smallest_share * largest;
    }
    om_free(made_at);
    om_free(moments);
    return OM_OK;
}
