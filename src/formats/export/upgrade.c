/* Restating a graph of opset 7 to 12 in opset 13. */
#include "core/arithmetic.h"
#include "core/error.h"
#include "core/text.h"
#include "formats/export/products.h"

enum { WITH_CHANNEL_SCALES = 13, MOST_INPUTS = 4 };

/* Attributes that became inputs, in the order that those have. */
static const struct {
    const char *op;
    int64_t since;
    const char *names[MOST_INPUTS];
} moved[] = {
    {"Clip", 11, {"min", "max"}},
    {"Dropout", 12, {"ratio"}},
    {"Pad", 11, {"pads", "value"}},
    {"ReduceSum", 13, {"axes"}},
    {"Slice", 10, {"starts", "ends", "axes"}},
    {"Split", 13, {"split"}},
    {"Squeeze", 13, {"axes"}},
    {"TopK", 10, {"k"}},
    {"Unsqueeze", 13, {"axes"}},
};

static const Onnx__AttributeProto *take_attribute(Onnx__NodeProto *node, const char *name) {
    Onnx__AttributeProto *found = om_onnx_attribute_of(node, name);
    for (size_t i = 0; found && i < node->n_attribute; i++) {
        if (node->attribute[i] == found) {
            node->attribute[i] = node->attribute[--node->n_attribute];
        }
    }
    return found;
}

static const char *as_input(om_onnx_builder *builder, const Onnx__AttributeProto *attribute) {
    if (!attribute) {
        return "";
    }
    if (attribute->n_floats) {
        return om_onnx_add_tensor(builder, NULL, OM_ONNX(FLOAT),
                                  &OM_SHAPE((int64_t)attribute->n_floats), attribute->floats);
    }
    return attribute->has_f   ? om_onnx_add_float(builder, attribute->f)
           : attribute->has_i ? om_onnx_add_ints(builder, 1, &attribute->i)
                              : om_onnx_add_ints(builder, (int)attribute->n_ints, attribute->ints);
}

static void move_attributes(om_onnx_builder *builder, Onnx__NodeProto *node,
                            const char *const *names) {
    char **inputs = om_onnx_alloc(builder->document, MOST_INPUTS, sizeof *inputs);
    if (inputs) {
        inputs[0] = node->input[0];
        node->input = inputs;
        node->n_input = 1;
    }
    for (size_t i = 0; inputs && names[i]; i++) {
        inputs[i + 1] = (char *)as_input(builder, take_attribute(node, names[i]));
        node->n_input = *inputs[i + 1] ? i + 2 : node->n_input;
    }
}

static void restate_resize(om_onnx_builder *builder, Onnx__NodeProto *node) {
    const Onnx__AttributeProto *mode = om_onnx_attribute_of(node, "mode");
    bool nearest = !mode || (mode->s.len > 0 && mode->s.data[0] == 'n');
    const char *scales = node->n_input > 1
                             ? node->input[1]
                             : as_input(builder, om_onnx_attribute_of(node, "scales"));
    om_onnx_add_many(
        builder, "Resize", OM_WORDS(node->input[0], "", scales),
        OM_ONNX_ATTRIBUTES(OM_ONNX_STRING("mode", nearest ? "nearest" : "linear"),
                           OM_ONNX_STRING("coordinate_transformation_mode", "asymmetric"),
                           OM_ONNX_STRING("nearest_mode", "floor")),
        1, (const char *[]){node->output[0]});
}

/* It used to take its axis and all later ones together. */
static void restate_softmax(om_onnx_builder *builder, const Onnx__NodeProto *node) {
    const char *x = node->input[0];
    const char *rows =
        om_onnx_add(builder, "Flatten", OM_WORDS(x),
                    OM_ONNX_ATTRIBUTES(OM_ONNX_INT("axis", om_onnx_node_int(node, "axis", 1))));
    const char *y = om_onnx_add(builder, node->op_type, OM_WORDS(rows), NULL);
    const char *shape = om_onnx_add(builder, "Shape", OM_WORDS(x), NULL);
    om_onnx_add_many(builder, "Reshape", OM_WORDS(y, shape), NULL, 1,
                     (const char *[]){node->output[0]});
}

static om_status restate(om_onnx_builder *builder, Onnx__NodeProto *node, int64_t opset) {
    for (size_t i = 0; i < node->n_attribute; i++) {
        if (node->attribute[i]->g || om_onnx_node_is(node, OM_WORDS("Scatter"))) {
            return OM_FAIL(OM_ERROR_UNSUPPORTED,
                           "int8 needs opset %d, to which its %s of opset %d cannot be brought: "
                           "export it again with a later one",
                           WITH_CHANNEL_SCALES, node->op_type, (int)opset);
        }
    }
    for (size_t i = 0; i < OM_COUNT(moved); i++) {
        if (opset < moved[i].since && node->n_input &&
            om_onnx_node_is(node, OM_WORDS(moved[i].op))) {
            move_attributes(builder, node, moved[i].names);
        }
    }
    if (om_onnx_node_is(node, OM_WORDS("BatchNormalization"))) {
        take_attribute(node, "spatial");
    }
    if (node->n_input && opset < 11 && om_onnx_node_is(node, OM_WORDS("Upsample", "Resize"))) {
        restate_resize(builder, node);
    } else if (node->n_input &&
               om_onnx_node_is(node, OM_WORDS("Softmax", "LogSoftmax", "Hardmax")) &&
               om_onnx_node_int(node, "axis", 1) != -1) {
        restate_softmax(builder, node);
    } else {
        om_onnx_put_node(builder, node);
    }
    return builder->document->status;
}

om_status om_onnx_allow_qdq(om_onnx_document *document) {
    enum { IR_VERSION = 7 }; /* That of the release with this opset. */
    int64_t *opset = om_onnx_opset(document->model);
    if (!opset || *opset >= WITH_CHANNEL_SCALES) {
        return OM_OK;
    }
    om_onnx_builder builder = om_onnx_edit(document);
    OM_TRY(document->status);
    const Onnx__GraphProto old = *builder.graph;
    builder.graph->n_node = 0;
    for (size_t i = 0; i < old.n_node; i++) {
        OM_TRY(restate(&builder, old.node[i], *opset));
    }
    *opset = WITH_CHANNEL_SCALES;
    document->model->ir_version = om_max(document->model->ir_version, IR_VERSION);
    return OM_OK;
}
