#include "formats/int8/budget.h"

#include "core/arithmetic.h"
#include "core/memory.h"
#include "graph/context.h"

#include <math.h>

/* Of all the layers together, as powers of 2. ResNet-50 is within both at 2048 by 2048. */
enum { ELEMENT_BITS = 30, TAP_BITS = 39 };

typedef struct cost {
    double elements, taps;
} cost;

/* A kernel may copy all that its windows span, padding and gaps included. */
static om_status window_cost(const om_qlayer *layer, const om_shape *in, const om_shape *out,
                             cost *own) {
    const om_qsettings *settings = &layer->settings;
    double spanned = (double)in->dims[OM_C];
    for (int i = 0; i < 2; i++) {
        int64_t size = layer->weight ? layer->weight->shape.dims[OM_H + i] : settings->window[i];
        size = size ? size : in->dims[OM_H + i];
        int64_t stride = settings->stride[i] || layer->weight ? settings->stride[i] : size;
        int64_t reach = (size - 1) * om_max(settings->dilation[i], 1) + 1;
        int64_t padding = om_max(settings->padding[i], settings->padding[2 + i]);
        if (padding >= reach) {
            return OM_FAIL(OM_ERROR_LIMIT,
                           "its padding is %lld, but must be less than its window's reach of %lld",
                           (long long)padding, (long long)reach);
        }
        spanned *= (double)((out->dims[OM_H + i] - 1) * om_max(stride, 1) + reach);
        own->taps *= (double)size;
    }
    own->elements = fmax(own->elements, spanned);
    return OM_OK;
}

static om_status spend(const om_qlayer *layer, const om_shape *in, const om_shape *out,
                       cost *total) {
    double elements = (double)om_shape_count(out);
    cost own = {elements, elements * (layer->weight ? (double)layer->weight->shape.dims[1] : 1)};
    if (layer->kind == OM_QCONV2D || layer->kind == OM_QMAX_POOL || layer->kind == OM_QAVG_POOL) {
        OM_TRY(window_cost(layer, in, out, &own));
    }
    *total = (cost){total->elements + own.elements, total->taps + own.taps};
    if (total->elements > ldexp(1, ELEMENT_BITS)) {
        return OM_FAIL(OM_ERROR_LIMIT,
                       "it takes one image to %.3g elements, past the limit of 2^%d",
                       total->elements, ELEMENT_BITS);
    }
    if (total->taps > ldexp(1, TAP_BITS)) {
        return OM_FAIL(OM_ERROR_LIMIT,
                       "it takes one image to %.3g operations, past the limit of 2^%d", total->taps,
                       TAP_BITS);
    }
    return OM_OK;
}

static om_status check(om_context *ctx, const om_qnet *net, om_value *x, om_value **outputs) {
    if (!om_qnet_forward(ctx, net, x, outputs)) {
        return OM_FAIL(ctx->status == OM_ERROR_MEMORY ? OM_ERROR_MEMORY : OM_ERROR_FORMAT, "%s",
                       ctx->message);
    }
    cost total = {0};
    for (int32_t i = 0; i < net->count; i++) {
        const om_qlayer *layer = &net->layers[i];
        OM_TRY(om_blame(spend(layer, &outputs[layer->inputs[0]]->shape, &outputs[i]->shape, &total),
                        layer->name));
    }
    return OM_OK;
}

om_status om_qnet_check_budget(const om_qnet *net, const om_shape *image, om_shape *result) {
    om_context ctx = {0};
    om_value *x = om_graph_add_input(&ctx.graph, &(om_tensor){.shape = *image});
    om_value **outputs = om_alloc((size_t)net->count, sizeof(om_value *));
    om_status status = x && outputs ? check(&ctx, net, x, outputs) : OM_ERROR_MEMORY;
    if (status == OM_OK) {
        *result = outputs[net->count - 1]->shape;
    }
    om_free(outputs);
    om_context_clear(&ctx);
    return status;
}
