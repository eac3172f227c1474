#include "passes/checkpoints.h"

#include "core/memory.h"

#include <math.h>

/* The moment before a node. */
typedef struct moment {
    double alive;    /* Bytes made before it and read from it on. */
    double written;  /* Bytes that the nodes before it could not keep inside a loop. */
    int last_reader; /* Of the node's own result. */
    double kept;     /* With a cut here, the least that it and earlier cuts can keep. */
    int previous_cut;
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

/* Whether cuts before heavy nodes can hold the backward pass within a budget. While it is in a
 * stretch it holds the earlier cuts' values, what the stretch writes, about as much again in
 * activations, and two gradients. */
static bool cut_within(om_node *const *nodes, moment *moments, int count, double budget) {
    for (int i = 0; i <= count; i++) {
        moments[i].kept = i ? INFINITY : 0;
    }
    for (int first = 0; first < count; first++) {
        double largest = 0;
        for (int end = first + 1; end <= count; end++) {
            largest = fmax(largest, (double)om_value_bytes(nodes[end - 1]->out));
            double written = moments[end].written - moments[first].written;
            if (moments[first].kept + 1.75 * written + 2 * largest > budget) {
                break;
            }
            double kept = moments[first].kept + moments[end].alive;
            if ((end == count || nodes[end]->op->flops) && kept <= moments[end].kept) {
                moments[end].kept = kept;
                moments[end].previous_cut = first;
            }
        }
    }
    return isfinite(moments[count].kept);
}

static void cut_within_least(om_node *const *nodes, moment *moments, int count, double largest) {
    double low = 0;
    double high = 2 * moments[count].written + 3 * largest;
    while (high - low > 0.01 * high + 1) {
        double middle = (low + high) / 2;
        *(cut_within(nodes, moments, count, middle) ? &high : &low) = middle;
    }
    cut_within(nodes, moments, count, high);
}

static om_status cut_run(om_node *const *nodes, int count, int *made_at, bool *dropped) {
    const double smallest_share = 1.0 / 256; /* Of the largest value. Statistics are below it. */
    double largest = 0;
    for (int i = 0; i < count; i++) {
        largest = fmax(largest, (double)om_value_bytes(nodes[i]->out));
    }
    moment *moments = om_alloc((size_t)count + 1, sizeof *moments);
    if (!moments) {
        return OM_ERROR_MEMORY;
    }
    measure(nodes, count, made_at, moments);
    cut_within_least(nodes, moments, count, largest);
    /* The last stretch is differentiated at once, so it stays. */
    for (int end = moments[count].previous_cut; end > 0; end = moments[end].previous_cut) {
        for (int i = moments[end].previous_cut; i < end; i++) {
            dropped[nodes[i]->out->index] =
                moments[i].last_reader < end && !nodes[i]->op->reduction &&
                (double)om_value_bytes(nodes[i]->out) >= smallest_share * largest;
        }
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
