/* Orders the nodes, and joins elementwise ops and reductions into loops.
 *
 * Heavy nodes keep their order. Elementwise ops and reshapes are lazy: they run when a heavy node
 * needs them. Reductions and outputs run as soon as they can, which is while their inputs are warm,
 * and which frees a gradient as soon as it is made. */
#include "core/error.h"
#include "core/memory.h"
#include "ops/movement.h"
#include "passes/cone.h"
#include "passes/passes.h"

/* A value is computable once nothing but lazy nodes stands between it and memory. */
typedef struct dependencies {
    int first_reader, reader_count; /* In scheduler.readers. */
    int waiting;                    /* For inputs that are not yet computable. */
    bool is_output;
    bool finished; /* Nothing will compute it again. */
    const om_value *replaces;
} dependencies;

typedef struct scheduler {
    om_graph *graph;
    om_progress *progress; /* These two by value index. */
    dependencies *needs;
    const om_node **readers;
    om_value **ready, **stack; /* ready: computable reductions and outputs, not yet stored. */
    int ready_count;
    om_cone cone;
} scheduler;

static bool is_lazy(const om_node *node) {
    return node->op->element || node->op == &om_op_reshape;
}

static bool is_stored(const scheduler *s, const om_value *value) {
    return s->progress[value->index].stored;
}

static const om_node *node_of(const scheduler *s, const om_value *value) {
    return s->progress[value->index].node;
}

static void became_computable(scheduler *s, om_value *first) {
    int count = 0;
    s->stack[count++] = first;
    while (count) {
        const dependencies *needs = &s->needs[s->stack[--count]->index];
        for (int i = 0; i < needs->reader_count; i++) {
            const om_node *reader = s->readers[needs->first_reader + i];
            dependencies *of_reader = &s->needs[reader->out->index];
            if (--of_reader->waiting > 0) {
                continue;
            }
            if (reader->op->reduction || (is_lazy(reader) && of_reader->is_output)) {
                s->ready[s->ready_count++] = reader->out;
            }
            if (is_lazy(reader)) {
                s->stack[count++] = reader->out;
            }
        }
    }
}

/* It recurses only within one cone. */
static void finish(scheduler *s, const om_value *value) { // NOLINT(misc-no-recursion)
    const om_node *node = node_of(s, value);
    if (node && !s->needs[value->index].finished) {
        s->needs[value->index].finished = true;
        for (int i = 0; i < OM_MAX_OP_INPUTS; i++) {
            if (node->in[i] && --s->progress[node->in[i]->index].readers == 0) {
                finish(s, node->in[i]);
            }
        }
    }
}

static om_status emit(scheduler *s, const om_node *node) {
    if (!om_graph_insert_node(s->graph, s->graph->node_count, node)) {
        return OM_ERROR_MEMORY;
    }
    for (int i = 0; i < OM_MAX_NODE_OUTPUTS && node->outs[i]; i++) {
        s->progress[node->outs[i]->index].stored = true;
        finish(s, node->outs[i]);
        if (!is_lazy(node_of(s, node->outs[i]))) {
            became_computable(s, node->outs[i]);
        }
    }
    return OM_OK;
}

static om_status emit_cone(scheduler *s) {
    om_loop loop;
    om_node node;
    om_cone_choose_stores(&s->cone);
    om_cone_to_node(&s->cone, &loop, &node);
    return emit(s, &node);
}

/* What must be stored before value can be, or NULL. Leaves a loop's cone in s->cone. */
static om_value *obstacle(scheduler *s, om_value *value) {
    const om_node *node = node_of(s, value);
    if (om_fits_loop(node)) {
        return om_cone_start(&s->cone, s->progress, value);
    }
    for (int i = 0; i < OM_MAX_OP_INPUTS; i++) {
        if (node->in[i] && !is_stored(s, node->in[i])) {
            return node->in[i];
        }
    }
    return NULL;
}

/* Stores whatever stands in the way of a computable value. All of that is lazy, so emitting it
 * leaves the stack alone. */
static om_status clear_way(scheduler *s, om_value *value) {
    int count = 0;
    s->stack[count++] = value;
    while (count && !is_stored(s, value)) {
        om_value *top = s->stack[count - 1];
        om_value *first = is_stored(s, top) ? NULL : obstacle(s, top);
        if (first) {
            s->stack[count++] = first;
        } else if (--count && !is_stored(s, top)) {
            OM_TRY(om_fits_loop(node_of(s, top)) ? emit_cone(s) : emit(s, node_of(s, top)));
        }
    }
    return OM_OK;
}

/* An update waits for the nodes that still need its variable, so that it can be made in place. */
static bool is_due(const scheduler *s, const om_value *value, bool at_end) {
    const om_value *variable = s->needs[value->index].replaces;
    bool may_wait = variable && !at_end && is_lazy(node_of(s, value));
    const dependencies *needs = may_wait ? &s->needs[variable->index] : NULL;
    bool due = !is_stored(s, value);
    for (int i = 0; due && needs && i < needs->reader_count; i++) {
        const om_node *reader = s->readers[needs->first_reader + i];
        const dependencies *of_reader = &s->needs[reader->out->index];
        due = of_reader->finished || (is_lazy(reader) && of_reader->waiting == 0);
    }
    return due;
}

/* Stores ready value number first, in one loop with later ones where that saves reading. */
static om_status emit_ready(scheduler *s, int first, bool at_end) {
    om_value *value = s->ready[first];
    const om_node *node = node_of(s, value);
    for (int i = first; i < s->ready_count; i++) {
        if (om_shape_equal(om_loop_shape(node_of(s, s->ready[i])), om_loop_shape(node)) &&
            is_due(s, s->ready[i], at_end)) {
            OM_TRY(clear_way(s, s->ready[i]));
        }
    }
    OM_TRY(clear_way(s, value)); /* Again, for its cone; and stores may have changed that. */
    if (is_stored(s, value)) {
        return OM_OK;
    }
    if (!om_fits_loop(node)) {
        return emit(s, node);
    }
    for (int i = first + 1; i < s->ready_count; i++) {
        if (is_due(s, s->ready[i], at_end) && om_cone_extend(&s->cone, s->ready[i])) {
            i = first; /* One that shared nothing may do so now. */
        }
    }
    return emit_cone(s);
}

/* Reductions go first, so that nothing comes between them and the convolution that they follow. */
static om_status emit_all_ready(scheduler *s, bool at_end) {
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < s->ready_count; i++) {
            if ((round || node_of(s, s->ready[i])->op->reduction) &&
                is_due(s, s->ready[i], at_end)) {
                OM_TRY(emit_ready(s, i, at_end));
            }
        }
    }
    int kept = 0;
    for (int i = 0; i < s->ready_count; i++) {
        if (!is_stored(s, s->ready[i])) {
            s->ready[kept++] = s->ready[i];
        }
    }
    s->ready_count = kept;
    return OM_OK;
}

static void find_dependencies(scheduler *s, om_node *const *nodes, int node_count) {
    const om_graph *graph = s->graph;
    for (int i = 0, next = 0; i < graph->value_count; i++) {
        om_value *value = graph->values[i];
        s->progress[i] = (om_progress){value->producer, value->uses, !value->producer, false};
        s->needs[i].first_reader = next;
        next += value->uses;
        value->producer = NULL;
    }
    for (int i = 0; i < graph->output_count; i++) {
        int index = graph->outputs[i].value->index;
        s->progress[index].must_be_stored = s->needs[index].is_output = true;
        s->needs[index].replaces = graph->outputs[i].replaces;
    }
    for (int i = 0; i < node_count; i++) {
        const om_node *node = nodes[i];
        for (int input = 0; input < OM_MAX_OP_INPUTS; input++) {
            const om_value *value = node->in[input];
            if (value) {
                dependencies *needs = &s->needs[value->index];
                s->readers[needs->first_reader + needs->reader_count++] = node;
                s->needs[node->out->index].waiting++;
                s->progress[value->index].must_be_stored |=
                    !om_fits_loop(node) || !om_shape_equal(&value->shape, om_loop_shape(node));
            }
        }
    }
}

static om_status emit_nodes(scheduler *s, om_node *const *nodes, int node_count) {
    find_dependencies(s, nodes, node_count);
    for (int i = 0; i < s->graph->value_count; i++) {
        if (!s->progress[i].node) {
            became_computable(s, s->graph->values[i]);
        }
    }
    for (int i = 0; i < node_count; i++) {
        if (!is_lazy(nodes[i]) && !nodes[i]->op->reduction) {
            OM_TRY(emit_all_ready(s, false));
            OM_TRY(clear_way(s, nodes[i]->out));
            OM_TRY(emit(s, nodes[i]));
        }
    }
    OM_TRY(emit_all_ready(s, false));
    return emit_all_ready(s, true);
}

om_status om_schedule(om_graph *graph, om_loop_limits limits) {
    size_t values = (size_t)graph->value_count;
    size_t uses = 0;
    for (size_t i = 0; i < values; i++) {
        uses += (size_t)graph->values[i]->uses;
    }
    scheduler s = {.graph = graph,
                   .cone.limits = limits,
                   .progress = om_alloc(values, sizeof *s.progress),
                   .needs = om_alloc(values, sizeof *s.needs),
                   .readers = om_alloc(uses, sizeof(om_node *)),
                   .ready = om_alloc(values, sizeof(om_value *)),
                   .stack = om_alloc(values, sizeof(om_value *))};
    om_status status = OM_ERROR_MEMORY;
    if (s.progress && s.needs && s.readers && s.ready && s.stack) {
        om_node **nodes = graph->nodes;
        int node_count = graph->node_count;
        graph->nodes = NULL;
        graph->node_count = 0;
        status = emit_nodes(&s, nodes, node_count);
        for (int i = 0; i < node_count; i++) {
            om_node_free(nodes[i]);
        }
        om_free(nodes);
    }
    om_free(s.progress);
    om_free(s.needs);
    om_free(s.readers);
    om_free(s.ready);
    om_free(s.stack);
    if (status == OM_OK) {
        om_graph_prune(graph);
    }
    return status;
}
