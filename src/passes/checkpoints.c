#include "passes/checkpoints.h"

#include "core/memory.h"

#include <math.h>

/* The moment before a node. */
typedef struct moment {
    double alive;    /* Bytes made before it and read from it on. */
    double written;  /* Bytes that the nodes before it could not keep inside a loop. */
    int last_reader; /* Of the node's own result. */
} moment;

/* made_at counts from 1, and is 0 again afterwards. */
static void measure(om_node *const *nodes, int count, int *made_at, moment *moments) {
    for (int i = 0; i < count; i++) {
        const om_node *node = nodes[i];
        made_at[node->out->index] = i + 1;
        moments[i].last_reader = i;
        for (int input = 0; input < OM_MAX_OP_INPUTS; input++) {
            if (node->in[input] && made_at[node->in[input]->index]) {
                moments[made_at[node->in[input]->index] - 1].last_reader = i;
            }
        }
    }
    for (int i = 0; i < count; i++) {
        const om_node *node = nodes[i];
        made_at[node->out->index] = 0;
        double bytes = (double)om_value_bytes(node->out);
        moments[i + 1].alive += moments[i].alive + bytes;
        moments[moments[i].last_reader + 1].alive -= bytes;
        moments[i + 1].written = moments[i].written + (node->op->element ? 0 : bytes);
    }
}

/* The best heavy node to start the next stretch with, or count if the rest is the last stretch. */
static int next_cut(om_node *const *nodes, const moment *moments, int count, int first,
                    double wanted) {
    int best = count;
    for (int i = first + 1; i < count; i++) {
        double written = moments[i].written - moments[first].written;
        if (written > 1.5 * wanted && best < count) {
            break;
        }
        if (nodes[i]->op->flops && written >= 0.5 * wanted &&
            (best == count || moments[i].alive < moments[best].alive)) {
            best = i;
        }
    }
    return best;
}

static om_status cut_run(om_node *const *nodes, int count, int *made_at, bool *dropped) {
    const double smallest_share = 1.0 / 256; /* Of the largest value. Statistics are below it. */
    int heavy = 1;
    double largest = 0;
    for (int i = 0; i < count; i++) {
        heavy += nodes[i]->op->flops != NULL;
        largest = fmax(largest, (double)om_value_bytes(nodes[i]->out));
    }
    moment *moments = om_alloc((size_t)count + 1, sizeof *moments);
    if (!moments) {
        return OM_ERROR_MEMORY;
    }
    measure(nodes, count, made_at, moments);
    for (int i = 0, end = 0; i < count; i++) {
        if (i == end) {
            end = next_cut(nodes, moments, count, i, moments[count].written / sqrt(heavy));
        }
        /* The last stretch is differentiated at once, so it stays. */
        dropped[nodes[i]->out->index] =
            end < count && moments[i].last_reader < end && !nodes[i]->op->reduction &&
            (double)om_value_bytes(nodes[i]->out) >= smallest_share * largest;
    }
    om_free(moments);
    return OM_OK;
}

om_status om_choose_checkpoints(const om_graph *graph, bool *dropped) {
    int *made_at = om_alloc((size_t)graph->value_count, sizeof *made_at);
    om_status status = made_at ? OM_OK : OM_ERROR_MEMORY;
    for (int first = 0, end = 0; status == OM_OK && first < graph->node_count; first = end) {
        const om_node *start = graph->nodes[first];
        while (end < graph->node_count && graph->nodes[end]->sweep == start->sweep &&
               graph->nodes[end]->recomputable == start->recomputable) {
            end++;
        }
        if (start->recomputable) {
            status = cut_run(graph->nodes + first, end - first, made_at, dropped);
        }
    }
    om_free(made_at);
    return status;
}
