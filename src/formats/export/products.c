#include "formats/export/products.h"

#include "core/error.h"
#include "core/text.h"
#include "formats/export/layers.h"
#include "formats/onnx/elements.h"

#include <math.h>
#include <stdio.h>

static bool is_conv(const Onnx__NodeProto *node) {
    return om_onnx_node_is(node, OM_WORDS("Conv"));
}

static bool is_transposed(const Onnx__NodeProto *node) {
    return !is_conv(node) && !om_onnx_node_int(node, "transB", 0);
}

static bool has_no_factor(const Onnx__NodeProto *node, const char *name) {
    const Onnx__AttributeProto *factor = om_onnx_attribute_of(node, name);
    return !factor || factor->f == 1;
}

bool om_onnx_is_product(const Onnx__GraphProto *graph, const Onnx__NodeProto *node) {
    if (!om_onnx_node_is(node, OM_WORDS("Conv", "Gemm", "MatMul"))) {
        return false;
    }
    const Onnx__TensorProto *weight = om_onnx_stored_value(graph, om_onnx_node_input(node, 1));
    bool fits =
        weight && weight->data_type == OM_ONNX(FLOAT) && weight->n_dims == (is_conv(node) ? 4 : 2);
    for (size_t axis = 0; fits && axis < weight->n_dims; axis++) {
        fits = weight->dims[axis] > 0;
    }
    return fits && !om_onnx_stored_value(graph, node->input[0]) &&
           !om_onnx_node_int(node, "transA", 0) && has_no_factor(node, "alpha") &&
           has_no_factor(node, "beta");
}

/* A Gemm's may also be one number, or have a row for each of the input's. */
static const Onnx__TensorProto *bias_of(const Onnx__GraphProto *graph, const Onnx__NodeProto *node,
                                        int64_t channels) {
    const Onnx__TensorProto *bias = om_onnx_stored_value(graph, om_onnx_node_input(node, 2));
    return bias && bias->n_dims == 1 && bias->dims[0] == channels ? bias : NULL;
}

static om_status read_weight(const Onnx__TensorProto *stored, bool transposed, om_tensor **weight) {
    OM_TRY(om_onnx_tensor_from(stored, weight));
    om_tensor *read = *weight;
    const float *from = read->data;
    for (int64_t i = 0, count = om_shape_count(&read->shape); i < count; i++) {
        if (!isfinite(from[i])) {
            return OM_FAIL(OM_ERROR_FORMAT, "its weights are not finite, so they have no scale");
        }
    }
    if (!transposed) {
        return OM_OK;
    }
    int64_t inputs = read->shape.dims[0];
    int64_t outputs = read->shape.dims[1];
    OM_TRY(om_tensor_new(&OM_SHAPE(outputs, inputs), OM_NCHW, &read));
    for (int64_t i = 0; i < inputs * outputs; i++) {
        ((float *)read->data)[i % outputs * inputs + i / outputs] = from[i];
    }
    om_tensor_release(*weight);
    *weight = read;
    return OM_OK;
}

static void read_pair(const Onnx__NodeProto *node, const char *name, int32_t of_one,
                      int32_t *pair) {
    const Onnx__AttributeProto *given = om_onnx_attribute_of(node, name);
    for (size_t i = 0; i < 2; i++) {
        pair[i] =
            given && i < given->n_ints && given->ints[i] > 1 ? (int32_t)given->ints[i] : of_one;
    }
}

om_status om_onnx_read_product(const Onnx__GraphProto *graph, const Onnx__NodeProto *node,
                               om_qlayer *layer, bool *has_bias) {
    const char *name = node->name && *node->name ? node->name : node->output[0];
    size_t length = strlen(name);
    name += length < sizeof layer->name ? 0 : length - (sizeof layer->name - 1); /* Ends differ. */
    (void)snprintf(layer->name, sizeof layer->name, "%s", name);
    layer->kind = is_conv(node) ? OM_QCONV2D : OM_QDENSE;
    int64_t groups = om_onnx_node_int(node, "group", 1);
    layer->settings.groups = groups > 1 ? (int32_t)groups : 0;
    read_pair(node, "strides", 1, layer->settings.stride);
    read_pair(node, "dilations", 0, layer->settings.dilation);
    OM_TRY(om_blame(read_weight(om_onnx_stored_value(graph, node->input[1]), is_transposed(node),
                                &layer->weight),
                    layer->name));
    int64_t channels = layer->weight->shape.dims[0];
    const Onnx__TensorProto *bias = bias_of(graph, node, channels);
    *has_bias = bias && bias->data_type == OM_ONNX(FLOAT);
    return *has_bias ? om_onnx_tensor_from(bias, &layer->bias)
                     : om_tensor_new(&OM_SHAPE(channels), OM_NCHW, &layer->bias);
}

/* A value that is put on a grid. */
typedef struct rounding {
    const char *value;
    const char *rounded; /* NULL until it is first read. */
    om_grid grid;
    /* Not only int8 layers read it so, and then its producer need store nothing but bytes. */
    bool for_all;
} rounding;

typedef struct roundings {
    rounding *items;
    size_t count;
} roundings;

static rounding *rounding_of(const roundings *all, const char *value) {
    for (size_t i = 0; i < all->count; i++) {
        if (strcmp(all->items[i].value, value) == 0) {
            return &all->items[i];
        }
    }
    return NULL;
}

static bool only_moves(const Onnx__NodeProto *node) {
    return om_onnx_node_is(node, OM_WORDS("MaxPool", "Concat", "Reshape", "Flatten", "Transpose"));
}

static bool has_one_reader(const Onnx__GraphProto *graph, const char *value) {
    int readers = 0;
    for (size_t i = 0; i < graph->n_node; i++) {
        for (size_t j = 0; j < graph->node[i]->n_input; j++) {
            readers += strcmp(graph->node[i]->input[j], value) == 0;
        }
    }
    return readers == 1;
}

/* A sum that no activation ends, such as ConvNeXt's, has outliers: rounding it for every block
 * would pile up the noise. */
static bool ends_a_layer(const Onnx__NodeProto *node) {
    return only_moves(node) || om_onnx_node_is(node, OM_WORDS("Conv", "Relu", "Clip", "HardSwish"));
}

/* Rounding before a move gives what rounding after it does, and the move is then of bytes. */
static void plan_roundings(const Onnx__GraphProto *graph, const om_qlayer *const *layers,
                           roundings *all) {
    for (size_t i = graph->n_node; i-- > 0;) {
        const Onnx__NodeProto *node = graph->node[i];
        if (layers[i] && !rounding_of(all, node->input[0])) {
            all->items[all->count++] =
                (rounding){.value = node->input[0],
                           .grid = layers[i]->grid,
                           .for_all = ends_a_layer(om_onnx_producer(graph, node->input[0]))};
        }
        const rounding *after = only_moves(node) ? rounding_of(all, node->output[0]) : NULL;
        size_t moved = om_onnx_node_is(node, OM_WORDS("Concat")) ? node->n_input : 1;
        for (size_t j = 0; after && j < moved; j++) {
            const char *value = node->input[j];
            if (has_one_reader(graph, value) && ends_a_layer(om_onnx_producer(graph, value))) {
                all->items[all->count++] = (rounding){value, NULL, after->grid, true};
            }
        }
    }
}

static void round_inputs(om_onnx_builder *builder, const roundings *all, Onnx__NodeProto *node,
                         bool is_int8) {
    bool wants_floats = !is_int8 && om_onnx_node_is(node, OM_WORDS("Conv", "Gemm", "MatMul"));
    for (size_t j = 0; !wants_floats && j < node->n_input; j++) {
        rounding *found = rounding_of(all, node->input[j]);
        if (found && (found->for_all || (is_int8 && j == 0))) {
            if (!found->rounded) {
                found->rounded = om_onnx_add_rounding(builder, found->value, found->grid);
            }
            node->input[j] = (char *)found->rounded;
        }
    }
}

om_status om_onnx_insert_qdq(om_onnx_document *document, const om_qlayer *const *layers) {
    om_onnx_builder builder = om_onnx_edit(document);
    const Onnx__GraphProto old = *builder.graph;
    size_t most = 0;
    for (size_t i = 0; i < old.n_node; i++) {
        most += old.node[i]->n_input;
    }
    roundings all = {om_onnx_alloc(document, most, sizeof(rounding)), 0};
    OM_TRY(all.items ? document->status : OM_ERROR_MEMORY);
    plan_roundings(&old, layers, &all);
    builder.graph->n_node = 0;
    for (size_t i = 0; i < old.n_node; i++) {
        Onnx__NodeProto *node = old.node[i];
        const om_qlayer *layer = layers[i];
        round_inputs(&builder, &all, node, layer != NULL);
        if (layer) {
            node->input[1] = (char *)om_onnx_add_int8_weight(
                &builder, NULL, layer, layer->grid.scale, is_transposed(node));
        }
        if (layer && bias_of(&old, node, layer->bias->shape.dims[0])) {
            node->input[2] = (char *)om_onnx_add_tensor(&builder, NULL, OM_ONNX(FLOAT),
                                                        &layer->bias->shape, layer->bias->data);
        }
        om_onnx_put_node(&builder, node);
    }
    om_onnx_prune(document);
    return document->status;
}
