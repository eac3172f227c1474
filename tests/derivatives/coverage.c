#include "derivatives/coverage.h"

#include "backends/reference/formulas.h"
#include "graph/context.h"

enum { MOST_OPS = 256 };

/* An op declares neither its optional inputs nor their types, so its nodes have to show them. */
typedef struct op_record {
    unsigned floats, integers; /* The inputs that were seen with such a type. */
    bool integer_result, float_result;
    int reached[OM_MAX_OP_INPUTS];
} op_record;

static op_record records[MOST_OPS];

/* -1 for an op that is not registered, such as a custom one. */
static int number_of(const om_op *op) {
    for (int i = 0; om_formula_at(i); i++) {
        assert_in_range(i, 0, MOST_OPS - 1);
        if (om_formula_at(i)->op == op) {
            return i;
        }
    }
    return -1;
}

static void note_types(const om_node *node) {
    int number = number_of(node->op);
    if (number < 0) {
        return;
    }
    op_record *record = &records[number];
    *(om_dtype_is_float(node->out->dtype) ? &record->float_result : &record->integer_result) = true;
    for (int input = 0; input < OM_MAX_OP_INPUTS; input++) {
        if (node->in[input]) {
            *(om_dtype_is_float(node->in[input]->dtype) ? &record->floats : &record->integers) |=
                OM_IN(input);
        }
    }
}

/* Marks an entry as one on which an output depends. An empty value proves nothing. */
static void mark(const om_tape *tape, const om_value *value) {
    if (om_tape_has(tape, value) && om_shape_count(&value->shape) > 0) {
        om_tape_entry_of(tape, value)->readers = 1;
    }
}

/* For each op, the inputs that lie on a path from m's varied inputs to its outputs. */
static void trace(const map *m, unsigned *reached) {
    om_context ctx = {0};
    om_value *inputs[MOST_PORTS] = {0};
    om_value *varied[MOST_PORTS] = {0};
    om_value *outputs[MOST_PORTS] = {0};
    int count = 0;
    for (int i = 0; i < m->input_count; i++) {
        inputs[i] = om_variable(&ctx, m->inputs[i]);
        if (m->varied & PORT(i)) {
            varied[count++] = inputs[i];
        }
    }
    const om_tape *tape = om_tape_open(&ctx, count, varied, NULL);
    map_apply(&ctx, m, inputs, outputs);
    assert_ok(om_context_status(&ctx));
    for (int i = 0; i < ctx.graph.node_count; i++) {
        note_types(ctx.graph.nodes[i]);
    }
    for (int j = 0; j < m->output_count; j++) {
        mark(tape, outputs[j]);
    }
    for (int i = tape->count - 1; i >= tape->input_count; i--) {
        const om_tape_entry *entry = &tape->entries[i];
        int number = number_of(entry->node->op);
        for (int input = 0; entry->readers && input < OM_MAX_OP_INPUTS; input++) {
            if (entry->active & OM_IN(input)) {
                mark(tape, entry->node->in[input]);
            }
        }
        if (entry->readers && number >= 0) {
            reached[number] |= entry->active;
        }
    }
    om_context_clear(&ctx);
}

void coverage_add(const map *m) {
    unsigned reached[MOST_OPS] = {0};
    trace(m, reached);
    for (int op = 0; op < MOST_OPS; op++) {
        for (int input = 0; input < OM_MAX_OP_INPUTS; input++) {
            records[op].reached[input] += (reached[op] & OM_IN(input)) != 0;
        }
    }
}

bool coverage_would_grow(const map *m, int enough) {
    unsigned reached[MOST_OPS] = {0};
    trace(m, reached);
    bool grows = false;
    for (int op = 0; op < MOST_OPS; op++) {
        for (int input = 0; input < OM_MAX_OP_INPUTS; input++) {
            grows = grows || (reached[op] & OM_IN(input) && records[op].reached[input] < enough);
        }
    }
    return grows;
}

/* Whatever has not been shown to be an integer counts, so an op that no case uses has gaps. */
static unsigned differentiable_inputs(const om_op *op, const op_record *record) {
    bool made_by_passes = !op->infer;
    if (made_by_passes || (record->integer_result && !record->float_result)) {
        return 0;
    }
    unsigned declared = OM_IN(op->required_inputs) - 1;
    for (int input = 0; input < OM_MAX_OP_INPUTS; input++) {
        declared |= op->reads[input] ? OM_IN(input) : 0;
    }
    return ((declared & ~record->integers) | record->floats) & ~op->flat_inputs;
}

int coverage_report_gaps(void) {
    int gaps = 0;
    for (int i = 0; om_formula_at(i); i++) {
        const om_op *op = om_formula_at(i)->op;
        for (int input = 0; input < OM_MAX_OP_INPUTS; input++) {
            if (differentiable_inputs(op, &records[i]) & OM_IN(input) &&
                !records[i].reached[input]) {
                print_error("no case differentiates input %d of %s\n", input, op->name);
                gaps++;
            }
        }
    }
    return gaps;
}
