/* Hessian-vector products: two nested tapes. */
#include "core/memory.h"
#include "core/options.h"
#include "ops/elementwise.h"
#include "passes/differentiate.h"

OM_ENDS_WITH(om_hvp_options, recompute);

static om_status check(const om_context *ctx, om_loss_fn *loss, int count, om_value *const *inputs,
                       om_value *const *vectors, om_value **products, om_hvp_form form) {
    if (!loss || count < 1 || !inputs || !vectors || !products) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "there are no inputs, or an argument is NULL");
    }
    if (form != OM_FORWARD_OVER_REVERSE && form != OM_REVERSE_OVER_REVERSE &&
        form != OM_REVERSE_OVER_FORWARD) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "unknown form %d", (int)form);
    }
    for (int i = 0; i < count; i++) {
        OM_TRY(om_context_check_value(ctx, inputs[i]));
        OM_TRY(om_context_check_value(ctx, vectors[i]));
        OM_TRY(om_blame(om_check_alike(inputs[i], vectors[i]), "an input and its vector"));
    }
    return OM_OK;
}

/* A vector that is also an input must not be differentiated along with it. */
static void set_apart(om_context *ctx, int count, om_value *const *inputs, om_value **vectors) {
    for (int i = 0; i < count; i++) {
        for (int j = 0; j < count; j++) {
            vectors[i] = vectors[i] == inputs[j] ? om_times(ctx, vectors[i], 1) : vectors[i];
        }
    }
}

om_value *om_hvp(om_context *ctx, om_loss_fn *loss, void *user, int count, om_value *const *inputs,
                 om_value *const *vectors, om_value **products, const om_hvp_options *options) {
    om_hvp_options read = {0};
    om_value **along = NULL; /* The vectors, then the gradients. */
    if (om_context_usable(ctx)) {
        om_status status = om_options_read(&read, sizeof read, options);
        status = status == OM_OK ? check(ctx, loss, count, inputs, vectors, products, read.form)
                                 : status;
        along = status == OM_OK ? om_alloc(2 * (size_t)count, sizeof(om_value *)) : NULL;
        om_context_accept(ctx, status == OM_OK && !along ? OM_ERROR_MEMORY : status, "om_hvp");
    }
    om_value *value = NULL;
    if (along) {
        om_scope_open(ctx);
        set_apart(ctx, count, inputs, memcpy(along, vectors, (size_t)count * sizeof(om_value *)));
        om_tape *outer = om_tape_open(ctx, count, inputs, OM_TAPE(.recompute = read.recompute));
        om_tape *inner = om_tape_open(ctx, count, inputs, NULL);
        om_scope_open(ctx);
        value = om_keep(ctx, loss(ctx, inputs, user));
        om_scope_close(ctx);
        if (om_context_usable(ctx)) {
            om_context_accept(ctx, om_check_loss(ctx, inner, value), "om_hvp");
        }
        if (read.form == OM_REVERSE_OVER_FORWARD) {
            om_value *slope = NULL;
            om_jvp(ctx, inner, count, 1, &value, along, &slope);
            om_value *one = om_filled_like(ctx, slope, 1);
            om_vjp(ctx, outer, count, 1, &slope, &one, products);
        } else {
            om_grad(ctx, inner, value, count, along + count);
            (read.form == OM_FORWARD_OVER_REVERSE ? om_jvp : om_vjp)(
                ctx, outer, count, count, along + count, along, products);
        }
        for (int i = 0; om_context_usable(ctx) && i < count; i++) {
            om_keep(ctx, products[i]);
        }
        om_keep(ctx, value);
        om_scope_close(ctx);
        om_free(along);
    }
    for (int i = 0; !om_context_usable(ctx) && products && i < count; i++) {
        products[i] = NULL;
    }
    return om_context_usable(ctx) ? value : NULL;
}
