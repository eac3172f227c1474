#include "formats/export/layers.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/text.h"
#include "ops/elementwise.h"

#include <ommat/ops.h>

/* The names of a layer's output. */
typedef struct output {
    const char *exact, *rounded;
} output;

/* Where a window's attributes point. */
typedef struct window {
    int64_t size[2], strides[2], dilations[2], pads[4];
    om_onnx_attribute attributes[8];
    int count;
} window;

static void add_attribute(window *self, om_onnx_attribute attribute) {
    self->attributes[self->count++] = attribute;
}

static void describe_window(const om_qlayer *layer, window *self) {
    static const char *const same = "SAME_UPPER";
    const om_qsettings *settings = &layer->settings;
    for (int i = 0; i < 2; i++) {
        self->size[i] = layer->weight ? layer->weight->shape.dims[OM_H + i] : settings->window[i];
        int64_t usual_stride = layer->weight ? 1 : self->size[i];
        self->strides[i] = settings->stride[i] ? settings->stride[i] : usual_stride;
        self->dilations[i] = om_max(settings->dilation[i], 1);
        self->pads[i] = settings->padding[i];
        self->pads[2 + i] = settings->padding[2 + i];
    }
    add_attribute(self, (om_onnx_attribute)OM_ONNX_INTS("kernel_shape", 2, self->size));
    add_attribute(self, (om_onnx_attribute)OM_ONNX_INTS("strides", 2, self->strides));
    if (self->dilations[0] * self->dilations[1] > 1) {
        add_attribute(self, (om_onnx_attribute)OM_ONNX_INTS("dilations", 2, self->dilations));
    }
    add_attribute(self,
                  settings->padding_mode == OM_PAD_SAME
                      ? (om_onnx_attribute){"auto_pad", OM_ONNX_KIND(STRING), 1, .strings = &same}
                      : (om_onnx_attribute)OM_ONNX_INTS("pads", 4, self->pads));
}

static const char *add_product(om_onnx_builder *builder, const om_qlayer *layer, const char *x,
                               float input_scale) {
    const char *name = om_onnx_text(builder->document, "%s.weight", builder->layer);
    const char *weight = layer->int8
                             ? om_onnx_add_int8_weight(builder, name, layer, input_scale, false)
                             : om_onnx_add_tensor(builder, name, OM_ONNX(FLOAT),
                                                  &layer->weight->shape, layer->weight->data);
    name = om_onnx_text(builder->document, "%s.bias", builder->layer);
    const char *bias =
        om_onnx_add_tensor(builder, name, OM_ONNX(FLOAT), &layer->bias->shape, layer->bias->data);
    if (layer->kind == OM_QDENSE) {
        return om_onnx_add(builder, "Gemm", OM_WORDS(x, weight, bias),
                           OM_ONNX_ATTRIBUTES(OM_ONNX_INT("transB", 1)));
    }
    window slides = {0};
    describe_window(layer, &slides);
    add_attribute(&slides,
                  (om_onnx_attribute)OM_ONNX_INT("group", om_max(layer->settings.groups, 1)));
    return om_onnx_add(builder, "Conv", OM_WORDS(x, weight, bias), slides.attributes);
}

static const char *add_pooling(om_onnx_builder *builder, const om_qlayer *layer, const char *x) {
    const om_qsettings *settings = &layer->settings;
    bool average = layer->kind == OM_QAVG_POOL;
    if (!settings->window[0] && !settings->window[1]) {
        return om_onnx_add(builder, average ? "GlobalAveragePool" : "GlobalMaxPool", OM_WORDS(x),
                           NULL);
    }
    window slides = {0};
    describe_window(layer, &slides);
    if (!slides.size[0] || !slides.size[1] ||
        (average && slides.dilations[0] * slides.dilations[1] > 1)) {
        builder->document->status =
            OM_FAIL(OM_ERROR_UNSUPPORTED, "%s: opset %d has no such pooling", layer->name,
                    OM_ONNX_BUILT_OPSET);
    }
    add_attribute(&slides,
                  (om_onnx_attribute)OM_ONNX_INT("ceil_mode", settings->rounding != OM_POOL_FLOOR));
    add_attribute(&slides, (om_onnx_attribute)OM_ONNX_INT(average ? "count_include_pad" : NULL,
                                                          settings->count_padding != 0));
    return om_onnx_add(builder, average ? "AveragePool" : "MaxPool", OM_WORDS(x),
                       slides.attributes);
}

static const char *add_activation(om_onnx_builder *builder, const om_op *op, const char *x) {
    if (op == &om_op_relu6) {
        const char *least = om_onnx_add_float(builder, 0);
        return om_onnx_add(builder, "Clip", OM_WORDS(x, least, om_onnx_add_float(builder, 6)),
                           NULL);
    }
    if (op == &om_op_hard_sigmoid) {
        return om_onnx_add(builder, "HardSigmoid", OM_WORDS(x),
                           OM_ONNX_ATTRIBUTES(OM_ONNX_FLOAT("alpha", 1.0F / 6)));
    }
    return om_onnx_add(builder,
                       op == &om_op_relu         ? "Relu"
                       : op == &om_op_hard_swish ? "HardSwish"
                       : op == &om_op_sigmoid    ? "Sigmoid"
                                                 : "Tanh",
                       OM_WORDS(x), NULL);
}

static const char *add_reshape(om_onnx_builder *builder, const char *x, const om_shape *to) {
    return om_onnx_add(builder, "Reshape",
                       OM_WORDS(x, om_onnx_add_ints(builder, to->rank, to->dims)), NULL);
}

static const char *add_own_op(om_onnx_builder *builder, const om_qnet *net, const om_qlayer *layer,
                              const char *const *in) {
    switch (layer->kind) {
    case OM_QCONV2D:
    case OM_QDENSE:
        return add_product(builder, layer, in[0], net->layers[layer->inputs[0]].grid.scale);
    case OM_QADD:
    case OM_QMUL:
        return om_onnx_add(builder, layer->kind == OM_QADD ? "Add" : "Mul", in, NULL);
    case OM_QCONCAT:
        return om_onnx_add(builder, "Concat", in,
                           OM_ONNX_ATTRIBUTES(OM_ONNX_INT("axis", layer->settings.axis)));
    case OM_QMAX_POOL:
    case OM_QAVG_POOL:
        return add_pooling(builder, layer, in[0]);
    case OM_QFLATTEN:
        return om_onnx_add(builder, "Flatten", in, NULL);
    case OM_QUNFLATTEN:
        return add_reshape(builder, in[0], &OM_SHAPE(0, -1, 1, 1));
    default:
        return in[0];
    }
}

/* Layers may share a name, and ONNX's nodes and tensors may not. */
static char *unique_name(om_onnx_document *document, const om_qnet *net, int32_t index) {
    const char *name = net->layers[index].name;
    bool taken = false;
    for (int32_t i = 0; i < index; i++) {
        taken = taken || strcmp(net->layers[i].name, name) == 0;
    }
    return taken ? om_onnx_text(document, "%s#%d", name, index)
                 : om_onnx_text(document, "%s", name);
}

static void add_layer(om_onnx_builder *builder, const om_qnet *net, int32_t index, const char *x,
                      output *outputs) {
    const om_qlayer *layer = &net->layers[index];
    const char *in[OM_MAX_OP_INPUTS + 1] = {x};
    for (int32_t i = 0; i < layer->input_count; i++) {
        const output *source = &outputs[layer->inputs[i]];
        in[i] = layer->int8 ? source->rounded : source->exact;
    }
    builder->layer = unique_name(builder->document, net, index);
    const char *y = add_own_op(builder, net, layer, in);
    if (y != in[0] && builder->document->status == OM_OK) {
        builder->graph->node[builder->graph->n_node - 1]->name = (char *)builder->layer;
    }
    if (layer->weight && layer->input_count > 1) {
        y = om_onnx_add(builder, "Add", OM_WORDS(y, in[1]), NULL);
    }
    outputs[index].exact = y =
        layer->activation ? add_activation(builder, layer->activation, y) : y;
    if (om_qnet_rounds(net, index)) {
        outputs[index].rounded = om_onnx_add_rounding(builder, y, layer->grid);
    }
}

om_status om_onnx_from_layers(const om_qnet *net, const om_onnx_ends *ends,
                              om_onnx_document *document) {
    om_onnx_builder builder = om_onnx_start(document, ends->name);
    output *outputs = om_onnx_alloc(document, (size_t)net->count, sizeof *outputs);
    OM_TRY(outputs ? document->status : OM_ERROR_MEMORY);
    const char *x = om_onnx_add_input(&builder, ends->input, OM_ONNX(FLOAT), &ends->input_shape);
    if (ends->channels_last) {
        static const int64_t order[] = {0, 3, 1, 2};
        x = om_onnx_add(&builder, "Transpose", OM_WORDS(x),
                        OM_ONNX_ATTRIBUTES(OM_ONNX_INTS("perm", 4, order)));
    }
    for (int32_t i = 0; i < net->count; i++) {
        add_layer(&builder, net, i, x, outputs);
    }
    builder.layer = NULL;
    const char *y = outputs[net->count - 1].exact;
    y = ends->softmax ? om_onnx_add(&builder, ends->softmax, OM_WORDS(y), NULL) : y;
    if (ends->output_shape.rank != 2) {
        om_shape shape = ends->output_shape;
        shape.dims[OM_N] = 0;
        y = add_reshape(&builder, y, &shape);
    }
    om_onnx_add_output(&builder, y, ends->output, OM_ONNX(FLOAT), &ends->output_shape);
    return document->status;
}
