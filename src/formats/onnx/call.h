/* What a lowering sees of its node. As with ops, a failure sticks to the context. */
#ifndef OM_FORMATS_ONNX_CALL_H
#define OM_FORMATS_ONNX_CALL_H

#include "core/arithmetic.h"
#include "core/dtype.h"
#include "formats/onnx/elements.h"
#include "formats/onnx/evaluation.h"
#include "ops/elementwise.h"

#include <ommat/ops.h>

#include <inttypes.h>
#include <math.h>

struct om_call {
    om_evaluation *evaluation;
    const om_onnx_node *node;
    om_context *ctx;
    om_dtype numbers; /* What arithmetic is done in. */
    int count;        /* Of inputs. */
    const om_term *in;
    om_term *out; /* The first has the first input's type, until the lowering changes it. */
};

/* Both return NULL. The first is for a node that breaks ONNX's rules. */
__attribute__((format(printf, 2, 3))) om_value *om_call_refuse(om_call *call, const char *format,
                                                               ...);
om_value *om_call_lacks(om_call *call, const char *what);

static inline bool om_call_ok(const om_call *call) {
    return om_context_usable(call->ctx);
}

static inline int64_t om_call_opset(const om_call *call) {
    return call->evaluation->program->opset;
}

static inline bool om_call_is(const om_call *call, const char *op) {
    return strcmp(call->node->op->name, op) == 0;
}

static inline bool om_call_has(const om_call *call, int input) {
    return input >= 0 && input < call->count && call->in[input].type;
}

static inline double om_known_at(const om_tensor *tensor, int64_t index) {
    return om_number_at(tensor->data, tensor->dtype, index);
}

/* Saturates. */
int64_t om_known_int(const om_tensor *tensor, int64_t index);

/* An input in call->numbers, or NULL if it is left out. */
om_value *om_call_arg(om_call *call, int input);
/* The same, except that i8 and u8 are bytes. */
om_value *om_call_bytes(om_call *call, int input);

/* Attributes. */
const Onnx__AttributeProto *om_call_attribute(const om_call *call, const char *name);
int64_t om_call_int(const om_call *call, const char *name, int64_t otherwise);
double om_call_float(const om_call *call, const char *name, double otherwise);
/* Its place among words, whose first is the default. Refuses any other. */
int om_call_choice(om_call *call, const char *name, const char *const *words);

enum { OM_NO_INPUT = -1 };

/* Settings that have moved between attributes and inputs. name may be NULL. */
typedef struct om_ints {
    bool given;
    int count;
    int64_t at[2 * OM_MAX_RANK];
} om_ints;
om_ints om_call_ints(om_call *call, int input, const char *name);
double om_call_number(om_call *call, int input, const char *name, double otherwise);

/* An axis that may count from the end; 0 once it is refused. */
int om_call_axis(om_call *call, int64_t axis, int rank);
/* A mask of such axes, none of which may repeat. */
uint32_t om_call_axes(om_call *call, const om_ints *axes, int rank);

/* Zeros for the lowering to fill in, or NULL. The second are also one of the outputs. */
om_tensor *om_call_tensor(om_call *call, om_dtype dtype, om_shape shape);
om_tensor *om_call_result(om_call *call, int output, int32_t type, om_shape shape);

/* 0, 1, 2... in call->numbers, along an axis of a shape of this rank. */
om_value *om_call_positions(om_call *call, int64_t count, int axis, int rank);

static inline om_value *om_reshaped(om_context *ctx, om_value *x, om_shape shape) {
    return om_reshape(ctx, x, shape.rank, shape.dims);
}

/* Of rank 0 once the context has failed. */
static inline om_shape om_shape_of(const om_value *x) {
    return x ? x->shape : (om_shape){0};
}

/* Ones, but for count along an axis. */
om_shape om_shape_along(int64_t count, int axis, int rank);

/* Takes an axis out of its place, and puts it at another. */
om_value *om_move_axis(om_context *ctx, om_value *x, int from, int to);

#endif
