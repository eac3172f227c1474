#include "formats/onnx/fields.h"

#include "core/arithmetic.h"

#include <string.h>

const char *om_onnx_domain(const char *given) {
    return !given || strcmp(given, "ai.onnx") == 0 ? "" : given;
}

int64_t *om_onnx_opset(const Onnx__ModelProto *model) {
    for (size_t i = model->n_opset_import; i-- > 0;) {
        if (!*om_onnx_domain(model->opset_import[i]->domain)) {
            return &model->opset_import[i]->version;
        }
    }
    return NULL;
}

Onnx__AttributeProto *om_onnx_attribute_of(const Onnx__NodeProto *node, const char *name) {
    for (size_t i = 0; i < node->n_attribute; i++) {
        if (node->attribute[i]->name && strcmp(node->attribute[i]->name, name) == 0) {
            return node->attribute[i];
        }
    }
    return NULL;
}

static const Onnx__TypeProto__Tensor *tensor_of(const Onnx__ValueInfoProto *port) {
    bool is_tensor = port->type && port->type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    return is_tensor ? port->type->tensor_type : NULL;
}

int32_t om_onnx_declared_type(const Onnx__ValueInfoProto *port) {
    const Onnx__TypeProto__Tensor *tensor = tensor_of(port);
    return tensor ? tensor->elem_type : 0;
}

Onnx__TensorShapeProto *om_onnx_declared_dims(const Onnx__ValueInfoProto *port) {
    const Onnx__TypeProto__Tensor *tensor = tensor_of(port);
    return tensor ? tensor->shape : NULL;
}

om_shape om_onnx_declared_shape(const Onnx__ValueInfoProto *port) {
    const Onnx__TensorShapeProto *stored = om_onnx_declared_dims(port);
    om_shape shape = {.rank = stored && stored->n_dim <= OM_MAX_RANK ? (int)stored->n_dim : -1};
    for (int axis = 0; stored && axis < shape.rank; axis++) {
        const Onnx__TensorShapeProto__Dimension *dim = stored->dim[axis];
        bool fixed = dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
        shape.dims[axis] = fixed ? om_max(dim->dim_value, -1) : -1;
    }
    return shape;
}
