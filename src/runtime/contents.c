/* From values to users' tensors: om_read, om_value_tensor and om_assign. */
#include "ops/identity.h"
#include "runtime/eager.h"

static om_status check_readable(om_context *ctx, const om_value *value, om_tensor **tensor,
                                const char *subject) {
    if (!tensor) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "%s: tensor is NULL", subject);
    }
    *tensor = NULL;
    if (om_context_usable(ctx)) {
        om_context_catch_up(ctx);
    }
    if (!om_context_usable(ctx)) {
        return OM_FAIL(om_context_status(ctx), "%s", om_context_error(ctx));
    }
    if (om_context_is_tracing(ctx)) {
        om_set_error("values have no contents while tracing");
        om_context_fail(ctx, OM_ERROR_ARGUMENT, subject);
        return OM_ERROR_ARGUMENT;
    }
    return om_blame(om_context_check_value(ctx, value), subject);
}

om_status om_read(om_context *ctx, om_value *value, om_layout layout, om_tensor **tensor) {
    OM_TRY(check_readable(ctx, value, tensor, "om_read"));
    OM_TRY(om_tensor_new_typed(&value->shape, value->dtype, layout, tensor));
    om_status status = om_eager_copy(om_eager_of(ctx), value->tensor, *tensor);
    if (status != OM_OK) {
        om_tensor_release(*tensor);
        *tensor = NULL;
    }
    return status;
}

om_status om_value_tensor(om_context *ctx, om_value *value, om_tensor **tensor) {
    OM_TRY(check_readable(ctx, value, tensor, "om_value_tensor"));
    if (!value->tensor->recycler) { /* It may be assigned to, or mapped read-only. */
        return om_read(ctx, value, value->tensor->layout, tensor);
    }
    *tensor = om_tensor_retain(value->tensor);
    return OM_OK;
}

static om_status check_assignment(const om_context *ctx, const om_tensor *tensor,
                                  const om_value *value) {
    if (!tensor) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the tensor is NULL");
    }
    OM_TRY(om_context_check_value(ctx, value));
    return om_check_alike(&(om_value){.shape = tensor->shape, .dtype = tensor->dtype}, value);
}

void om_assign(om_context *ctx, om_tensor *tensor, om_value *value) {
    if (!om_context_usable(ctx) ||
        !om_context_accept(ctx, check_assignment(ctx, tensor, value), "assign")) {
        return;
    }
    if (om_context_is_tracing(ctx)) {
        om_value *stored = om_bind(ctx, &(om_node){.op = &om_op_identity, .in = {value}});
        if (om_variable(ctx, tensor)) {
            om_captures_find(&ctx->captures, tensor)->assigned = stored;
        }
        return;
    }
    if (om_captures_find(&ctx->assignments, tensor)) {
        om_context_catch_up(ctx);
    }
    if (!om_captures_add(&ctx->assignments, tensor, value)) {
        om_context_fail(ctx, OM_ERROR_MEMORY, "assign");
        return;
    }
    om_value_retain(value, true);
    if (!ctx->composites) {
        om_context_catch_up(ctx);
    }
}
