#include "formats/export/classifier_graph.h"

#include "core/text.h"
#include "formats/export/tail.h"
#include "formats/onnx/elements.h"

#include <math.h>

Onnx__NodeProto *om_onnx_final_softmax(const Onnx__GraphProto *graph) {
    const char *const *passed = OM_WORDS(OM_ONNX_MOVES, "QuantizeLinear", "DequantizeLinear");
    Onnx__NodeProto *node = om_onnx_last_node(graph);
    for (int i = 0; i < OM_ONNX_LONGEST_TAIL && om_onnx_node_is(node, passed); i++) {
        node = om_onnx_node_before(graph, node);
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
    for (int i = 0;
         i < OM_ONNX_LONGEST_TAIL && om_onnx_node_is(node, OM_WORDS(OM_ONNX_MOVES, "Add", "Sub"));
         i++) {
        node = first_reader(graph, node->output[0]);
    }
    double divisor = om_onnx_node_is(node, OM_WORDS("Div")) ? stored_number(graph, node, 1)
                     : om_onnx_node_is(node, OM_WORDS("Mul"))
                         ? 1 / fmax(stored_number(graph, node, 0), stored_number(graph, node, 1))
                         : 0;
    return divisor > 126.5 && divisor < 256.5;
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
        if (!om_onnx_reshapes_to(builder.graph, node, &to) || to.rank < 2 || to.dims[0] != batch ||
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
