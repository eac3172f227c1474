#include "ops/custom.h"

#include "core/arithmetic.h"
#include "core/options.h"
#include "graph/context.h"

#include <stdio.h>

OM_ENDS_WITH(om_custom_op, user);

static om_status infer(const om_node *node, om_shape *shape) {
    const om_custom_attrs *attrs = node->attrs;
    return om_shape_from((int)attrs->rank, attrs->dims, shape);
}

static om_value *jvp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    const om_custom_attrs *attrs = node->attrs;
    return attrs->jvp(ctx, node->in, node->out, input, seed, attrs->user);
}

static om_value *vjp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    const om_custom_attrs *attrs = node->attrs;
    return attrs->vjp(ctx, node->in, node->out, input, seed, attrs->user);
}

#define ALL (OM_ALL_INPUTS | OM_RESULT)
#define CUSTOM_OP(forward, reverse)                                                                \
    {                                                                                              \
        .name = "custom", .required_inputs = 1, .attrs_size = sizeof(om_custom_attrs),             \
        .infer = infer, .infer_dtype = om_first_input_dtype, .jvp = (forward), .vjp = (reverse),   \
        .reads = {ALL, ALL, ALL, ALL, ALL, ALL, ALL, ALL},                                         \
    }

/* By the rules that it has: 1 for the JVP, and 2 for the VJP. */
static const om_op ops[] = {CUSTOM_OP(NULL, NULL), CUSTOM_OP(jvp, NULL), CUSTOM_OP(NULL, vjp),
                            CUSTOM_OP(jvp, vjp)};

bool om_is_custom(const om_op *op) {
    return op->infer == infer;
}

static om_status describe(const om_context *ctx, const om_custom_op *given, int input_count,
                          om_value *const *inputs, om_node *node, om_custom_attrs *attrs) {
    om_custom_op op;
    OM_TRY(om_options_read(&op, sizeof op, given));
    if (!op.name || !op.run || !inputs) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the op needs a name, a run function and inputs");
    }
    *attrs = (om_custom_attrs){.run = op.run, .jvp = op.jvp, .vjp = op.vjp, .user = op.user};
    (void)snprintf(attrs->name, sizeof attrs->name, "%s", op.name);
    if (input_count < 1 || input_count > OM_MAX_OP_INPUTS) {
        return OM_FAIL(OM_ERROR_LIMIT, "an op has 1 to %d inputs, not %d", OM_MAX_OP_INPUTS,
                       input_count);
    }
    *node = (om_node){.op = &ops[(op.jvp ? 1 : 0) + (op.vjp ? 2 : 0)], .attrs = attrs};
    for (int i = 0; i < input_count; i++) {
        OM_TRY(om_context_check_value(ctx, inputs[i]));
        node->in[i] = inputs[i];
    }
    return OM_OK;
}

om_value *om_custom(om_context *ctx, const om_custom_op *op, int input_count,
                    om_value *const *inputs, int rank, const int64_t *dims) {
    om_custom_attrs attrs = {.name = "custom"};
    om_node node;
    om_shape shape;
    if (!om_context_usable(ctx) ||
        !om_context_accept(ctx, describe(ctx, op, input_count, inputs, &node, &attrs),
                           attrs.name) ||
        !om_context_accept(ctx, om_shape_from(rank, dims, &shape), attrs.name)) {
        return NULL;
    }
    attrs.rank = rank;
    memcpy(attrs.dims, shape.dims, sizeof attrs.dims);
    return om_bind(ctx, &node);
}
