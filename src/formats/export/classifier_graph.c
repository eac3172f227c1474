#include "formats/export/classifier_graph.h"

#include "core/error.h"
#include "core/text.h"
#include "formats/onnx/elements.h"

#include <math.h>

/* The steps back from the output are bounded, since an unchecked graph may have a cycle. */
enum { LONGEST_TAIL = 16 };

#define MOVES                                                                                      \
    "Identity", "Dropout", "Flatten", "Reshape", "Squeeze", "Unsqueeze", "Transpose", "Cast"

static Onnx__NodeProto *last_node(const Onnx__GraphProto *graph) {
    bool named = graph->n_output > 0 && graph->output[0]->name;
    return named ? om_onnx_producer(graph, graph->output[0]->name) : NULL;
}

static Onnx__NodeProto *before(const Onnx__GraphProto *graph, const Onnx__NodeProto *node) {
    return om_onnx_producer(graph, om_onnx_node_input(node, 0));
}

Onnx__NodeProto *om_onnx_final_softmax(const Onnx__GraphProto *graph) {
    const char *const *passed = OM_WORDS(MOVES, "QuantizeLinear", "DequantizeLinear");
    Onnx__NodeProto *node = last_node(graph);
    for (int i = 0; i < LONGEST_TAIL && om_onnx_node_is(node, passed); i++) {
        node = before(graph, node);
    }
    return om_onnx_node_is(node, OM_WORDS("Softmax", "LogSoftmax")) && node->n_input ? node : NULL;
}

static const Onnx__NodeProto *first_reader(const Onnx__GraphProto *graph, const char *value) {
    for (size_t i = 0; value && i < graph->n_node; i++) {
        const Onnx__NodeProto *node = graph->node[i];
        if (!om_onnx_node_is(node, OM_WORDS("Shape")) &&
            (strcmp(om_onnx_node_input(node, 0), value) == 0 ||
             strcmp(om_onnx_node_input(node, 1), value) == 0)) {
            return node;
        }
    }
    return NULL;
}

/* The first number of an input, or NaN unless that is stored. */
static double stored_number(const Onnx__GraphProto *graph, const Onnx__NodeProto *node,
                            size_t input) {
    const Onnx__TensorProto *stored = om_onnx_stored_value(graph, om_onnx_node_input(node, input));
    om_tensor *tensor = NULL;
    bool has_one = stored && om_onnx_tensor_from(stored, &tensor) == OM_OK &&
                   om_shape_count(&tensor->shape) > 0;
    double number = has_one ? om_number_at(tensor->data, tensor->dtype, 0) : NAN;
    om_tensor_release(tensor);
    return number;
}

bool om_onnx_scales_pixels(const Onnx__GraphProto *graph) {
    const Onnx__ValueInfoProto *port = om_onnx_only_input(graph);
    const Onnx__NodeProto *node = port ? first_reader(graph, port->name) : NULL;
    for (int i = 0; i < LONGEST_TAIL && om_onnx_node_is(node, OM_WORDS(MOVES, "Add", "Sub")); i++) {
        node = first_reader(graph, node->output[0]);
    }
    double divisor = om_onnx_node_is(node, OM_WORDS("Div")) ? stored_number(graph, node, 1)
                     : om_onnx_node_is(node, OM_WORDS("Mul"))
                         ? 1 / fmax(stored_number(graph, node, 0), stored_number(graph, node, 1))
                         : 0;
    return divisor > 126.5 && divisor < 256.5;
}

static bool reshapes_to(const Onnx__GraphProto *graph, const Onnx__NodeProto *node, om_shape *to) {
    return om_onnx_node_is(node, OM_WORDS("Reshape")) &&
           om_onnx_stored_dims(graph, om_onnx_node_input(node, 1), to);
}

static bool has_size(const om_shape *shape, int64_t size) {
    bool found = false;
    for (int axis = 0; axis < shape->rank; axis++) {
        found = found || shape->dims[axis] == size;
    }
    return found;
}

bool om_onnx_free_batch(om_onnx_document *document, int64_t batch) {
    om_onnx_builder builder = om_onnx_edit(document);
    bool changed = false;
    for (size_t i = 0; i < builder.graph->n_node; i++) {
        Onnx__NodeProto *node = builder.graph->node[i];
        om_shape to;
        if (!reshapes_to(builder.graph, node, &to) || to.rank < 2 || to.dims[0] != batch ||
            om_onnx_stored_value(builder.graph, node->input[0])) {
            continue;
        }
        to.dims[0] = has_size(&to, -1) ? 0 : -1; /* The input's own size, or what is left. */
        Onnx__AttributeProto *zero_is_literal = om_onnx_attribute_of(node, "allowzero");
        if (zero_is_literal) {
            zero_is_literal->i = 0;
        }
        node->input[1] = (char *)om_onnx_add_ints(&builder, to.rank, to.dims);
        changed = true;
    }
    return changed;
}

/* Whether it keeps each class's score apart from the others', or is the softmax. */
static bool follows_head(const Onnx__NodeProto *node) {
    return om_onnx_node_is(node, OM_WORDS(MOVES, "Softmax", "LogSoftmax", "Relu", "ReduceMean",
                                          "GlobalAveragePool", "AveragePool", "GlobalMaxPool"));
}

static char **stored_input(const Onnx__GraphProto *graph, Onnx__NodeProto *node, size_t index) {
    return om_onnx_stored_value(graph, om_onnx_node_input(node, index)) ? &node->input[index]
                                                                        : NULL;
}

om_onnx_head om_onnx_find_head(const Onnx__GraphProto *graph) {
    om_onnx_head head = {0};
    Onnx__NodeProto *node = last_node(graph);
    for (int i = 0; i < LONGEST_TAIL; i++) {
        if (follows_head(node)) {
            head.rectified |= om_onnx_node_is(node, OM_WORDS("Relu"));
            node = before(graph, node);
        } else if (om_onnx_node_is(node, OM_WORDS("Add")) && !head.bias) {
            size_t side = stored_input(graph, node, 0) ? 0 : 1;
            head.bias = stored_input(graph, node, side);
            node = head.bias ? om_onnx_producer(graph, om_onnx_node_input(node, 1 - side)) : NULL;
        }
    }
    if (!om_onnx_node_is(node, OM_WORDS("Gemm", "MatMul", "Conv"))) {
        return (om_onnx_head){0};
    }
    bool is_conv = om_onnx_node_is(node, OM_WORDS("Conv"));
    bool has_own_bias = *om_onnx_node_input(node, 2);
    const Onnx__TensorProto *weight = om_onnx_stored_value(graph, om_onnx_node_input(node, 1));
    if (!weight || weight->n_dims != (is_conv ? 4 : 2) || om_onnx_node_int(node, "group", 1) != 1 ||
        (has_own_bias && (head.bias || !stored_input(graph, node, 2)))) {
        return (om_onnx_head){0};
    }
    head.product = node;
    head.weight = &node->input[1];
    head.bias = has_own_bias ? &node->input[2] : head.bias;
    head.class_axis = is_conv || om_onnx_node_int(node, "transB", 0) ? 0 : 1;
    head.features = weight->dims[1 - head.class_axis];
    return head;
}

static void replace_size(om_shape *shape, int first_axis, int64_t old, int64_t size) {
    for (int axis = first_axis; axis < shape->rank; axis++) {
        shape->dims[axis] = shape->dims[axis] == old ? size : shape->dims[axis];
    }
}

/* Others may share the old tensor, so it is not changed in place. */
static om_status put_tensor(om_onnx_builder *builder, char **input, const om_shape *shape,
                            float number) {
    if (om_onnx_stored_value(builder->graph, *input)->data_type != OM_ONNX(FLOAT)) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "its last layer's weights are not f32");
    }
    om_tensor *tensor = NULL;
    OM_TRY(om_tensor_new(shape, OM_NCHW, &tensor));
    for (int64_t i = 0, count = om_shape_count(shape); i < count; i++) {
        ((float *)tensor->data)[i] = number;
    }
    *input = (char *)om_onnx_add_tensor(builder, NULL, OM_ONNX(FLOAT), shape, tensor->data);
    om_tensor_release(tensor);
    return builder->document->status;
}

static om_status stored_shape(const Onnx__GraphProto *graph, const char *value, om_shape *shape) {
    const Onnx__TensorProto *stored = om_onnx_stored_value(graph, value);
    return om_shape_from((int)stored->n_dims, stored->dims, shape);
}

static void resize_tail(om_onnx_builder *builder, const om_onnx_head *head, int64_t old,
                        int64_t classes) {
    Onnx__GraphProto *graph = builder->graph;
    for (Onnx__NodeProto *node = last_node(graph); node && node != head->product;) {
        om_shape to;
        if (reshapes_to(graph, node, &to)) {
            replace_size(&to, 1, old, classes);
            node->input[1] = (char *)om_onnx_add_ints(builder, to.rank, to.dims);
        }
        node = om_onnx_producer(graph,
                                om_onnx_node_input(node, head->bias && head->bias == node->input));
    }
    om_shape declared = om_onnx_declared_shape(graph->output[0]);
    for (int axis = 1; axis < declared.rank; axis++) {
        if (declared.dims[axis] == old) {
            om_onnx_declare_size(graph->output[0], axis, classes);
        }
    }
}

om_status om_onnx_replace_head(om_onnx_document *document, int32_t classes) {
    om_onnx_builder builder = om_onnx_edit(document);
    om_onnx_head head = om_onnx_find_head(builder.graph);
    if (!head.product) {
        return OM_FAIL(
            OM_ERROR_UNSUPPORTED,
            "its scores do not come from a Gemm, a MatMul or a Conv with stored weights");
    }
    builder.layer = "last_layer";
    om_shape shape;
    OM_TRY(stored_shape(builder.graph, *head.weight, &shape));
    int64_t old = shape.dims[head.class_axis];
    shape.dims[head.class_axis] = classes;
    OM_TRY(put_tensor(&builder, head.weight, &shape, 0));
    if (head.bias) {
        OM_TRY(stored_shape(builder.graph, *head.bias, &shape));
        replace_size(&shape, 0, old, classes);
        /* No gradient passes a ReLU of zero. */
        OM_TRY(put_tensor(&builder, head.bias, &shape, head.rectified ? 1 : 0));
    } else if (head.rectified) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "its last layer has a ReLU, but no bias");
    }
    resize_tail(&builder, &head, old, classes);
    om_onnx_prune(document);
    return document->status;
}
