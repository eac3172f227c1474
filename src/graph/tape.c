#include "graph/tape.h"

#include "core/memory.h"
#include "core/options.h"
#include "graph/context.h"

OM_ENDS_WITH(om_tape_options, reserved);

static om_tape_entry *append(om_tape *tape, om_value *value) {
    om_tape_entry *entries = om_with_room(tape->entries, tape->count, sizeof *entries);
    if (!entries) {
        return NULL;
    }
    tape->entries = entries;
    entries[tape->count] = (om_tape_entry){.value = om_value_retain(value, false)};
    value->tape_entry[tape->slot] = ++tape->count;
    return &entries[tape->count - 1];
}

/* Integers have a derivative of zero, and are left out. But bytes from an op with no rules, and the
 * integers made of them, are followed, so that a sweep that needs them can refuse. */
static bool is_followed(const om_node *node, unsigned active) {
    bool followed = om_dtype_is_float(node->out->dtype) ||
                    (om_dtype_is_byte(node->out->dtype) && !node->op->jvp && !node->op->vjp);
    for (int input = 0; input < OM_MAX_OP_INPUTS; input++) {
        followed =
            followed || (active & OM_IN(input) && !om_dtype_is_float(node->in[input]->dtype));
    }
    return followed;
}

om_status om_tape_record(om_tape *tape, const om_node *node) {
    unsigned active = 0;
    unsigned held = 0;
    for (int input = 0; input < OM_MAX_OP_INPUTS; input++) {
        if (om_tape_has(tape, node->in[input]) && !(node->op->flat_inputs & OM_IN(input))) {
            active |= OM_IN(input);
            held |= node->op->reads[input];
        }
    }
    if (tape->sweeping || !active || !is_followed(node, active)) {
        return OM_OK;
    }
    om_tape_entry *entry = append(tape, node->out);
    if (!entry || !(entry->node = om_node_copy(node))) {
        return OM_ERROR_MEMORY;
    }
    entry->active = active;
    entry->held = held;
    om_value_retain(node->out, held & OM_RESULT);
    for (int input = 0; input < OM_MAX_OP_INPUTS; input++) {
        if (node->in[input]) {
            om_value_retain(node->in[input], held & OM_IN(input));
        }
    }
    return OM_OK;
}

void om_tape_entry_drop_node(om_tape_entry *entry) {
    if (entry->node) {
        for (int input = 0; input < OM_MAX_OP_INPUTS; input++) {
            om_value_release(entry->node->in[input], entry->held & OM_IN(input));
        }
        om_value_release(entry->node->out, entry->held & OM_RESULT);
        om_node_free(entry->node);
        entry->node = NULL;
    }
}

void om_tape_free(om_tape *tape) {
    for (int i = 0; i < tape->count; i++) {
        om_tape_entry *entry = &tape->entries[i];
        om_tape_entry_drop_node(entry);
        om_value_release(entry->derivative, true);
        entry->value->tape_entry[tape->slot] = 0;
        om_value_release(entry->value, false);
    }
    om_free(tape->entries);
    om_free(tape);
}

static om_status watch(const om_context *ctx, om_tape *tape, int position, om_value *input) {
    OM_TRY(om_context_check_value(ctx, input));
    if (!om_dtype_is_float(input->dtype)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "input %d, %s %s, is not floating-point", position,
                       om_dtype_name(input->dtype), om_shape_format(&input->shape).text);
    }
    if (om_tape_has(tape, input)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "inputs %d and %d are the same value",
                       input->tape_entry[tape->slot] - 1, position);
    }
    return append(tape, input) ? OM_OK : OM_ERROR_MEMORY;
}

int om_free_tape_slot(const om_context *ctx) {
    for (int slot = 0; slot < OM_MAX_TAPES; slot++) {
        if (!ctx->tapes[slot]) {
            return slot;
        }
    }
    return -1;
}

bool om_tape_is_open(const om_context *ctx, const om_tape *tape) {
    for (int slot = 0; ctx && tape && slot < OM_MAX_TAPES; slot++) {
        if (ctx->tapes[slot] == tape) {
            return !tape->sweeping;
        }
    }
    return false;
}

static om_status open_tape(om_context *ctx, int count, om_value *const *inputs,
                           const om_tape_options *given, om_tape **tape) {
    om_tape_options options;
    OM_TRY(om_options_read(&options, sizeof options, given));
    if (count < 0 || (count > 0 && !inputs)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the count is negative, or the inputs are NULL");
    }
    OM_TRY(om_options_check_reserved(options.reserved | (options.recompute & ~1)));
    int slot = om_free_tape_slot(ctx);
    if (slot < 0) {
        return OM_FAIL(OM_ERROR_LIMIT, "%d tapes are open, which is the limit", OM_MAX_TAPES);
    }
    *tape = ctx->tapes[slot] = om_alloc(1, sizeof **tape);
    if (!*tape) {
        return OM_ERROR_MEMORY;
    }
    **tape = (om_tape){.input_count = count,
                       .slot = slot,
                       .scope = ctx->graph.scope,
                       .recomputes = options.recompute};
    for (int i = 0; i < count; i++) {
        OM_TRY(watch(ctx, *tape, i, inputs[i]));
    }
    return OM_OK;
}

om_tape *om_tape_open(om_context *ctx, int count, om_value *const *inputs,
                      const om_tape_options *options) {
    om_tape *tape = NULL;
    bool opened =
        om_context_usable(ctx) &&
        om_context_accept(ctx, open_tape(ctx, count, inputs, options, &tape), "om_tape_open");
    return opened ? tape : NULL;
}
