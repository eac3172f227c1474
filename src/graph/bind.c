/* Applying an op: checks, the node, and the tapes. */
#include "graph/context.h"

#include <string.h>

static om_status mismatch(const om_value *a, const om_value *b, const char *what) {
    return OM_FAIL(OM_ERROR_ARGUMENT, "%s %s and %s %s differ in %s", om_dtype_name(a->dtype),
                   om_shape_format(&a->shape).text, om_dtype_name(b->dtype),
                   om_shape_format(&b->shape).text, what);
}

om_status om_check_alike(const om_value *a, const om_value *b) {
    if (!om_shape_equal(&a->shape, &b->shape)) {
        return mismatch(a, b, "shape");
    }
    return a->dtype == b->dtype ? OM_OK : mismatch(a, b, "type");
}

om_status om_first_input_shape(const om_node *node, om_shape *shape) {
    *shape = node->in[0]->shape;
    return OM_OK;
}

om_status om_first_input_dtype(const om_node *node, om_dtype *dtype) {
    *dtype = node->in[0]->dtype;
    return OM_OK;
}

static om_status shared_float_type(const om_node *node, om_dtype *dtype) {
    const om_value *first = node->in[0];
    for (int input = 1; input < OM_MAX_OP_INPUTS; input++) {
        if (node->in[input] && node->in[input]->dtype != first->dtype) {
            return mismatch(first, node->in[input], "type");
        }
    }
    *dtype = first->dtype;
    return om_dtype_is_float(*dtype)
               ? OM_OK
               : OM_FAIL(OM_ERROR_ARGUMENT, "the input %s %s is not floating-point",
                         om_dtype_name(*dtype), om_shape_format(&first->shape).text);
}

static om_status check_inputs(const om_context *ctx, const om_node *node) {
    for (int input = 0; input < OM_MAX_OP_INPUTS; input++) {
        const om_value *value = node->in[input];
        if (input < node->op->required_inputs || value) {
            OM_TRY(om_context_check_value(ctx, value));
        }
        if (value && value->holds == 0) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "input %d is gone: no scope or tape holds it", input);
        }
    }
    return OM_OK;
}

static om_status record(om_context *ctx, om_node *node) {
    OM_TRY(check_inputs(ctx, node));
    om_value like = {0};
    OM_TRY(node->op->infer(node, &like.shape));
    OM_TRY(om_shape_check(&like.shape));
    OM_TRY((node->op->infer_dtype ? node->op->infer_dtype : shared_float_type)(node, &like.dtype));
    node->out = om_graph_insert(&ctx->graph, ctx->graph.node_count, node, &like);
    if (!node->out) {
        return OM_ERROR_MEMORY;
    }
    if (!om_context_is_tracing(ctx)) {
        /* A node may outlast its scope. It asks for no contents that are still to be computed, so
         * that those can stay inside a fused loop. */
        om_value_retain(node->out, false);
        for (int input = 0; input < OM_MAX_OP_INPUTS; input++) {
            if (node->in[input] && !node->in[input]->producer) {
                om_value_retain(node->in[input], true);
            }
        }
    }
    for (int slot = 0; slot < OM_MAX_TAPES; slot++) {
        if (ctx->tapes[slot]) {
            OM_TRY(om_tape_record(ctx->tapes[slot], node));
        }
    }
    return OM_OK;
}

static bool is_recomputable(const om_context *ctx) {
    bool wanted = false;
    for (int slot = 0; slot < OM_MAX_TAPES; slot++) {
        const om_tape *tape = ctx->tapes[slot];
        if (tape && tape->sweeping) {
            return false;
        }
        wanted = wanted || (tape && tape->recomputes);
    }
    return wanted;
}

om_value *om_bind(om_context *ctx, om_node *node) {
    if (!om_context_usable(ctx)) {
        return NULL;
    }
    *stpncpy(node->name, ctx->layer[0] ? ctx->layer : node->op->name, sizeof node->name - 1) = '\0';
    node->sweep = ctx->sweep;
    node->recomputable = is_recomputable(ctx);
    if (om_context_accept(ctx, record(ctx, node), node->op->name) && !ctx->composites) {
        om_context_catch_up(ctx);
    }
    return om_context_usable(ctx) ? node->out : NULL;
}

om_value *om_linear_jvp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    om_node again = *node;
    again.in[input] = seed;
    return om_bind(ctx, &again);
}
