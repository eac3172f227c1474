#include "passes/cone.h"

#include "passes/min_cut.h"

#include <stdio.h>

static const om_progress *progress_of(const om_cone *cone, const om_value *value) {
    return &cone->progress[value->index];
}

static int position_in(om_value *const *values, int count, const om_value *value) {
    while (--count >= 0 && values[count] != value) {
    }
    return count;
}

static int term_of(const om_cone *cone, const om_value *value) {
    return position_in(cone->terms, cone->term_count, value);
}

static bool is_result(const om_cone *cone, const om_value *value) {
    return position_in(cone->results, cone->result_count, value) >= 0;
}

static int arity_of(const om_node *node) {
    int arity = 0;
    while (arity < OM_MAX_ELEMENT_INPUTS && node->in[arity]) {
        arity++;
    }
    return arity;
}

typedef struct search {
    om_cone *cone;
    int earlier_terms;
    bool shares;   /* A full-size term with the earlier results. */
    om_value *cut; /* What must be stored first, if anything. */
} search;

/* Returns false if value does not fit. Where the cone is full, the deepest node that has a computed
 * input, or else is one, takes the blame. depth counts the nodes that wait for this one. */
static bool add_term(search *s, om_value *value, int depth) { // NOLINT(misc-no-recursion)
    om_cone *cone = s->cone;
    const om_progress *progress = progress_of(cone, value);
    bool full_size = om_shape_equal(&value->shape, &cone->shape);
    int known = term_of(cone, value);
    if (known >= 0) {
        s->shares = s->shares || (full_size && known < s->earlier_terms);
        return true;
    }
    if (progress->stored && cone->leaf_count == cone->limits.inputs) {
        return false;
    }
    if (!progress->stored &&
        (!full_size || !progress->node->op->element ||
         cone->term_count - cone->leaf_count + depth >= cone->limits.instructions)) {
        s->cut = value;
        return false;
    }
    for (int i = 0; !progress->stored && i < arity_of(progress->node); i++) {
        if (!add_term(s, progress->node->in[i], depth + 1)) {
            for (int j = 0; !s->cut && j < i; j++) {
                om_value *sibling = progress->node->in[j];
                s->cut = progress_of(cone, sibling)->stored ? NULL : sibling;
            }
            s->cut = s->cut || depth == 0 ? s->cut : value;
            return false;
        }
    }
    cone->leaf_count += progress->stored;
    cone->terms[cone->term_count++] = value;
    return true;
}

static bool add_result(search *s, om_value *result) {
    const om_node *node = progress_of(s->cone, result)->node;
    s->cone->results[s->cone->result_count++] = result;
    return add_term(s, node->op->reduction ? node->in[0] : result, 0);
}

om_value *om_cone_start(om_cone *cone, const om_progress *progress, om_value *result) {
    cone->progress = progress;
    cone->shape = *om_loop_shape(progress[result->index].node);
    cone->layout = result->layout;
    cone->term_count = cone->leaf_count = cone->result_count = 0;
    search s = {.cone = cone};
    add_result(&s, result);
    return s.cut;
}

static bool reduces_alike(const om_cone *cone, const om_value *result) {
    bool alike = true;
    for (int i = 0; i < cone->result_count; i++) {
        alike = alike && (!progress_of(cone, cone->results[i])->node->op->reduction ||
                          om_shape_equal(&cone->results[i]->shape, &result->shape));
    }
    return alike;
}

bool om_cone_extend(om_cone *cone, om_value *result) {
    const om_node *node = progress_of(cone, result)->node;
    if (cone->result_count == cone->limits.results || is_result(cone, result) ||
        !om_fits_loop(node) || !om_shape_equal(om_loop_shape(node), &cone->shape) ||
        result->layout != cone->layout || (node->op->reduction && !reduces_alike(cone, result))) {
        return false;
    }
    search s = {.cone = cone, .earlier_terms = cone->term_count};
    int leaf_count = cone->leaf_count;
    if (add_result(&s, result) && s.shares) {
        return true;
    }
    cone->term_count = s.earlier_terms;
    cone->leaf_count = leaf_count;
    cone->result_count--;
    return false;
}

static void store_if_room(om_cone *cone, om_value *value) {
    if (cone->result_count < cone->limits.results && !is_result(cone, value)) {
        cone->results[cone->result_count++] = value;
    }
}

/* For each term, its uses inside the cone. */
static void count_uses(const om_cone *cone, int *uses) {
    for (int t = 0; t < cone->term_count; t++) {
        const om_progress *progress = progress_of(cone, cone->terms[t]);
        for (int i = 0; !progress->stored && i < arity_of(progress->node); i++) {
            uses[term_of(cone, progress->node->in[i])]++;
        }
    }
    for (int i = 0; i < cone->result_count; i++) {
        const om_node *node = progress_of(cone, cone->results[i])->node;
        if (node->op->reduction) {
            uses[term_of(cone, node->in[0])]++;
        }
    }
}

/* Arithmetic is nearly free beside memory traffic, so the choice is a minimum cut between what is
 * in memory and what later nodes need. */
void om_cone_choose_stores(om_cone *cone) {
    enum { READ_AGAIN = 2, KEEP_AND_READ = 3, WRITE_AND_READ = 4 };
    int uses[OM_MAX_TERMS] = {0};
    count_uses(cone, uses);
    om_cut_vertex vertices[OM_MAX_TERMS];
    bool has_sink = false;
    for (int t = 0; t < cone->term_count; t++) {
        om_value *value = cone->terms[t];
        const om_progress *progress = progress_of(cone, value);
        if (!progress->stored && progress->must_be_stored) {
            store_if_room(cone, value);
        }
        bool needed_later = progress->readers > uses[t];
        om_cut_vertex *vertex = &vertices[t];
        *vertex = (om_cut_vertex){.cost = needed_later ? READ_AGAIN : KEEP_AND_READ};
        if (!om_shape_equal(&value->shape, &cone->shape)) {
            vertex->cost = 0;
        } else if (!progress->stored && !is_result(cone, value)) {
            *vertex =
                (om_cut_vertex){WRITE_AND_READ, arity_of(progress->node), .sink = needed_later};
            for (int i = 0; i < vertex->input_count; i++) {
                vertex->inputs[i] = term_of(cone, progress->node->in[i]);
            }
            has_sink = has_sink || needed_later;
        }
    }
    if (has_sink) {
        om_min_cut(vertices, cone->term_count);
        for (int t = 0; t < cone->term_count; t++) {
            if (vertices[t].cut && vertices[t].input_count) {
                store_if_room(cone, cone->terms[t]);
            }
        }
    }
}

/* Each name once, and "..." in place of those that do not fit. */
static void summarize(om_loop *loop, const char *name) {
    size_t length = strlen(loop->summary);
    if (!strstr(loop->summary, name) && !strstr(loop->summary, "...")) {
        bool fits = length + strlen(name) + sizeof "++..." <= sizeof loop->summary;
        (void)snprintf(loop->summary + length, sizeof loop->summary - length, "%s%s",
                       length ? "+" : "", fits ? name : "...");
    }
}

void om_cone_to_node(const om_cone *cone, om_loop *loop, om_node *node) {
    *loop = (om_loop){.shape = cone->shape, .layout = cone->layout};
    *node = (om_node){.op = &om_op_loop, .attrs = loop};
    memcpy(node->name, progress_of(cone, cone->results[0])->node->name, sizeof node->name);
    uint8_t numbers[OM_MAX_TERMS] = {0};
    for (int t = 0; t < cone->term_count; t++) {
        const om_progress *progress = progress_of(cone, cone->terms[t]);
        if (progress->stored) {
            node->in[loop->input_count] = cone->terms[t];
            numbers[t] = (uint8_t)loop->input_count++;
            continue;
        }
        const om_node *source = progress->node;
        om_instruction step = {(uint8_t)source->op->element, (uint8_t)arity_of(source), {0}};
        for (int i = 0; i < step.arity; i++) {
            step.terms[i] = numbers[term_of(cone, source->in[i])];
        }
        numbers[t] = step.terms[0];
        if (step.element != OM_ELEMENT_COPY || is_result(cone, source->out)) {
            numbers[t] = (uint8_t)(OM_MAX_NODE_INPUTS + loop->instruction_count);
            loop->instructions[loop->instruction_count++] = step;
            summarize(loop, source->op->name);
        }
    }
    for (int i = 0; i < cone->result_count; i++) {
        const om_node *source = progress_of(cone, cone->results[i])->node;
        const om_value *term = source->op->reduction ? source->in[0] : source->out;
        loop->results[loop->result_count++] =
            (om_loop_result){numbers[term_of(cone, term)], (uint8_t)source->op->reduction};
        node->outs[i] = source->out;
        summarize(loop, source->op->name);
    }
}
