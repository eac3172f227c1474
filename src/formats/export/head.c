#include "formats/export/head.h"

#include "core/error.h"
#include "formats/export/tail.h"
#include "formats/onnx/elements.h"

/* Whether it keeps each class's score apart from the others', or is the softmax. */
static bool follows_head(const Onnx__NodeProto *node) {
    return om_onnx_node_is(node,
                           OM_WORDS(OM_ONNX_MOVES, "Softmax", "LogSoftmax", "Relu", "ReduceMean",
                                    "GlobalAveragePool", "AveragePool", "GlobalMaxPool"));
}

static char **stored_input(const Onnx__GraphProto *graph, Onnx__NodeProto *node, size_t index) {
    return om_onnx_stored_value(graph, om_onnx_node_input(node, index)) ? &node->input[index]
                                                                        : NULL;
}

om_onnx_head om_onnx_find_head(const Onnx__GraphProto *graph) {
    om_onnx_head head = {0};
    Onnx__NodeProto *node = om_onnx_last_node(graph);
    for (int i = 0; i < OM_ONNX_LONGEST_TAIL; i++) {
        if (follows_head(node)) {
            head.rectified |= om_onnx_node_is(node, OM_WORDS("Relu"));
            node = om_onnx_node_before(graph, node);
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
    for (Onnx__NodeProto *node = om_onnx_last_node(graph); node && node != head->product;) {
        om_shape to;
        if (om_onnx_reshapes_to(graph, node, &to)) {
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
