#include "formats/onnx/builder.h"

#include "formats/onnx/elements.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void *copy_of(om_onnx_document *document, const void *from, size_t count, size_t size) {
    void *copy = document->status == OM_OK ? om_onnx_alloc(document, count, size) : NULL;
    return copy && count ? memcpy(copy, from, count * size) : copy;
}

#define NEW(document, type, name) ((type *)copy_of(document, &(type)name##__INIT, 1, sizeof(type)))

/* A list that was read has no spare room, so it moves whenever may_be_full is set. */
static void append(om_onnx_document *document, void *list, size_t *count, void *item,
                   bool may_be_full) {
    void **items = NULL;
    memcpy((void *)&items, list, sizeof items);
    if (may_be_full || (*count & (*count - 1)) == 0) {
        void **larger = om_onnx_alloc(document, 2 * *count + 1, sizeof(void *));
        items = larger && *count ? memcpy((void *)larger, (void *)items, *count * sizeof(void *))
                                 : larger;
    }
    if (item && items) {
        items[(*count)++] = item;
        memcpy(list, (void *)&items, sizeof items);
    }
}

#define APPEND(document, owner, field, item)                                                       \
    append(document, &(owner)->field, &(owner)->n_##field, item, false)

char *om_onnx_text(om_onnx_document *document, const char *format, ...) {
    static char nothing[1];
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = document->status == OM_OK ? om_onnx_alloc(document, size, 1) : NULL;
    if (text) {
        va_start(arguments, format);
        (void)vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text ? text : nothing;
}

static char *name_of(const om_onnx_builder *builder, const char *given, const char *kind) {
    if (given || builder->document->status != OM_OK) {
        return om_onnx_text(builder->document, "%s", given ? given : "");
    }
    return om_onnx_text(builder->document, "%s:%d", builder->layer ? builder->layer : kind,
                        (*builder->serial)++);
}

om_onnx_builder om_onnx_start(om_onnx_document *document, const char *name) {
    enum { IR_VERSION = 8 };
    om_onnx_builder builder = {document, NEW(document, Onnx__GraphProto, ONNX__GRAPH_PROTO), NULL,
                               om_onnx_alloc(document, 1, sizeof(int))};
    Onnx__OperatorSetIdProto *opset =
        NEW(document, Onnx__OperatorSetIdProto, ONNX__OPERATOR_SET_ID_PROTO);
    Onnx__ModelProto *model = document->model = NEW(document, Onnx__ModelProto, ONNX__MODEL_PROTO);
    if (model && opset && builder.graph) {
        builder.graph->name = om_onnx_text(document, "%s", name);
        opset->has_version = model->has_ir_version = true;
        opset->version = OM_ONNX_BUILT_OPSET;
        model->ir_version = IR_VERSION;
        model->producer_name = om_onnx_text(document, "ommat");
        model->producer_version = om_onnx_text(document, "%s", om_version());
        model->graph = builder.graph;
        APPEND(document, model, opset_import, opset);
    }
    return builder;
}

om_onnx_builder om_onnx_start_body(const om_onnx_builder *outer) {
    om_onnx_builder builder = *outer;
    builder.graph = NEW(outer->document, Onnx__GraphProto, ONNX__GRAPH_PROTO);
    if (builder.graph) {
        builder.graph->name = name_of(outer, NULL, "body");
    }
    return builder;
}

static ProtobufCBinaryData bytes_of(om_onnx_document *document, const char *text) {
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)om_onnx_text(document, "%s", text)};
}

static Onnx__AttributeProto *make_attribute(om_onnx_document *document,
                                            const om_onnx_attribute *given) {
    Onnx__AttributeProto *made = NEW(document, Onnx__AttributeProto, ONNX__ATTRIBUTE_PROTO);
    if (!made) {
        return NULL;
    }
    made->name = om_onnx_text(document, "%s", given->name);
    made->has_type = true;
    made->type = given->type;
    made->g = given->graph;
    made->t = given->tensor;
    if ((made->has_i = given->type == OM_ONNX_KIND(INT))) {
        made->i = given->ints[0];
    } else if ((made->has_f = given->type == OM_ONNX_KIND(FLOAT))) {
        made->f = given->floats[0];
    } else if ((made->has_s = given->type == OM_ONNX_KIND(STRING))) {
        made->s = bytes_of(document, given->strings[0]);
    } else if (given->type == OM_ONNX_KIND(INTS)) {
        made->ints = copy_of(document, given->ints, made->n_ints = given->count, sizeof(int64_t));
    }
    return made;
}

void om_onnx_add_many(om_onnx_builder *builder, const char *op, const char *const *inputs,
                      const om_onnx_attribute *attributes, int count, const char **outputs) {
    om_onnx_document *document = builder->document;
    for (int i = 0; i < count; i++) {
        outputs[i] = name_of(builder, outputs[i], op);
    }
    Onnx__NodeProto *node = NEW(document, Onnx__NodeProto, ONNX__NODE_PROTO);
    if (!node) {
        return;
    }
    node->op_type = om_onnx_text(document, "%s", op);
    node->name = name_of(builder, NULL, op);
    for (; inputs && *inputs; inputs++) {
        APPEND(document, node, input, om_onnx_text(document, "%s", *inputs));
    }
    for (int i = 0; i < count; i++) {
        APPEND(document, node, output, (char *)outputs[i]);
    }
    for (; attributes && attributes->name; attributes++) {
        APPEND(document, node, attribute, make_attribute(document, attributes));
    }
    APPEND(document, builder->graph, node, node);
}

const char *om_onnx_add(om_onnx_builder *builder, const char *op, const char *const *inputs,
                        const om_onnx_attribute *attributes) {
    const char *output = NULL;
    om_onnx_add_many(builder, op, inputs, attributes, 1, &output);
    return output;
}

static Onnx__TensorProto *make_tensor(om_onnx_builder *builder, const char *name, int32_t type,
                                      const om_shape *shape, const void *elements) {
    om_onnx_document *document = builder->document;
    Onnx__TensorProto *tensor = NEW(document, Onnx__TensorProto, ONNX__TENSOR_PROTO);
    if (!tensor) {
        return NULL;
    }
    size_t bytes = (size_t)om_shape_count(shape) * om_onnx_type_of(type)->bytes;
    tensor->name = name_of(builder, name, "constant");
    tensor->has_data_type = tensor->has_raw_data = true;
    tensor->data_type = type;
    tensor->n_dims = (size_t)shape->rank;
    tensor->dims = copy_of(document, shape->dims, tensor->n_dims, sizeof(int64_t));
    tensor->raw_data = (ProtobufCBinaryData){bytes, copy_of(document, elements, bytes, 1)};
    return tensor;
}

const char *om_onnx_add_tensor(om_onnx_builder *builder, const char *name, int32_t type,
                               const om_shape *shape, const void *elements) {
    Onnx__TensorProto *tensor = make_tensor(builder, name, type, shape, elements);
    if (!tensor) {
        return "";
    }
    APPEND(builder->document, builder->graph, initializer, tensor);
    return tensor->name;
}

const char *om_onnx_add_constant(om_onnx_builder *builder, const char *name, int32_t type,
                                 const om_shape *shape, const void *elements) {
    Onnx__TensorProto *tensor = make_tensor(builder, name, type, shape, elements);
    name = tensor ? tensor->name : "";
    om_onnx_add_many(builder, "Constant", NULL,
                     OM_ONNX_ATTRIBUTES({"value", OM_ONNX_KIND(TENSOR), 1, .tensor = tensor}), 1,
                     &name);
    return name;
}

const char *om_onnx_add_ints(om_onnx_builder *builder, int count, const int64_t *values) {
    return om_onnx_add_tensor(builder, NULL, OM_ONNX(INT64), &OM_SHAPE(count), values);
}

const char *om_onnx_add_float(om_onnx_builder *builder, float value) {
    return om_onnx_add_tensor(builder, NULL, OM_ONNX(FLOAT), &(om_shape){0}, &value);
}

static Onnx__TensorShapeProto *make_shape(om_onnx_document *document, const om_shape *shape) {
    Onnx__TensorShapeProto *made = NEW(document, Onnx__TensorShapeProto, ONNX__TENSOR_SHAPE_PROTO);
    for (int axis = 0; made && axis < shape->rank; axis++) {
        Onnx__TensorShapeProto__Dimension *dim =
            NEW(document, Onnx__TensorShapeProto__Dimension, ONNX__TENSOR_SHAPE_PROTO__DIMENSION);
        if (dim && shape->dims[axis] >= 0) {
            dim->value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
            dim->dim_value = shape->dims[axis];
        } else if (dim && axis == 0) {
            dim->value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM;
            dim->dim_param = om_onnx_text(document, "batch");
        }
        APPEND(document, made, dim, dim);
    }
    return made;
}

static Onnx__ValueInfoProto *make_port(om_onnx_document *document, const char *name, int32_t type,
                                       const om_shape *shape) {
    Onnx__TypeProto__Tensor *tensor =
        NEW(document, Onnx__TypeProto__Tensor, ONNX__TYPE_PROTO__TENSOR);
    Onnx__TypeProto *kind = NEW(document, Onnx__TypeProto, ONNX__TYPE_PROTO);
    Onnx__ValueInfoProto *port = NEW(document, Onnx__ValueInfoProto, ONNX__VALUE_INFO_PROTO);
    if (!tensor || !kind || !port) {
        return NULL;
    }
    tensor->has_elem_type = true;
    tensor->elem_type = type;
    tensor->shape = shape ? make_shape(document, shape) : NULL;
    kind->value_case = ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    kind->tensor_type = tensor;
    port->type = kind;
    port->name = (char *)name;
    return port;
}

const char *om_onnx_add_input(om_onnx_builder *builder, const char *name, int32_t type,
                              const om_shape *shape) {
    name = name_of(builder, name, "input");
    Onnx__ValueInfoProto *port = make_port(builder->document, name, type, shape);
    if (port) {
        APPEND(builder->document, builder->graph, input, port);
    }
    return name;
}

void om_onnx_add_output(om_onnx_builder *builder, const char *value, const char *name, int32_t type,
                        const om_shape *shape) {
    om_onnx_add_many(builder, "Identity", (const char *[]){value, NULL}, NULL, 1, &name);
    Onnx__ValueInfoProto *port = make_port(builder->document, name, type, shape);
    if (port) {
        APPEND(builder->document, builder->graph, output, port);
    }
}

void om_onnx_set_metadata(om_onnx_document *document, const char *key, const char *value) {
    Onnx__StringStringEntryProto *entry =
        NEW(document, Onnx__StringStringEntryProto, ONNX__STRING_STRING_ENTRY_PROTO);
    if (!entry) {
        return;
    }
    entry->key = om_onnx_text(document, "%s", key);
    entry->value = om_onnx_text(document, "%s", value);
    Onnx__ModelProto *model = document->model;
    for (size_t i = 0; i < model->n_metadata_props; i++) {
        if (model->metadata_props[i]->key && strcmp(model->metadata_props[i]->key, key) == 0) {
            model->metadata_props[i] = entry;
            return;
        }
    }
    append(document, (void *)&model->metadata_props, &model->n_metadata_props, entry, true);
}
