/* From names to slots, and from a list of nodes to an order in which they can run. */
#include "core/arithmetic.h"
#include "core/error.h"
#include "formats/onnx/elements.h"
#include "formats/onnx/program.h"

#include <stdlib.h>
#include <string.h>

/* A graph's slots are consecutive. Those of the graphs around it come before them. */
typedef struct scope {
    om_onnx_document *document;
    om_onnx_program *program;
    const struct scope *outer;
    om_onnx_slot **sorted; /* By name. */
    int first, count;
    int *producers; /* For each of its slots: a node's number plus 1, or 0. */
} scope;

// NOLINTNEXTLINE(misc-no-recursion): the check of support has bounded the nesting.
static size_t count_values(const Onnx__GraphProto *graph) {
    size_t count = graph->n_input + graph->n_initializer;
    for (size_t i = 0; i < graph->n_node; i++) {
        count += graph->node[i]->n_output + 1;
        for (size_t j = 0; j < graph->node[i]->n_attribute; j++) {
            const Onnx__GraphProto *body = graph->node[i]->attribute[j]->g;
            count += body ? count_values(body) : 0;
        }
    }
    return count;
}

static int by_name(const void *a, const void *b) {
    return strcmp((*(om_onnx_slot *const *)a)->name, (*(om_onnx_slot *const *)b)->name);
}

static void sort(const scope *own) {
    qsort((void *)own->sorted, (size_t)own->count, sizeof(om_onnx_slot *), by_name);
}

/* Among its first count, which are sorted. -1 if there is none. */
static int find(const scope *own, int count, const char *name) {
    const om_onnx_slot *key = &(om_onnx_slot){.name = name ? name : ""};
    om_onnx_slot **found = bsearch((const void *)&key, (void *)own->sorted, (size_t)count,
                                   sizeof(om_onnx_slot *), by_name);
    return found ? (int)(*found - own->program->slots) : -1;
}

static om_status look_up(const scope *own, const char *name, int *slot) {
    for (*slot = -1; own && *slot < 0; own = own->outer) {
        *slot = find(own, own->count, name);
    }
    return *slot >= 0 ? OM_OK
                      : OM_FAIL(OM_ERROR_FORMAT, "no node, input or initializer gives '%.200s'",
                                name ? name : "");
}

static int declare(scope *own, const char *name) {
    om_onnx_slot *slot = own->sorted[own->count++] = &own->program->slots[own->program->slot_count];
    slot->name = name ? name : "";
    return own->program->slot_count++;
}

static om_status make_list(const scope *own, size_t count, om_onnx_slots *list) {
    *list = (om_onnx_slots){om_onnx_alloc(own->document, count, sizeof(int)), (int)count};
    return list->at ? OM_OK : OM_ERROR_MEMORY;
}

/* The tensor takes the place of the file's bytes, so that weights are not held twice. */
static om_status add_initializer(scope *own, Onnx__TensorProto *stored) {
    om_onnx_slot *slot = &own->program->slots[declare(own, stored->name)];
    OM_TRY(om_blame(om_onnx_tensor_from(stored, &slot->tensor), slot->name));
    slot->stored = stored;
    slot->type = stored->data_type;
    if (stored->has_raw_data && stored->data_type == OM_ONNX(FLOAT)) {
        om_onnx_release(own->document, stored->raw_data.data);
        stored->raw_data.data = slot->tensor->data;
    }
    return OM_OK;
}

static om_status declare_outputs(scope *own, const Onnx__NodeProto *proto, om_onnx_node *node) {
    *node = (om_onnx_node){proto, om_onnx_find_op(proto), proto->name};
    if (!node->name || !*node->name) {
        node->name = proto->n_output ? proto->output[0] : "";
    }
    OM_TRY(make_list(own, (size_t)om_min((int64_t)proto->n_output, node->op->more_outputs + 1),
                     &node->outputs));
    for (int i = 0; i < node->outputs.count; i++) {
        node->outputs.at[i] = *proto->output[i] ? declare(own, proto->output[i]) : -1;
    }
    return OM_OK;
}

static om_status declare_all(scope *own, const Onnx__GraphProto *proto, om_onnx_graph *graph) {
    for (size_t i = 0; i < proto->n_initializer; i++) {
        OM_TRY(add_initializer(own, proto->initializer[i]));
    }
    sort(own);
    OM_TRY(make_list(own, proto->n_input, &graph->inputs));
    graph->inputs.count = 0;
    for (size_t i = 0; i < proto->n_input; i++) {
        if (find(own, (int)proto->n_initializer, proto->input[i]->name) < 0) {
            graph->inputs.at[graph->inputs.count++] = declare(own, proto->input[i]->name);
        }
    }
    for (int i = 0; i < graph->node_count; i++) {
        int first = own->count;
        OM_TRY(declare_outputs(own, proto->node[i], &graph->nodes[i]));
        while (first < own->count) {
            own->producers[first++] = i + 1;
        }
    }
    sort(own);
    for (int i = 1; i < own->count; i++) {
        if (strcmp(own->sorted[i]->name, own->sorted[i - 1]->name) == 0) {
            return OM_FAIL(OM_ERROR_FORMAT, "two values are named '%.200s'", own->sorted[i]->name);
        }
    }
    return OM_OK;
}

/* Counts the slots before end, and lists them if there is room. */
static void gather(om_onnx_slots from, int end, om_onnx_slots *to) {
    for (int i = 0; i < from.count; i++) {
        if (from.at[i] >= 0 && from.at[i] < end && to->at) {
            to->at[to->count] = from.at[i];
        }
        to->count += from.at[i] >= 0 && from.at[i] < end;
    }
}

static void gather_reads(om_onnx_node *node, int end) {
    gather(node->inputs, end, &node->reads);
    for (int i = 0; i < 2 && node->bodies[i]; i++) {
        gather(node->bodies[i]->outputs, end, &node->reads);
        for (int j = 0; j < node->bodies[i]->node_count; j++) {
            gather(node->bodies[i]->nodes[j].reads, end, &node->reads);
        }
    }
}

static om_status check_inputs(const om_onnx_op *op, const Onnx__NodeProto *proto) {
    if (proto->n_input > (size_t)op->most_inputs) {
        return OM_FAIL(OM_ERROR_FORMAT, "%s has %zu inputs, but takes at most %d", op->name,
                       proto->n_input, op->most_inputs);
    }
    for (size_t i = 0; i < (size_t)op->fewest_inputs; i++) {
        if (i == proto->n_input || !*proto->input[i]) {
            return OM_FAIL(OM_ERROR_FORMAT, "%s needs its input %zu", op->name, i);
        }
    }
    return OM_OK;
}

static om_status resolve_graph(scope own, const Onnx__GraphProto *proto, om_onnx_graph *graph);

// NOLINTNEXTLINE(misc-no-recursion): as above.
static om_status resolve_node(const scope *own, om_onnx_node *node) {
    const Onnx__NodeProto *proto = node->proto;
    OM_TRY(check_inputs(node->op, proto));
    OM_TRY(make_list(own, proto->n_input, &node->inputs));
    for (int i = 0; i < node->inputs.count; i++) {
        node->inputs.at[i] = -1;
        if (*proto->input[i]) {
            OM_TRY(look_up(own, proto->input[i], &node->inputs.at[i]));
        }
    }
    const char *const names[] = {"then_branch", "else_branch", "body"};
    for (int i = 0, count = 0; i < 3; i++) {
        const Onnx__AttributeProto *attribute = om_onnx_attribute_of(proto, names[i]);
        if (attribute && attribute->g) {
            om_onnx_graph *body = om_onnx_alloc(own->document, 1, sizeof *body);
            node->bodies[count++] = body;
            OM_TRY(
                body ? resolve_graph((scope){own->document, own->program, own}, attribute->g, body)
                     : OM_ERROR_MEMORY);
        }
    }
    gather_reads(node, own->first + own->count);
    OM_TRY(make_list(own, (size_t)node->reads.count, &node->reads));
    node->reads.count = 0;
    gather_reads(node, own->first + own->count);
    return OM_OK;
}

/* A walk in depth, which keeps the file's order where that will do. */
static om_status order_nodes(const scope *own, om_onnx_graph *graph) {
    size_t count = (size_t)graph->node_count;
    om_onnx_node *ordered = om_onnx_alloc(own->document, count, sizeof *ordered);
    int *stack = om_onnx_alloc(own->document, 2 * count, sizeof *stack);
    if (!ordered || !stack) {
        return OM_ERROR_MEMORY;
    }
    enum { DONE = -1 };
    int *visited = stack + count; /* How many of its reads. */
    for (int root = 0, placed = 0; root < graph->node_count; root++) {
        stack[0] = root;
        for (int depth = visited[root] != DONE; depth > 0;) {
            int top = stack[depth - 1];
            const om_onnx_node *node = &graph->nodes[top];
            if (visited[top] == node->reads.count) {
                ordered[placed++] = *node;
                visited[top] = DONE;
                depth--;
                continue;
            }
            int slot = node->reads.at[visited[top]++];
            int next = slot >= own->first ? own->producers[slot - own->first] - 1 : -1;
            if (next >= 0 && visited[next] > 0) {
                return OM_FAIL(OM_ERROR_FORMAT, "the graph has a cycle through '%.200s'",
                               own->program->slots[slot].name);
            }
            if (next >= 0 && visited[next] == 0) {
                stack[depth++] = next;
            }
        }
    }
    graph->nodes = ordered;
    return OM_OK;
}

static void count_readers(const scope *own, om_onnx_slots read) {
    for (int i = 0; i < read.count; i++) {
        own->program->slots[read.at[i]].readers += read.at[i] >= own->first;
    }
}

static void drop_unused_nodes(const scope *own, om_onnx_graph *graph) {
    count_readers(own, graph->outputs);
    int first = graph->node_count;
    for (int i = first - 1; i >= 0; i--) {
        const om_onnx_node *node = &graph->nodes[i];
        bool used = false;
        for (const int *slot = node->outputs.at; slot < node->outputs.at + node->outputs.count;
             slot++) {
            used = used || (*slot >= 0 && own->program->slots[*slot].readers);
        }
        if (used) {
            count_readers(own, node->reads);
            graph->nodes[--first] = *node;
        }
    }
    graph->nodes += first;
    graph->node_count -= first;
}

// NOLINTNEXTLINE(misc-no-recursion): as above.
static om_status resolve_graph(scope own, const Onnx__GraphProto *proto, om_onnx_graph *graph) {
    size_t most = count_values(proto);
    own.first = own.program->slot_count;
    own.sorted = (om_onnx_slot **)om_onnx_alloc(own.document, most, sizeof(om_onnx_slot *));
    own.producers = om_onnx_alloc(own.document, most, sizeof(int));
    graph->node_count = (int)proto->n_node;
    graph->nodes = om_onnx_alloc(own.document, proto->n_node, sizeof(om_onnx_node));
    OM_TRY(own.sorted && own.producers && graph->nodes ? declare_all(&own, proto, graph)
                                                       : OM_ERROR_MEMORY);
    for (int i = 0; i < graph->node_count; i++) {
        OM_TRY(om_blame(resolve_node(&own, &graph->nodes[i]), graph->nodes[i].name));
    }
    OM_TRY(make_list(&own, proto->n_output, &graph->outputs));
    for (int i = 0; i < graph->outputs.count; i++) {
        OM_TRY(om_blame(look_up(&own, proto->output[i]->name, &graph->outputs.at[i]), "an output"));
    }
    OM_TRY(order_nodes(&own, graph));
    drop_unused_nodes(&own, graph);
    return OM_OK;
}

om_status om_onnx_resolve(om_onnx_document *document, om_onnx_program *program) {
    size_t count = count_values(document->model->graph);
    if (count > OM_ONNX_MOST_VALUES) {
        return OM_FAIL(OM_ERROR_LIMIT, "it has %zu nodes and values, past the limit of %d", count,
                       OM_ONNX_MOST_VALUES);
    }
    program->slots = om_onnx_alloc(document, count, sizeof *program->slots);
    return program->slots
               ? resolve_graph((scope){document, program}, document->model->graph, &program->graph)
               : OM_ERROR_MEMORY;
}
