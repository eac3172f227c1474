/* The inside of a context, and the one door through which every op call passes. */
#ifndef OM_GRAPH_CONTEXT_H
#define OM_GRAPH_CONTEXT_H

#include "core/error.h"
#include "graph/backend.h"

/* Carries out or records a node whose inputs are checked and whose result has this shape. */
typedef om_status om_bind_fn(om_context *ctx, const om_node *node, const om_shape *shape,
                             om_value **result);

struct om_context {
    om_bind_fn *bind;
    om_graph graph;
    om_device device; /* Unset while tracing. */
    int scope;
    char layer[OM_NAME_BYTES];
    om_status status;
    char message[OM_MESSAGE_BYTES];
};

/* Starts a context that records ops into ctx->graph, which the caller frees. */
void om_context_start_trace(om_context *ctx);

bool om_context_is_tracing(const om_context *ctx);

/* Names the nodes that follow, for profiles and messages. */
void om_context_name_layer(om_context *ctx, const char *name);

static inline bool om_context_usable(const om_context *ctx) {
    return ctx && ctx->status == OM_OK;
}

/* Makes a failure, whose message is set, stick to ctx under subject. Returns NULL. */
om_value *om_context_fail(om_context *ctx, om_status status, const char *subject);

/* Fails unless value is one of ctx's. */
om_status om_context_check_value(const om_context *ctx, const om_value *value);

/* Applies node->op to node->in. */
om_value *om_bind(om_context *ctx, om_node *node);

#endif
