#include "graph/context.h"

#include <stdio.h>

static om_status record(om_context *ctx, const om_node *node, const om_shape *shape,
                        om_value **result) {
    *result = om_graph_insert(&ctx->graph, ctx->graph.node_count, node, shape);
    return *result ? OM_OK : OM_ERROR_MEMORY;
}

void om_context_start_trace(om_context *ctx) {
    *ctx = (om_context){.bind = record};
}

bool om_context_is_tracing(const om_context *ctx) {
    return ctx->bind == record;
}

void om_context_name_layer(om_context *ctx, const char *name) {
    if (ctx) {
        (void)snprintf(ctx->layer, sizeof ctx->layer, "%s", name);
    }
}

om_value *om_context_fail(om_context *ctx, om_status status, const char *subject) {
    om_prefix_error(subject);
    if (ctx->layer[0]) {
        om_prefix_error(ctx->layer);
    }
    ctx->status = status;
    (void)snprintf(ctx->message, sizeof ctx->message, "%s", om_last_error());
    return NULL;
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

static om_status bind_checked(om_context *ctx, const om_node *node, om_value **result) {
    for (int input = 0; input < OM_MAX_NODE_INPUTS; input++) {
        if (input < node->op->required_inputs || node->in[input]) {
            OM_TRY(om_context_check_value(ctx, node->in[input]));
        }
    }
    om_shape shape;
    OM_TRY(node->op->infer(node, &shape));
    OM_TRY(om_shape_check(&shape));
    return ctx->bind(ctx, node, &shape, result);
}

om_value *om_bind(om_context *ctx, om_node *node) {
    if (!om_context_usable(ctx)) {
        return NULL;
    }
    (void)snprintf(node->name, sizeof node->name, "%s",
                   ctx->layer[0] ? ctx->layer : node->op->name);
    om_value *result = NULL;
    om_status status = bind_checked(ctx, node, &result);
    if (status != OM_OK) {
        return om_context_fail(ctx, status, node->op->name);
    }
    result->scope = ctx->scope;
    return result;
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
        ctx->scope++;
    }
}

void om_scope_close(om_context *ctx) {
    if (ctx && ctx->scope > 0) {
        if (!om_context_is_tracing(ctx)) { /* A graph needs all its values. */
            om_graph_drop_scope(&ctx->graph, ctx->scope);
        }
        ctx->scope--;
    } else if (om_context_usable(ctx)) {
        om_context_fail(ctx, OM_FAIL(OM_ERROR_ARGUMENT, "no scope is open"), "om_scope_close");
    }
}

om_value *om_keep(om_context *ctx, om_value *value) {
    if (ctx && value && value->graph == &ctx->graph && ctx->scope > 0 &&
        value->scope == ctx->scope) {
        value->scope--;
    }
    return value;
}

om_value *om_constant(om_context *ctx, om_tensor *tensor) {
    if (!om_context_usable(ctx)) {
        return NULL;
    }
    if (!tensor) {
        return om_context_fail(ctx, OM_FAIL(OM_ERROR_ARGUMENT, "the tensor is NULL"), "constant");
    }
    om_value *value = om_graph_add_constant(&ctx->graph, tensor);
    if (!value) {
        return om_context_fail(ctx, OM_ERROR_MEMORY, "constant");
    }
    value->scope = ctx->scope;
    return value;
}

int om_value_rank(const om_value *value) {
    return value ? value->shape.rank : 0;
}

const int64_t *om_value_dims(const om_value *value) {
    /* After a failure values are NULL, and model code runs on to its one check at the end. */
    static const int64_t none[OM_MAX_RANK];
    return value ? value->shape.dims : none;
}
