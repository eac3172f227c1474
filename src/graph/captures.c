#include "graph/captures.h"

#include "core/memory.h"
#include "graph/context.h"

om_capture *om_captures_find(const om_captures *captures, const om_tensor *tensor) {
    for (int i = 0; i < captures->count; i++) {
        if (captures->items[i].tensor == tensor) {
            return &captures->items[i];
        }
    }
    return NULL;
}

void om_captures_remove(om_captures *captures, om_capture *capture) {
    om_value_release(capture->initial, false);
    om_tensor_release(capture->tensor);
    *capture = captures->items[--captures->count];
}

void om_captures_forget_unheld(om_captures *captures) {
    for (int i = captures->count - 1; i >= 0; i--) {
        if (captures->items[i].initial->holds == 0) {
            om_captures_remove(captures, &captures->items[i]);
        }
    }
}

void om_captures_free(om_captures *captures) {
    while (captures->count) {
        om_captures_remove(captures, captures->items);
    }
    om_free(captures->items);
    captures->items = NULL;
}

om_capture *om_captures_add(om_captures *captures, om_tensor *tensor, om_value *value) {
    om_capture *items = om_with_room(captures->items, captures->count, sizeof *items);
    if (!items) {
        return NULL;
    }
    captures->items = items;
    items[captures->count] =
        (om_capture){om_tensor_retain(tensor), tensor->id, om_value_retain(value, false), NULL};
    return &items[captures->count++];
}

static om_capture *capture_tensor(om_context *ctx, om_tensor *tensor, const char *subject) {
    if (om_context_usable(ctx) && om_captures_find(&ctx->assignments, tensor)) {
        om_context_catch_up(ctx);
    }
    if (!om_context_usable(ctx)) {
        return NULL;
    }
    if (!tensor) {
        om_context_fail(ctx, OM_FAIL(OM_ERROR_ARGUMENT, "the tensor is NULL"), subject);
        return NULL;
    }
    om_capture *capture = om_captures_find(&ctx->captures, tensor);
    if (capture && capture->initial->holds == 0) {
        om_captures_remove(&ctx->captures, capture);
        capture = NULL;
    }
    om_value *value = capture ? NULL : om_graph_add_constant(&ctx->graph, tensor);
    capture = value ? om_captures_add(&ctx->captures, tensor, value) : capture;
    if (!capture) {
        om_context_fail(ctx, OM_ERROR_MEMORY, subject);
    }
    return capture;
}

static om_value *latest_value(om_context *ctx, const om_capture *capture) {
    return capture->assigned ? capture->assigned : om_context_adopt(ctx, capture->initial);
}

om_value *om_constant(om_context *ctx, om_tensor *tensor) {
    const om_capture *capture = capture_tensor(ctx, tensor, "constant");
    return capture ? latest_value(ctx, capture) : NULL;
}

om_value *om_variable(om_context *ctx, om_tensor *tensor) {
    const om_capture *capture = capture_tensor(ctx, tensor, "variable");
    if (!capture || !om_context_accept(ctx, om_tensor_make_writable(tensor), "variable")) {
        return NULL;
    }
    om_value *value = capture->initial;
    if (om_context_is_tracing(ctx) && value->tensor) {
        value->variable = value->tensor;
        value->tensor = NULL;
    }
    return latest_value(ctx, capture);
}
