/* The sum over ranks as an op. It is linear, and its own transpose. */
#include "core/dtype.h"
#include "graph/context.h"
#include "group/group.h"

#include <ommat/ops.h>
#include <ommat/ops/custom.h>

#include <stdio.h>

static om_status run_unchecked(om_tensor *const *inputs, om_tensor *output, void *group) {
    memcpy(output->data, inputs[0]->data, om_tensor_bytes(output));
    return om_group_add_up(group, output->dtype, output->data, om_tensor_count(output));
}

static om_status run(om_tensor *const *inputs, om_tensor *output, void *group) {
    char place[OM_MESSAGE_BYTES];
    (void)snprintf(place, sizeof place, "a sum of %s %s", om_dtype_name(output->dtype),
                   om_shape_format(&output->shape).text);
    OM_TRY(om_group_meet(group, place));
    return run_unchecked(inputs, output, group);
}

static om_value *rule(om_context *ctx, om_value *const *inputs, om_value *output, int input,
                      om_value *seed, void *group) {
    (void)inputs, (void)output, (void)input;
    return om_group_sum(ctx, group, seed);
}

/* What is computed again depends on sizes, which may differ between ranks. */
static om_status check(const om_context *ctx, const om_value *x) {
    OM_TRY(om_context_check_value(ctx, x));
    for (int slot = 0; slot < OM_MAX_TAPES; slot++) {
        if (ctx->tapes[slot] && ctx->tapes[slot]->recomputes) {
            return OM_FAIL(OM_ERROR_UNSUPPORTED, "a tape that recomputes is open");
        }
    }
    return om_dtype_is_float(x->dtype) ? OM_OK
                                       : OM_FAIL(OM_ERROR_ARGUMENT, "x is not floating-point");
}

/* A plan would drop a sum that this rank does not use, and may reorder or merge others. Passing a
 * variable from each to the next keeps them as they were called. */
static om_value *sum_in_turn(om_context *ctx, const om_custom_op *op, om_value *x) {
    om_tensor *turn = ((om_group *)op->user)->turn;
    om_value *inputs[] = {x, om_variable(ctx, turn)};
    om_value *sum = om_custom(ctx, op, 2, inputs, x->shape.rank, x->shape.dims);
    om_assign(ctx, turn, om_cast(ctx, om_sum(ctx, om_stop_gradient(ctx, sum), NULL), OM_F32));
    return sum;
}

om_value *om_group_sum(om_context *ctx, om_group *group, om_value *x) {
    const om_custom_op *op =
        OM_CUSTOM_OP(.name = "group_sum", .run = run, .jvp = rule, .vjp = rule, .user = group);
    if (!om_context_usable(ctx) || !om_context_accept(ctx, check(ctx, x), op->name)) {
        return NULL;
    }
    if (om_group_is_alone(group)) {
        return x;
    }
    return om_context_is_tracing(ctx) ? sum_in_turn(ctx, op, x)
                                      : om_custom(ctx, op, 1, &x, x->shape.rank, x->shape.dims);
}

static om_value *pooled_rule(om_context *ctx, om_value *const *inputs, om_value *output, int input,
                             om_value *seed, void *group);

/* All ranks trace the same training step, so its many small sums need no checks. */
static om_value *pooled_sum(om_context *ctx, void *group, om_value *x) {
    const om_custom_op *op =
        OM_CUSTOM_OP(.name = "group_sum", .run = run_unchecked, .vjp = pooled_rule, .user = group);
    return x ? om_custom(ctx, op, 1, &x, x->shape.rank, x->shape.dims) : NULL;
}

static om_value *pooled_rule(om_context *ctx, om_value *const *inputs, om_value *output, int input,
                             om_value *seed, void *group) {
    (void)inputs, (void)output, (void)input;
    return pooled_sum(ctx, group, seed);
}

void om_group_pool_statistics(om_context *ctx, om_group *group, om_value *share) {
    if (!om_group_is_alone(group)) {
        ctx->pooling = (om_pooling){pooled_sum, group, share};
    }
}
