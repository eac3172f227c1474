#include "graph/context.h"

#include <stdio.h>

void om_context_close_tapes(om_context *ctx, int scope) {
    for (int slot = 0; slot < OM_MAX_TAPES; slot++) {
        if (ctx->tapes[slot] && ctx->tapes[slot]->scope >= scope) {
            om_tape_free(ctx->tapes[slot]);
            ctx->tapes[slot] = NULL;
        }
    }
}

void om_context_clear(om_context *ctx) {
    om_context_close_tapes(ctx, 0);
    om_captures_free(&ctx->captures);
    om_captures_free(&ctx->assignments);
    om_graph_free(&ctx->graph);
}

void om_context_name_layer(om_context *ctx, const char *name) {
    if (ctx) {
        *stpncpy(ctx->layer, name ? name : "", sizeof ctx->layer - 1) = '\0';
    }
}

static void stick(om_context *ctx, om_status status) {
    ctx->status = status;
    (void)snprintf(ctx->message, sizeof ctx->message, "%s", om_last_error());
}

static void stick_under_layer(om_context *ctx, om_status status) {
    if (ctx->layer[0]) {
        om_prefix_error(ctx->layer);
    }
    stick(ctx, status);
}

om_value *om_context_fail(om_context *ctx, om_status status, const char *subject) {
    if (om_context_usable(ctx)) {
        om_prefix_error(subject);
        stick_under_layer(ctx, status);
    }
    return NULL;
}

om_value *om_context_raise(om_context *ctx, om_status status, const char *message) {
    if (om_context_usable(ctx)) {
        om_set_error("%s", message ? message : "no cause was given");
        stick_under_layer(ctx, status == OM_OK ? OM_ERROR_ARGUMENT : status);
    }
    return NULL;
}

bool om_context_accept(om_context *ctx, om_status status, const char *subject) {
    if (status != OM_OK) {
        om_context_fail(ctx, status, subject);
    }
    return status == OM_OK;
}

om_status om_context_check_value(const om_context *ctx, const om_value *value) {
    if (!value) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "a required value is NULL");
    }
    if (value->graph != &ctx->graph) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "a value belongs to another context");
    }
    return OM_OK;
}

void om_context_catch_up(om_context *ctx) {
    if (ctx->flush && (ctx->graph.node_count || ctx->assignments.count)) {
        om_status status = ctx->flush(ctx);
        if (status != OM_OK && ctx->status == OM_OK) {
            stick(ctx, status); /* Compiling names the node at fault. */
        }
    }
}

om_status om_context_status(const om_context *ctx) {
    return ctx ? ctx->status : OM_ERROR_ARGUMENT;
}

const char *om_context_error(const om_context *ctx) {
    if (!ctx) {
        return "the context is NULL";
    }
    return ctx->status == OM_OK ? NULL : ctx->message;
}

void om_scope_open(om_context *ctx) {
    if (ctx) {
        ctx->graph.scope++;
    }
}

void om_scope_close(om_context *ctx) {
    if (ctx && ctx->graph.scope > 0) {
        om_context_close_tapes(ctx, ctx->graph.scope);
        if (!om_context_is_tracing(ctx)) { /* A graph needs all its values. */
            om_graph_drop_scope(&ctx->graph, ctx->graph.scope);
            om_captures_forget_unheld(&ctx->captures);
        }
        ctx->graph.scope--;
    } else if (om_context_usable(ctx)) {
        om_context_fail(ctx, OM_FAIL(OM_ERROR_ARGUMENT, "no scope is open"), "om_scope_close");
    }
}

om_value *om_keep(om_context *ctx, om_value *value) {
    if (ctx && value && value->graph == &ctx->graph && ctx->graph.scope > 0 &&
        value->scope == ctx->graph.scope) {
        value->scope--;
    }
    return value;
}

om_value *om_value_hold(om_value *value) {
    return value ? om_value_retain(value, true) : NULL;
}

void om_value_drop(om_value *value) {
    om_value_release(value, true);
}

om_value *om_context_adopt(om_context *ctx, om_value *value) {
    om_status status = value->index < 0 ? om_graph_adopt(&ctx->graph, value) : OM_OK;
    return om_context_accept(ctx, status, "keeping a value") ? value : NULL;
}

void om_composite_open(om_context *ctx) {
    if (ctx) {
        ctx->composites++;
        om_scope_open(ctx);
    }
}

om_value *om_composite_close(om_context *ctx, om_value *result) {
    if (ctx) {
        om_keep(ctx, result);
        om_scope_close(ctx);
        if (--ctx->composites == 0) {
            om_context_catch_up(ctx);
        }
    }
    return om_context_usable(ctx) ? result : NULL;
}

om_value *om_scalar(om_context *ctx, om_dtype dtype, double number) {
    if (!om_context_usable(ctx)) {
        return NULL;
    }
    om_value *value = NULL;
    om_status status = om_dtype_is_known(dtype)
                           ? om_graph_add_zeros(&ctx->graph, &(om_shape){0}, dtype, &value)
                           : OM_FAIL(OM_ERROR_UNSUPPORTED, "unknown element type %d", (int)dtype);
    if (status != OM_OK) {
        return om_context_fail(ctx, status, "scalar");
    }
    om_set_number(value->tensor->data, dtype, 0, number);
    return value;
}

om_value *om_scalar_like(om_context *ctx, const om_value *like, double number) {
    return om_scalar(ctx, om_value_dtype(like), number);
}

om_dtype om_value_dtype(const om_value *value) {
    return value ? value->dtype : OM_F32;
}

int om_value_rank(const om_value *value) {
    return value ? value->shape.rank : 0;
}

const int64_t *om_value_dims(const om_value *value) {
    /* After a failure values are NULL, and model code runs on to its one check at the end. */
    static const int64_t none[OM_MAX_RANK];
    return value ? value->shape.dims : none;
}
