/* Sweeps over a tape, forwards or backwards, that apply each op's rules. */
#include "passes/differentiate.h"
#include "graph/context.h"
#include "ops/custom.h"
#include "ops/reduce.h"

#include <ommat/ops.h>

#include <stdio.h>

om_value *om_filled_like(om_context *ctx, const om_value *like, double number) {
    return om_broadcast(ctx, om_scalar_like(ctx, like, number), om_value_rank(like),
                        om_value_dims(like));
}

static void accumulate(om_context *ctx, om_tape_entry *entry, om_value *term) {
    om_value *sum = term && entry->derivative ? om_add(ctx, entry->derivative, term) : term;
    if (sum) {
        om_value_retain(sum, true);
        om_value_release(entry->derivative, true);
        entry->derivative = sum;
    }
}

static om_status check_term(const om_context *ctx, const om_value *like, const om_value *term) {
    OM_TRY(om_context_check_value(ctx, term));
    return om_blame(om_check_alike(like, term), "a derivative does not fit");
}

/* A rule is linear in its seed, so its own VJP, at any point, is its transpose. */
static om_value *transpose_rule(om_context *ctx, om_rule *rule, const om_node *node, int input,
                                const om_value *seed_like, om_value *seed) {
    if (om_free_tape_slot(ctx) < 0) {
        om_set_error("transposing its rule nests past %d tapes; an op whose rule applies it to the "
                     "seed needs both rules",
                     OM_MAX_TAPES);
        return om_context_fail(ctx, OM_ERROR_LIMIT, om_op_name(node));
    }
    om_value *point = om_filled_like(ctx, seed_like, 0);
    om_tape *tape = om_tape_open(ctx, 1, &point, NULL);
    om_value *image = rule(ctx, node, input, point);
    om_value *result = NULL;
    if (image && om_context_accept(ctx, check_term(ctx, seed, image), om_op_name(node))) {
        om_vjp(ctx, tape, 1, 1, &image, &seed, &result);
    }
    return result;
}

static om_value *apply_rule(om_context *ctx, const om_node *node, int input, om_value *seed,
                            bool reverse) {
    const om_op *op = node->op;
    om_rule *rule = reverse ? op->vjp : op->jvp;
    om_rule *other = reverse ? op->jvp : op->vjp;
    const om_value *like = reverse ? node->in[input] : node->out;
    if (!om_dtype_is_float(like->dtype)) {
        om_set_error("no derivative passes through quantized values; for a straight-through "
                     "estimate, use x + om_stop_gradient(rounded - x)");
        return om_context_fail(ctx, OM_ERROR_UNSUPPORTED, om_op_name(node));
    }
    if (!rule && !other) {
        om_set_error("the op has no derivative rule");
        return om_context_fail(ctx, OM_ERROR_UNSUPPORTED, om_op_name(node));
    }
    om_scope_open(ctx); /* Ends a transposition's tape, whatever happens. */
    om_value *term = rule || op->element ? (rule ? rule : other)(ctx, node, input, seed)
                                         : transpose_rule(ctx, other, node, input, like, seed);
    if (term && op->element && reverse) {
        term = om_sum_to(ctx, term, &like->shape);
    } else if (term && op->element && !om_shape_equal(&term->shape, &like->shape)) {
        term = om_broadcast(ctx, term, like->shape.rank, like->shape.dims);
    }
    om_keep(ctx, term);
    om_scope_close(ctx);
    bool fits = om_context_usable(ctx) && term &&
                om_context_accept(ctx, check_term(ctx, like, term), om_op_name(node));
    return fits ? term : NULL;
}

static void differentiate_entry(om_context *ctx, om_tape *tape, om_tape_entry *entry,
                                bool reverse) {
    const om_node *node = entry->node;
    om_context_name_layer(ctx, strcmp(node->name, node->op->name) != 0 ? node->name : "");
    om_scope_open(ctx);
    for (int input = 0; input < OM_MAX_OP_INPUTS; input++) {
        if (entry->active & OM_IN(input)) {
            om_tape_entry *of_input = om_tape_entry_of(tape, node->in[input]);
            om_value *seed = (reverse ? entry : of_input)->derivative;
            if (seed && om_context_usable(ctx)) {
                accumulate(ctx, reverse ? of_input : entry,
                           apply_rule(ctx, node, input, seed, reverse));
            }
        }
    }
    om_scope_close(ctx);
}

static void drop_derivative(om_tape_entry *entry) {
    om_value_release(entry->derivative, true);
    entry->derivative = NULL;
}

/* An eager context runs the light ops between two heavy ones together, and frees as it goes. */
static void finish_entry(om_context *ctx, om_tape_entry *entry) {
    enum { MOST_PENDING = 256 };
    bool heavy = entry->node->op->flops != NULL;
    om_tape_entry_drop_node(entry);
    if (heavy || ctx->graph.node_count > MOST_PENDING) {
        om_context_catch_up(ctx);
    }
}

static om_value *result_of(om_context *ctx, const om_tape *tape, const om_value *value) {
    om_value *derivative =
        om_tape_has(tape, value) ? om_tape_entry_of(tape, value)->derivative : NULL;
    return om_keep(ctx,
                   derivative ? om_context_adopt(ctx, derivative) : om_filled_like(ctx, value, 0));
}

typedef struct sweep {
    const char *name;
    om_tape *tape;
    int input_count, output_count;
    om_value *const *outputs, *const *seeds;
    om_value **results;
    bool reverse;
} sweep;

static void sweep_backwards(om_context *ctx, const sweep *job) {
    om_tape *tape = job->tape;
    for (int j = 0; j < job->output_count; j++) {
        if (om_tape_has(tape, job->outputs[j])) {
            accumulate(ctx, om_tape_entry_of(tape, job->outputs[j]), job->seeds[j]);
        }
    }
    for (int i = tape->count - 1; i >= tape->input_count && om_context_usable(ctx); i--) {
        differentiate_entry(ctx, tape, &tape->entries[i], true);
        drop_derivative(&tape->entries[i]);
        finish_entry(ctx, &tape->entries[i]);
    }
    for (int i = 0; i < tape->input_count; i++) {
        job->results[i] = result_of(ctx, tape, tape->entries[i].value);
    }
}

/* Counts the outputs and the entries that need each entry's tangent. */
static void count_readers(const sweep *job) {
    om_tape *tape = job->tape;
    for (int j = 0; j < job->output_count; j++) {
        if (om_tape_has(tape, job->outputs[j])) {
            om_tape_entry_of(tape, job->outputs[j])->readers++;
        }
    }
    for (int i = tape->count - 1; i >= tape->input_count; i--) {
        const om_tape_entry *entry = &tape->entries[i];
        for (int input = 0; entry->readers && input < OM_MAX_OP_INPUTS; input++) {
            if (entry->active & OM_IN(input)) {
                om_tape_entry_of(tape, entry->node->in[input])->readers++;
            }
        }
    }
}

static void sweep_forwards(om_context *ctx, const sweep *job) {
    om_tape *tape = job->tape;
    count_readers(job);
    for (int i = 0; i < tape->input_count; i++) {
        accumulate(ctx, &tape->entries[i], job->seeds[i]);
    }
    for (int i = tape->input_count; i < tape->count && om_context_usable(ctx); i++) {
        om_tape_entry *entry = &tape->entries[i];
        if (entry->readers) {
            differentiate_entry(ctx, tape, entry, false);
        }
        for (int input = 0; entry->readers && input < OM_MAX_OP_INPUTS; input++) {
            const om_value *value = entry->node->in[input];
            if (entry->active & OM_IN(input) && --om_tape_entry_of(tape, value)->readers == 0) {
                drop_derivative(om_tape_entry_of(tape, value));
            }
        }
        finish_entry(ctx, entry);
    }
    for (int j = 0; j < job->output_count; j++) {
        job->results[j] = result_of(ctx, tape, job->outputs[j]);
    }
}

static om_status check_seed(const om_context *ctx, const om_value *like, const om_value *seed,
                            const char *what, int position) {
    char subject[32];
    (void)snprintf(subject, sizeof subject, "%s %d", what, position);
    OM_TRY(om_blame(om_context_check_value(ctx, seed), subject));
    return om_blame(om_check_alike(like, seed), subject);
}

static om_status check(const om_context *ctx, const sweep *job) {
    if (!om_tape_is_open(ctx, job->tape)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the tape is not open: each is used once, in its scope");
    }
    if (job->input_count != job->tape->input_count) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the tape has %d inputs, not %d", job->tape->input_count,
                       job->input_count);
    }
    bool has_inputs = job->input_count > 0;
    if (job->output_count < 1 || !job->outputs || (!job->seeds && (job->reverse || has_inputs)) ||
        (!job->results && (!job->reverse || has_inputs))) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "there are no outputs, or an array is NULL");
    }
    for (int j = 0; j < job->output_count; j++) {
        const om_value *output = job->outputs[j];
        OM_TRY(om_context_check_value(ctx, output));
        if (!om_dtype_is_float(output->dtype)) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "output %d is not floating-point", j);
        }
        OM_TRY(job->reverse ? check_seed(ctx, output, job->seeds[j], "cotangent", j) : OM_OK);
    }
    for (int i = 0; !job->reverse && i < job->tape->input_count; i++) {
        if (job->seeds[i]) {
            OM_TRY(check_seed(ctx, job->tape->entries[i].value, job->seeds[i], "tangent", i));
        }
    }
    return OM_OK;
}

static void run_sweep(om_context *ctx, const sweep *job) {
    om_tape *tape = job->tape;
    bool open = om_tape_is_open(ctx, tape);
    int result_count = job->reverse ? job->input_count : job->output_count;
    if (om_context_usable(ctx) && om_context_accept(ctx, check(ctx, job), job->name)) {
        char layer[OM_NAME_BYTES];
        memcpy(layer, ctx->layer, sizeof layer);
        ctx->sweep += !ctx->composites; /* One inside a rule is part of that rule's. */
        tape->sweeping = true;
        om_composite_open(ctx);
        (job->reverse ? sweep_backwards : sweep_forwards)(ctx, job);
        om_context_name_layer(ctx, layer);
        om_composite_close(ctx, NULL);
    }
    if (open) {
        ctx->tapes[tape->slot] = NULL;
        om_tape_free(tape);
    }
    for (int i = 0; !om_context_usable(ctx) && job->results && i < result_count; i++) {
        job->results[i] = NULL;
    }
}

void om_vjp(om_context *ctx, om_tape *tape, int input_count, int output_count,
            om_value *const *outputs, om_value *const *cotangents, om_value **gradients) {
    run_sweep(ctx, &(sweep){"om_vjp", tape, input_count, output_count, outputs, cotangents,
                            gradients, true});
}

void om_jvp(om_context *ctx, om_tape *tape, int input_count, int output_count,
            om_value *const *outputs, om_value *const *tangents, om_value **results) {
    run_sweep(ctx, &(sweep){"om_jvp", tape, input_count, output_count, outputs, tangents, results,
                            false});
}

om_status om_check_loss(const om_context *ctx, const om_tape *tape, const om_value *loss) {
    OM_TRY(om_context_check_value(ctx, loss));
    if (om_shape_count(&loss->shape) != 1 || !om_dtype_is_float(loss->dtype)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the loss is %s %s, not one floating-point number",
                       om_dtype_name(loss->dtype), om_shape_format(&loss->shape).text);
    }
    if (om_tape_is_open(ctx, tape) && tape->input_count && !om_tape_has(tape, loss)) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "the loss depends on none of the tape's inputs: open the tape before the "
                       "forward pass, on variables taken since the last update");
    }
    return OM_OK;
}

void om_grad(om_context *ctx, om_tape *tape, om_value *loss, int input_count,
             om_value **gradients) {
    om_value *one = NULL;
    if (om_context_usable(ctx) &&
        om_context_accept(ctx, om_check_loss(ctx, tape, loss), "om_grad")) {
        one = om_filled_like(ctx, loss, 1);
    }
    run_sweep(ctx, &(sweep){"om_grad", tape, input_count, 1, &loss, &one, gradients, true});
}
