/* The sum over ranks as an op. It is linear, and its own transpose. */
#include "graph/context.h"
#include "group/group.h"

#include <ommat/ops/custom.h>

static om_status run(om_tensor *const *inputs, om_tensor *output, void *group) {
    memcpy(output->data, inputs[0]->data, om_tensor_bytes(output));
    return om_group_add_up(group, output->dtype, output->data, om_tensor_count(output));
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

om_value *om_group_sum(om_context *ctx, om_group *group, om_value *x) {
    const om_custom_op *op =
        OM_CUSTOM_OP(.name = "group_sum", .run = run, .jvp = rule, .vjp = rule, .user = group);
    if (!om_context_usable(ctx) || !om_context_accept(ctx, check(ctx, x), op->name)) {
        return NULL;
    }
    return om_group_is_alone(group) ? x : om_custom(ctx, op, 1, &x, x->shape.rank, x->shape.dims);
}

static om_value *sum_over_ranks(om_context *ctx, void *group, om_value *x) {
    return om_group_sum(ctx, group, x);
}

void om_group_pool_statistics(om_context *ctx, om_group *group, om_value *share) {
    if (!om_group_is_alone(group)) {
        ctx->pooling = (om_pooling){sum_over_ranks, group, share};
    }
}
