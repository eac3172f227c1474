#include "formats/int8/qnet.h"

#include "core/memory.h"
#include "graph/context.h"
#include "ops/elementwise.h"

#include <ommat/ops.h>

const om_qkind_info om_qkinds[OM_QKINDS] = {
    [OM_QINPUT] = {"input", 0, 0, 0, 0},
    [OM_QCONV2D] = {"conv2d", 1, 2, 4, OM_QSLIDES | OM_QGROUPS},
    [OM_QDENSE] = {"dense", 1, 2, 2, 0},
    [OM_QADD] = {"add", 2, 2, 0, 0},
    [OM_QMUL] = {"mul", 2, 2, 0, 0},
    [OM_QCONCAT] = {"concat", 1, OM_MAX_OP_INPUTS, 0, OM_QHAS_AXIS},
    [OM_QMAX_POOL] = {"max_pool2d", 1, 1, 0, OM_QSLIDES | OM_QPOOLS},
    [OM_QAVG_POOL] = {"avg_pool2d", 1, 1, 0, OM_QSLIDES | OM_QPOOLS | OM_QCOUNTS_PADDING},
    [OM_QFLATTEN] = {"flatten", 1, 1, 0, 0},
    [OM_QUNFLATTEN] = {"unflatten", 1, 1, 0, 0},
    [OM_QACTIVATE] = {"activate", 1, 1, 0, 0},
};

const om_op *const om_qactivations[] = {
    &om_op_relu, &om_op_relu6, &om_op_hard_swish, &om_op_hard_sigmoid, &om_op_sigmoid,
    &om_op_tanh, NULL,
};

void om_qnet_free(om_qnet *net) {
    for (int32_t i = 0; i < net->count; i++) {
        om_tensor_release(net->layers[i].weight);
        om_tensor_release(net->layers[i].weight_scale);
        om_tensor_release(net->layers[i].bias);
    }
    om_free(net->layers);
    *net = (om_qnet){0};
}

int64_t om_qnet_weight_count(const om_qnet *net) {
    int64_t count = 0;
    for (const om_qlayer *layer = net->layers; layer < net->layers + net->count; layer++) {
        if (layer->weight) {
            count += om_shape_count(&layer->weight->shape) + om_shape_count(&layer->bias->shape);
        }
    }
    return count;
}

bool om_qnet_has_int8(const om_qnet *net) {
    bool any = false;
    for (int32_t i = 0; i < net->count; i++) {
        any = any || net->layers[i].int8;
    }
    return any;
}

bool om_qnet_rounds(const om_qnet *net, int32_t index) {
    for (const om_qlayer *layer = net->layers + index; layer < net->layers + net->count; layer++) {
        for (int32_t i = 0; layer->int8 && i < layer->input_count; i++) {
            if (layer->inputs[i] == index) {
                return true;
            }
        }
    }
    return false;
}

#define WINDOW_OF(settings)                                                                        \
    .stride = {(settings)->stride[0], (settings)->stride[1]},                                      \
    .dilation = {(settings)->dilation[0], (settings)->dilation[1]},                                \
    .padding = {(settings)->padding[0], (settings)->padding[1], (settings)->padding[2],            \
                (settings)->padding[3]},                                                           \
    .padding_mode = (om_padding_mode)(settings)->padding_mode

static om_value *filter(om_context *ctx, const om_qlayer *layer, om_value *const *in) {
    om_value *weight = om_constant(ctx, layer->weight);
    if (layer->int8) {
        weight = om_dequantize(ctx, weight, om_constant(ctx, layer->weight_scale), NULL, 0);
    }
    om_value *bias = om_constant(ctx, layer->bias);
    om_value *y =
        layer->kind == OM_QDENSE
            ? om_dense(ctx, in[0], weight, bias)
            : om_conv2d(ctx, in[0], weight, bias,
                        OM_CONV2D(WINDOW_OF(&layer->settings), .groups = layer->settings.groups));
    return layer->input_count > 1 ? om_add(ctx, y, in[1]) : y;
}

static om_value *pool(om_context *ctx, const om_qlayer *layer, om_value *x) {
    const om_qsettings *settings = &layer->settings;
    return (layer->kind == OM_QMAX_POOL ? om_max_pool2d : om_avg_pool2d)(
        ctx, x,
        OM_POOL2D(WINDOW_OF(settings), .window = {settings->window[0], settings->window[1]},
                  .rounding = (om_pool_rounding)settings->rounding,
                  .count_padding = settings->count_padding));
}

static om_value *flatten(om_context *ctx, om_value *x, int rank) {
    const om_shape *shape = &x->shape;
    return om_reshape(ctx, x, rank,
                      (int64_t[]){shape->dims[0], om_shape_product(shape, 1, shape->rank), 1, 1});
}

static om_value *apply(om_context *ctx, const om_qlayer *layer, om_value *const *in) {
    switch (layer->kind) {
    case OM_QCONV2D:
    case OM_QDENSE:
        return filter(ctx, layer, in);
    case OM_QADD:
        return om_add(ctx, in[0], in[1]);
    case OM_QMUL:
        return om_mul(ctx, in[0], in[1]);
    case OM_QCONCAT:
        return om_concat(ctx, layer->input_count, in, layer->settings.axis);
    case OM_QMAX_POOL:
    case OM_QAVG_POOL:
        return pool(ctx, layer, in[0]);
    case OM_QFLATTEN:
        return flatten(ctx, in[0], 2);
    case OM_QUNFLATTEN:
        return flatten(ctx, in[0], 4);
    default:
        return in[0];
    }
}

/* Broadcasting would set the batch's axis of the lower rank against another axis. */
static om_status check_images_stay_apart(const om_qlayer *layer, om_value *const *in) {
    for (int32_t i = 1; i < layer->input_count; i++) {
        if (in[i]->shape.rank != in[0]->shape.rank) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "its inputs %s and %s differ in rank",
                           om_shape_format(&in[0]->shape).text,
                           om_shape_format(&in[i]->shape).text);
        }
    }
    if (layer->kind == OM_QINPUT && in[0]->shape.rank != 4) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the images %s must have 4 dimensions",
                       om_shape_format(&in[0]->shape).text);
    }
    return layer->kind == OM_QCONCAT && layer->settings.axis == OM_N
               ? OM_FAIL(OM_ERROR_ARGUMENT, "its axis is the batch's")
               : OM_OK;
}

typedef struct output {
    om_value *exact, *rounded;
} output;

/* Returns the layer's tap. */
static om_value *add_layer(om_context *ctx, const om_qnet *net, int32_t index, om_value *x,
                           output *outputs) {
    const om_qlayer *layer = &net->layers[index];
    om_value *in[OM_MAX_OP_INPUTS] = {x};
    for (int32_t i = 0; i < layer->input_count; i++) {
        const output *source = &outputs[layer->inputs[i]];
        in[i] = layer->int8 ? source->rounded : source->exact;
    }
    if (!om_context_accept(ctx, check_images_stay_apart(layer, in), om_qkinds[layer->kind].name)) {
        return NULL;
    }
    om_value *y = apply(ctx, layer, in);
    if (layer->activation) {
        y = om_bind(ctx, &(om_node){.op = layer->activation, .in = {y}});
    }
    outputs[index].exact = y;
    if (om_qnet_rounds(net, index)) {
        om_value *scale = om_scalar(ctx, OM_F32, layer->grid.scale);
        om_value *zero = om_scalar(ctx, OM_U8, layer->grid.zero);
        y = om_quantize(ctx, y, scale, zero, 0);
        outputs[index].rounded = om_dequantize(ctx, y, scale, zero, 0);
    }
    return y;
}

om_value *om_qnet_forward(om_context *ctx, const om_qnet *net, om_value *x, om_value **taps) {
    if (!om_context_usable(ctx) ||
        !om_context_accept(ctx, om_context_check_value(ctx, x), "input")) {
        return NULL;
    }
    output *outputs = om_alloc((size_t)net->count, sizeof *outputs);
    if (!outputs) {
        return om_context_fail(ctx, OM_ERROR_MEMORY, "input");
    }
    char outer[OM_NAME_BYTES];
    memcpy(outer, ctx->layer, sizeof outer);
    /* An eager context, too, must see the whole if it is to find the integer kernels. */
    om_composite_open(ctx);
    om_value *y = NULL;
    for (int32_t i = 0; i < net->count && om_context_usable(ctx); i++) {
        om_context_name_layer(ctx, net->layers[i].name);
        y = add_layer(ctx, net, i, x, outputs);
        if (taps) {
            taps[i] = om_keep(ctx, y);
        }
    }
    om_context_name_layer(ctx, outer);
    om_free(outputs);
    return om_composite_close(ctx, y);
}
