#include "tasks/quantize/lift.h"

#include "core/arithmetic.h"
#include "core/memory.h"
#include "graph/context.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/pool.h"
#include "ops/reduce.h"
#include "passes/passes.h"
#include "runtime/function.h"
#include "tasks/model.h"

#include <math.h>

typedef struct lifting {
    om_qnet *net;
    int32_t *layer_of; /* By value. */
} lifting;

static bool is_activation(const om_op *op) {
    bool found = false;
    for (const om_op *const *each = om_qactivations; *each; each++) {
        found = found || *each == op;
    }
    return found;
}

/* A graph has amounts of padding for one size. Uneven ones that SAME would give were made by it. */
static bool pads_the_same(const om_window *window, const om_shape *input) {
    bool uneven = false;
    bool same = true;
    for (int i = 0; i < 2; i++) {
        const om_window_axis *axis = &window->axes[i];
        int64_t length = input->dims[OM_H + i];
        int64_t reach = (om_ceil_div(length, axis->stride) - 1) * axis->stride +
                        (axis->size - 1) * axis->dilation + 1;
        int64_t total = om_max(0, reach - length);
        uneven = uneven || axis->pad_before != axis->pad_after;
        same = same && axis->pad_before == total / 2 && axis->pad_after == total - total / 2;
    }
    return uneven && same;
}

static void take_window(const om_window *window, const om_shape *input, om_qsettings *settings) {
    bool same = pads_the_same(window, input);
    settings->padding_mode = same ? OM_PAD_SAME : OM_PAD_EXPLICIT;
    for (int i = 0; i < 2; i++) {
        const om_window_axis *axis = &window->axes[i];
        settings->stride[i] = (int32_t)axis->stride;
        settings->dilation[i] = axis->dilation > 1 ? (int32_t)axis->dilation : 0;
        settings->padding[i] = same ? 0 : (int32_t)axis->pad_before;
        settings->padding[2 + i] = same ? 0 : (int32_t)axis->pad_after;
    }
}

/* A window that covers the image is taken to cover one of any size. */
static void take_pooling(const om_node *node, om_qsettings *settings) {
    const om_pool_attrs *attrs = node->attrs;
    const om_shape *input = &node->in[0]->shape;
    bool global = true;
    for (int i = 0; i < 2; i++) {
        const om_window_axis *axis = &attrs->window.axes[i];
        global =
            global && axis->size == input->dims[OM_H + i] && !axis->pad_before && !axis->pad_after;
    }
    if (!global) {
        take_window(&attrs->window, input, settings);
        settings->window[0] = (int32_t)attrs->window.axes[0].size;
        settings->window[1] = (int32_t)attrs->window.axes[1].size;
        settings->rounding = (int32_t)attrs->rounding;
        settings->count_padding = (int32_t)attrs->count_padding;
    }
}

static om_status take_weights(const om_node *conv, om_qlayer *layer) {
    const om_value *filter = conv->in[OM_CONV_FILTER];
    const om_value *bias = conv->in[OM_CONV_BIAS];
    const om_value *scale = conv->in[OM_CONV_SCALE];
    if (!filter->tensor || filter->layout != OM_NCHW || (bias && !bias->tensor)) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "its weights are not row-major constants");
    }
    int64_t channels = filter->shape.dims[0];
    int64_t depth = om_shape_product(&filter->shape, 1, filter->shape.rank);
    OM_TRY(om_tensor_new(&filter->shape, OM_NCHW, &layer->weight));
    OM_TRY(om_tensor_new(&OM_SHAPE(channels), OM_NCHW, &layer->bias));
    float *weights = layer->weight->data;
    float *biases = layer->bias->data;
    for (int64_t k = 0; k < channels; k++) {
        float factor = scale ? om_constant_floats(scale)[k] : 1;
        biases[k] = bias ? om_constant_floats(bias)[k] : 0;
        bool finite = isfinite(biases[k]);
        for (int64_t i = k * depth; i < (k + 1) * depth; i++) {
            weights[i] = om_filter_at(filter->tensor->data, i) * factor;
            finite &= isfinite(weights[i]) != 0;
        }
        if (!finite) {
            return OM_FAIL(OM_ERROR_FORMAT,
                           "the weights of channel %lld are not finite, so they have no scale",
                           (long long)k);
        }
    }
    return OM_OK;
}

static bool is_one_pixel_of(const om_shape *out, const om_shape *in) {
    return out->rank >= 2 && in->rank >= 2 && out->dims[OM_N] == in->dims[OM_N] &&
           om_shape_product(out, OM_H, out->rank) == 1;
}

/* OM_QKINDS if there is none for it. */
static om_qkind kind_of(const om_node *node) {
    static const om_op *const ops[OM_QKINDS] = {
        [OM_QCONV2D] = &om_op_conv2d,
        [OM_QDENSE] = &om_op_dense,
        [OM_QADD] = &om_op_add,
        [OM_QMUL] = &om_op_mul,
        [OM_QCONCAT] = &om_op_concat,
        [OM_QMAX_POOL] = &om_op_max_pool2d,
        [OM_QAVG_POOL] = &om_op_avg_pool2d,
    };
    const om_shape *in = &node->in[0]->shape;
    const om_shape *out = &node->out->shape;
    if (node->op == &om_op_reshape && is_one_pixel_of(out, in) && out->rank % 2 == 0 &&
        out->rank <= 4) {
        return out->rank == 2 ? OM_QFLATTEN : OM_QUNFLATTEN;
    }
    if (node->op == &om_op_mean && in->rank == 4 && is_one_pixel_of(out, in) &&
        out->dims[OM_C] == in->dims[OM_C]) {
        return OM_QAVG_POOL;
    }
    om_qkind kind = OM_QINPUT;
    while (kind < OM_QKINDS && ops[kind] != node->op) {
        kind++;
    }
    return is_activation(node->op) ? OM_QACTIVATE : kind;
}

static om_status take_input(const lifting *self, const om_value *value, om_qlayer *layer) {
    if (value->tensor || value->variable || value->dtype != OM_F32) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED,
                       "an operand is a constant or is not f32, which cannot be quantized yet");
    }
    layer->inputs[layer->input_count++] = self->layer_of[value->index];
    return OM_OK;
}

static om_status describe(const lifting *self, const om_node *node, om_qlayer *layer) {
    layer->kind = kind_of(node);
    if (layer->kind == OM_QKINDS) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "%s cannot be quantized yet", node->op->name);
    }
    OM_TRY(take_input(self, node->in[0], layer));
    for (int i = 1; !om_is_conv(node) && i < OM_MAX_OP_INPUTS && node->in[i]; i++) {
        OM_TRY(take_input(self, node->in[i], layer));
    }
    if (layer->kind == OM_QCONV2D) {
        const om_conv_attrs *attrs = node->attrs;
        take_window(&attrs->window, &node->in[0]->shape, &layer->settings);
        layer->settings.groups = attrs->groups > 1 ? (int32_t)attrs->groups : 0;
    } else if (node->op == &om_op_max_pool2d || node->op == &om_op_avg_pool2d) {
        take_pooling(node, &layer->settings);
    } else if (layer->kind == OM_QCONCAT) {
        layer->settings.axis = (int32_t) * (const int64_t *)node->attrs;
    } else if (layer->kind == OM_QACTIVATE) {
        layer->activation = node->op;
    }
    return om_is_conv(node) ? take_weights(node, layer) : OM_OK;
}

/* The input whose layer takes on this addition or activation, or -1. */
static int absorber_of(const om_node *node) {
    if (is_activation(node->op)) {
        const om_node *before = node->in[0]->producer;
        return before && node->in[0]->uses == 1 && !is_activation(before->op) ? 0 : -1;
    }
    for (int i = 0; node->op == &om_op_add && i < 2; i++) {
        if (om_is_conv(node->in[i]->producer) && node->in[i]->uses == 1 &&
            om_shape_equal(&node->in[0]->shape, &node->in[1]->shape)) {
            return i;
        }
    }
    return -1;
}

/* A layer is listed at the last of its nodes, when all its inputs are. */
static om_status add_layer(const lifting *self, const om_node *last) {
    om_qlayer *layer = &self->net->layers[self->net->count];
    self->layer_of[last->out->index] = self->net->count++;
    const om_node *first = last;
    const om_value *residual = NULL;
    for (int input = absorber_of(first); input >= 0; input = absorber_of(first)) {
        if (first->op == &om_op_add) {
            residual = first->in[1 - input];
        } else {
            layer->activation = first->op;
        }
        first = first->in[input]->producer;
    }
    memcpy(layer->name, first->name, sizeof layer->name);
    OM_TRY(om_blame(describe(self, first, layer), layer->name));
    return residual ? om_blame(take_input(self, residual, layer), layer->name) : OM_OK;
}

static om_status list_layers(const om_graph *graph, const lifting *self) {
    enum { ABSORBED = -1 };
    for (int i = 0; i < graph->node_count; i++) {
        int input = absorber_of(graph->nodes[i]);
        if (input >= 0) {
            self->layer_of[graph->nodes[i]->in[input]->index] = ABSORBED;
        }
    }
    self->net->layers[self->net->count++] = (om_qlayer){.name = "input"};
    for (int i = 0; i < graph->node_count; i++) {
        if (self->layer_of[graph->nodes[i]->out->index] != ABSORBED) {
            OM_TRY(add_layer(self, graph->nodes[i]));
        }
    }
    return self->net->count >= 2 && self->net->count <= OM_MAX_QLAYERS
               ? OM_OK
               : OM_FAIL(OM_ERROR_LIMIT, "the model has %d layers, but the limits are 2 and %d",
                         self->net->count, OM_MAX_QLAYERS);
}

static bool takes_any(const om_node *node) {
    (void)node;
    return true;
}

static om_status trace(const om_function *function, const om_shape *input, om_context *ctx) {
    om_value *x = om_graph_add_input(&ctx->graph, &(om_tensor){.shape = *input});
    if (!x) {
        return OM_ERROR_MEMORY;
    }
    om_value *y = NULL;
    function->trace(ctx, &x, &y, function->user);
    if (ctx->status != OM_OK) {
        return OM_FAIL(ctx->status, "%s", ctx->message);
    }
    OM_TRY(om_graph_add_output(&ctx->graph, (om_output){.value = y}));
    OM_TRY(om_simplify(&ctx->graph));
    return om_fold_batch_norm(&ctx->graph, &(om_backend){.supports_fused = takes_any});
}

om_status om_lift(const om_function *function, const om_shape *input, om_qnet *net) {
    om_context ctx = {0};
    om_status status = trace(function, input, &ctx);
    if (status == OM_OK) {
        net->layers = om_alloc((size_t)ctx.graph.node_count + 1, sizeof *net->layers);
        lifting self = {net, om_alloc((size_t)ctx.graph.value_count, sizeof(int32_t))};
        status = net->layers && self.layer_of ? list_layers(&ctx.graph, &self) : OM_ERROR_MEMORY;
        om_free(self.layer_of);
    }
    om_context_clear(&ctx);
    return status;
}

om_status om_lift_model(const om_model *model, om_qnet *net) {
    const om_model_info *info = &model->info;
    /* A built-in model takes any size. At this one no axis passes for the batch's, and SAME shows.
     */
    return om_lift(model->function,
                   model->imported ? &OM_SHAPE(2, info->channels, info->height, info->width)
                                   : &OM_SHAPE(2, info->channels, 512, 512),
                   net);
}
