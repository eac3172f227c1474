/* Hessian-vector products: two nested tapes. */
#include "core/memory.h"
#include "core/options.h"
#include "graph/context.h"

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

om_value *om_hvp(om_context *ctx, om_loss_fn *loss, void *user, int count, om_value *const *inputs,
                 om_value *const *vectors, om_value **products, const om_hvp_options *options) {
    om_hvp_options read;
    om_value **gradients = NULL;
    om_value *value = NULL;
    if (om_context_usable(ctx) &&
        om_context_accept(ctx, om_options_read(&read, sizeof read, options), "om_hvp") &&
        om_context_accept(ctx, check(ctx, loss, count, inputs, vectors, products, read.form),
                          "om_hvp") &&
        !(gradients = om_alloc((size_t)count, sizeof(om_value *)))) {
        om_context_fail(ctx, OM_ERROR_MEMORY, "om_hvp");
    }
    if (gradients) {
        om_scope_open(ctx);
        om_tape *outer = om_tape_open(ctx, count, inputs, OM_TAPE(.recompute = read.recompute));
        om_tape *inner = om_tape_open(ctx, count, inputs, NULL);
        om_scope_open(ctx);
        value = om_keep(ctx, loss(ctx, inputs, user));
        om_scope_close(ctx);
        if (read.form == OM_REVERSE_OVER_FORWARD) {
            om_value *slope = NULL;
            om_jvp(ctx, inner, 1, &value, vectors, &slope);
            om_grad(ctx, outer, slope, products);
        } else {
            om_grad(ctx, inner, value, gradients);
            (read.form == OM_FORWARD_OVER_REVERSE ? om_jvp : om_vjp)(ctx, outer, count, gradients,
                                                                     vectors, products);
        }
        for (int i = 0; om_context_usable(ctx) && i < count; i++) {
            om_keep(ctx, products[i]);
        }
        om_keep(ctx, value);
        om_scope_close(ctx);
        om_free(gradients);
    }
    for (int i = 0; !om_context_usable(ctx) && products && i < count; i++) {
        products[i] = NULL;
    }
    return om_context_usable(ctx) ? value : NULL;
}
