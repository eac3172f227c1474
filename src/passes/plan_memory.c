#include "core/arithmetic.h"
#include "core/memory.h"
#include "ops/loop.h"
#include "passes/passes.h"

#include <stdlib.h>

/* Memory that one value holds, or a chain of values that overwrite each other. */
typedef struct block {
    size_t bytes, offset;
    int first_step, last_step;
} block;

typedef struct lifetime {
    int last_step;
    bool is_output;
    block *home; /* NULL outside the arena. */
} lifetime;

/* Steps that are joined run at the same time. */
typedef struct span {
    int first, last;
} span;

static span span_of(const om_step *steps, int position) {
    if (steps[position].joined) {
        bool follows = position > 0 && steps[position - 1].epilogue == &steps[position];
        position += follows ? -1 : 1;
    }
    return (span){position - (steps[position].prologue != NULL),
                  position + (steps[position].epilogue != NULL)};
}

static bool reads(const om_node *node, const om_value *value) {
    bool found = false;
    for (int input = 0; input < OM_MAX_NODE_INPUTS; input++) {
        found = found || node->in[input] == value;
    }
    return found;
}

static bool may_overwrite(const om_step *step, const om_value *out, int input) {
    const om_node *node = step->node;
    return node->op == &om_op_loop ? om_loop_may_overwrite(node, out, input)
                                   : step->in_place & OM_IN(input);
}

/* The block of an input that this step reads for the last time, which out then takes. */
static block *take_over(const om_step *steps, int position, const om_value *out,
                        lifetime *lifetimes) {
    const om_step *step = &steps[position];
    const om_node *node = step->node;
    for (int input = 0; input < OM_MAX_NODE_INPUTS; input++) {
        const om_value *value = node->in[input];
        lifetime *life = value ? &lifetimes[value->index] : NULL;
        bool safe = life && life->home && life->last_step == position;
        for (int other = 0; safe && other < OM_MAX_NODE_INPUTS; other++) {
            safe = node->in[other] != value || may_overwrite(step, out, other);
        }
        for (int other = span_of(steps, position).first; safe && other < position; other++) {
            safe = !reads(steps[other].node, value);
        }
        if (safe) {
            life->last_step = -1; /* No second output may take it. */
            return life->home;
        }
    }
    return NULL;
}

static void measure_lifetimes(const om_graph *graph, lifetime *lifetimes) {
    for (int i = 0; i < graph->node_count; i++) {
        for (int input = 0; input < OM_MAX_NODE_INPUTS; input++) {
            if (graph->nodes[i]->in[input]) {
                lifetimes[graph->nodes[i]->in[input]->index].last_step = i;
            }
        }
    }
    for (int i = 0; i < graph->output_count; i++) {
        lifetimes[graph->outputs[i].value->index].is_output = true;
    }
}

static int assign_blocks(const om_graph *graph, const om_step *steps, lifetime *lifetimes,
                         block *blocks) {
    measure_lifetimes(graph, lifetimes);
    int count = 0;
    for (int i = 0; i < graph->node_count; i++) {
        om_value *const *outs = graph->nodes[i]->outs;
        for (int j = 0; j < OM_MAX_NODE_OUTPUTS && outs[j]; j++) {
            lifetime *life = &lifetimes[outs[j]->index];
            if (life->is_output) {
                continue;
            }
            life->home = take_over(steps, i, outs[j], lifetimes);
            if (!life->home) {
                life->home = &blocks[count++];
                *life->home = (block){.bytes = steps[i].result_bytes ? steps[i].result_bytes
                                                                     : om_value_bytes(outs[j]),
                                      .first_step = span_of(steps, i).first};
            }
            life->home->last_step = span_of(steps, (int)om_max(i, life->last_step)).last;
        }
    }
    return count;
}

static int larger_first(const void *left, const void *right) {
    const block *a = *(block *const *)left;
    const block *b = *(block *const *)right;
    if (a->bytes != b->bytes) {
        return a->bytes > b->bytes ? -1 : 1;
    }
    return a->first_step - b->first_step;
}

/* Largest first, each in the lowest gap among the blocks that live at the same time. The placed
 * blocks, at the start of order, are kept sorted by offset. */
static size_t place_blocks(block **order, int count) {
    qsort(order, (size_t)count, sizeof(block *), larger_first);
    size_t total = 0;
    for (int placed = 0; placed < count; placed++) {
        block *next = order[placed];
        for (int i = 0; i < placed; i++) {
            const block *other = order[i];
            bool same_time =
                other->first_step <= next->last_step && next->first_step <= other->last_step;
            if (same_time && other->offset < next->offset + next->bytes &&
                next->offset < other->offset + other->bytes) {
                next->offset = other->offset + other->bytes;
            }
        }
        int slot = placed;
        for (; slot > 0 && order[slot - 1]->offset > next->offset; slot--) {
            order[slot] = order[slot - 1];
        }
        order[slot] = next;
        total = next->offset + next->bytes > total ? next->offset + next->bytes : total;
    }
    return total;
}

om_status om_plan_memory(const om_graph *graph, const om_step *steps, size_t alignment,
                         size_t *offsets, size_t *arena_bytes) {
    lifetime *lifetimes = om_alloc((size_t)graph->value_count, sizeof *lifetimes);
    block *blocks = om_alloc((size_t)graph->value_count, sizeof *blocks);
    block **order = om_alloc((size_t)graph->value_count, sizeof(block *));
    bool allocated = lifetimes && blocks && order;
    if (allocated) {
        int count = assign_blocks(graph, steps, lifetimes, blocks);
        for (int i = 0; i < count; i++) {
            blocks[i].bytes = om_align(blocks[i].bytes, alignment);
            order[i] = &blocks[i];
        }
        *arena_bytes = place_blocks(order, count);
        for (int i = 0; i < graph->value_count; i++) {
            offsets[i] = lifetimes[i].home ? lifetimes[i].home->offset : 0;
        }
    }
    om_free(lifetimes);
    om_free(blocks);
    om_free(order);
    return allocated ? OM_OK : OM_ERROR_MEMORY;
}
