/* The inside of a context, and the one door through which every op call passes. */
#ifndef OM_GRAPH_CONTEXT_H
#define OM_GRAPH_CONTEXT_H

#include "core/error.h"
#include "graph/captures.h"
#include "graph/tape.h"

/* Computes the held results of ctx->graph's nodes, makes the assignments, and removes both. */
typedef om_status om_flush_fn(om_context *ctx);

/* For batch norm over a batch that other processes have parts of. */
typedef struct om_pooling {
    om_value *(*sum)(om_context *ctx, void *user, om_value *x); /* NULL if there are none. */
    void *user;
    om_value *share; /* This part's, of the samples. */
} om_pooling;

/* Both kinds of context record ops as nodes. An eager one then runs them at once, or at the end of
 * the composite op that they are part of. */
struct om_context {
    om_flush_fn *flush; /* NULL while tracing. */
    om_graph graph;
    om_captures captures;
    om_captures assignments; /* An eager context's, still to be made, with the values to store. */
    om_tape *tapes[OM_MAX_TAPES];
    int composites, sweep;
    om_pooling pooling;
    char layer[OM_NAME_BYTES];
    om_status status;
    char message[OM_MESSAGE_BYTES];
};

/* Zero is a context that records ops into ctx->graph. This frees what either kind holds. */
void om_context_clear(om_context *ctx);

/* -1 if all are taken. */
int om_free_tape_slot(const om_context *ctx);

/* Ends the tapes that were opened in a scope this deep or deeper. */
void om_context_close_tapes(om_context *ctx, int scope);

static inline bool om_context_is_tracing(const om_context *ctx) {
    return !ctx->flush;
}

static inline bool om_context_usable(const om_context *ctx) {
    return ctx && ctx->status == OM_OK;
}

/* Makes a failure, whose message is set, stick to ctx under subject. Returns NULL. */
om_value *om_context_fail(om_context *ctx, om_status status, const char *subject);

/* The same, unless status is OM_OK. Returns whether it is. */
bool om_context_accept(om_context *ctx, om_status status, const char *subject);

/* Fails unless value is one of ctx's. */
om_status om_context_check_value(const om_context *ctx, const om_value *value);

/* Fails, naming both shapes, unless the two have one shape and one type. */
om_status om_check_alike(const om_value *a, const om_value *b);

/* Applies node->op to node->in. */
om_value *om_bind(om_context *ctx, om_node *node);

/* Applies node's op and attributes with one input replaced: the JVP of an op that is linear in that
 * input. */
om_rule om_linear_jvp;

/* A scope around an op that is made of others, which an eager context fuses and runs together.
 * Closing keeps result, which may be NULL, and returns it, or NULL if ctx has failed. */
void om_composite_open(om_context *ctx);
om_value *om_composite_close(om_context *ctx, om_value *result);

/* Has an eager context run what it has recorded so far. */
void om_context_catch_up(om_context *ctx);

/* Gives value, which something still holds, to the innermost scope unless one has it. */
om_value *om_context_adopt(om_context *ctx, om_value *value);

/* A rank-0 value of like's type. */
om_value *om_scalar_like(om_context *ctx, const om_value *like, double number);

#endif
