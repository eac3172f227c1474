/* One walk over a program. A node whose inputs are all known is folded: the same lowering runs at
 * once, in a context of the host's. Any other is recorded in the caller's. */
#ifndef OM_FORMATS_ONNX_EVALUATION_H
#define OM_FORMATS_ONNX_EVALUATION_H

#include "formats/onnx/program.h"
#include "graph/context.h"

/* An ONNX value, as a tensor of its type's dtype or else as a value of the context. There, integers
 * and booleans are floats, except that i8 and u8 may be bytes. */
typedef struct om_term {
    int32_t type; /* 0 for one that is left out. */
    om_shape shape;
    om_tensor *known;
    om_value *value;
} om_term;

typedef struct om_evaluation {
    const om_onnx_program *program;
    om_context *ctx; /* NULL if all is folded. */
    om_mode mode;
    int threads;
    bool watches_integers;     /* Only in a trace, where values outlive their scopes. */
    om_value *largest_integer; /* In magnitude, of those that may have been rounded; or NULL. */
    om_term *terms;            /* One for each slot. */
    om_context *exact, *fast;  /* For folding, in f64 and in f32. */
    om_tensor **tensors;       /* Released at the end. */
    int tensor_count;
    int64_t nodes, bytes; /* Evaluated and folded so far. */
} om_evaluation;

/* Completes one whose first five fields are set. End it even if this fails. */
om_status om_evaluation_begin(om_evaluation *own);
void om_evaluation_end(om_evaluation *own);

static inline om_term om_known_term(int32_t type, om_tensor *tensor) {
    return (om_term){type, tensor->shape, tensor, NULL};
}

static inline om_term om_value_term(int32_t type, om_value *value) {
    return (om_term){type, value ? value->shape : (om_shape){0}, NULL, value};
}

/* Evaluates the nodes of these stages. */
om_status om_evaluate_graph(om_evaluation *own, const om_onnx_graph *graph, om_onnx_stage first,
                            om_onnx_stage last);

/* Zeros, which last as long as the evaluation. */
om_status om_evaluation_tensor(om_evaluation *own, const om_shape *shape, om_dtype dtype,
                               om_tensor **tensor);

/* Makes a term of an eager context known. */
om_status om_evaluation_read(om_evaluation *own, om_context *ctx, om_term *term);

/* The term in ctx, as dtype. Fails as an op does. */
om_value *om_term_value(om_evaluation *own, om_context *ctx, const om_term *term, om_dtype dtype);

#endif
