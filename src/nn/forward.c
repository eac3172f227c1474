/* Calling a module. */
#include "graph/context.h"
#include "nn/module.h"

om_value *om_forward_children(om_context *ctx, const om_module *module, om_value *x, om_mode mode,
                              void *user) {
    (void)user;
    /* With a scope for each child, an output goes as soon as the next one is made. */
    for (int i = 0; i < module->child_count; i++) {
        om_scope_open(ctx);
    }
    for (int i = 0; i < module->child_count; i++) {
        x = om_keep(ctx, om_forward(ctx, module->children[i], x, mode));
        om_scope_close(ctx);
    }
    return x;
}

static om_status check_call(const om_context *ctx, const om_module *module, const om_value *x,
                            om_mode mode) {
    OM_TRY(om_module_check(module));
    if (mode != OM_EVALUATE && mode != OM_TRAIN && mode != OM_PROBE) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "unknown mode %d", (int)mode);
    }
    return om_context_check_value(ctx, x);
}

om_value *om_forward_with(om_context *ctx, const om_module *module, om_value *x, om_mode mode,
                          om_forward_fn *forward, void *user) {
    if (!om_context_usable(ctx) ||
        !om_context_accept(ctx, check_call(ctx, module, x, mode), "om_forward") || !module) {
        return NULL;
    }
    char outer[OM_NAME_BYTES];
    memcpy(outer, ctx->layer, sizeof outer);
    if (*module->name) {
        om_context_name_layer(ctx, module->name);
    }
    om_scope_open(ctx);
    om_value *y = om_keep(ctx, forward(ctx, module, x, mode, user));
    om_scope_close(ctx);
    if (!y && om_context_usable(ctx)) {
        om_context_fail(ctx, OM_FAIL(OM_ERROR_ARGUMENT, "the module returned NULL"), "om_forward");
    }
    om_context_name_layer(ctx, outer);
    return om_context_usable(ctx) ? y : NULL;
}

om_value *om_forward(om_context *ctx, const om_module *module, om_value *x, om_mode mode) {
    return om_forward_with(ctx, module, x, mode, module ? module->forward : NULL,
                           module ? module->user : NULL);
}
