/* Constants, and the ops that read or change a shape alone. */
#include "formats/onnx/ops/formulas.h"

static om_tensor *from_stored(om_call *call, const Onnx__TensorProto *stored, om_tensor **copy) {
    om_context_accept(call->ctx, om_onnx_tensor_from(stored, copy), call->node->op->name);
    return *copy;
}

static om_tensor *filled(om_call *call, int32_t type, om_shape shape, const void *elements) {
    om_tensor *result = om_call_result(call, 0, type, shape);
    if (result && om_tensor_bytes(result)) {
        memcpy(result->data, elements, om_tensor_bytes(result));
    }
    return result;
}

static om_value *constant(om_call *call) {
    const Onnx__NodeProto *node = call->node->proto;
    const Onnx__AttributeProto *value = node->n_attribute == 1 ? node->attribute[0] : NULL;
    om_tensor *copy = NULL;
    if (!value) {
        om_call_refuse(call, "it must have one attribute");
    } else if (value->t && from_stored(call, value->t, &copy)) {
        filled(call, value->t->data_type, copy->shape, copy->data);
    } else if (om_call_attribute(call, "value_ints")) {
        filled(call, OM_ONNX(INT64), OM_SHAPE((int64_t)value->n_ints), value->ints);
    } else if (om_call_attribute(call, "value_floats")) {
        filled(call, OM_ONNX(FLOAT), OM_SHAPE((int64_t)value->n_floats), value->floats);
    } else if (om_call_attribute(call, "value_int")) {
        filled(call, OM_ONNX(INT64), (om_shape){0}, &value->i);
    } else if (om_call_attribute(call, "value_float")) {
        filled(call, OM_ONNX(FLOAT), (om_shape){0}, &value->f);
    }
    om_tensor_release(copy);
    return NULL;
}

static om_shape shape_from(om_call *call, om_ints dims) {
    om_shape shape = {0};
    if (dims.count > OM_MAX_RANK) {
        om_call_refuse(call, "%d dimensions are past the limit of %d", dims.count, OM_MAX_RANK);
    }
    for (; shape.rank < om_min(dims.count, OM_MAX_RANK); shape.rank++) {
        shape.dims[shape.rank] = dims.at[shape.rank];
    }
    return shape;
}

static om_value *constant_of_shape(om_call *call) {
    const Onnx__AttributeProto *value = om_call_attribute(call, "value");
    om_tensor *one = NULL;
    if (value && value->t && from_stored(call, value->t, &one) &&
        om_shape_count(&one->shape) != 1) {
        om_call_refuse(call, "its value must be one number");
    }
    om_tensor *result = om_call_result(call, 0, one ? value->t->data_type : OM_ONNX(FLOAT),
                                       shape_from(call, om_call_ints(call, 0, NULL)));
    for (size_t at = 0; one && result && at < om_tensor_bytes(result); at += om_tensor_bytes(one)) {
        memcpy((char *)result->data + at, one->data, om_tensor_bytes(one));
    }
    om_tensor_release(one);
    return NULL;
}

static om_value *range(om_call *call) {
    double start = om_call_number(call, 0, NULL, 0);
    double step = om_call_number(call, 2, NULL, 1);
    double count = fmax(0, ceil((om_call_number(call, 1, NULL, 0) - start) / step));
    if (step == 0 || count > OM_MAX_DIM) {
        return om_call_refuse(call, "it has no end, or is past the limit of 2^31 - 1 numbers");
    }
    om_tensor *result = om_call_result(call, 0, call->in[0].type, OM_SHAPE((int64_t)count));
    for (int64_t i = 0; result && i < (int64_t)count; i++) {
        om_set_number(result->data, result->dtype, i, start + (double)i * step);
    }
    return NULL;
}

static int64_t within_rank(int64_t axis, int rank) {
    return om_max(0, om_min(axis < 0 ? axis + rank : axis, rank));
}

static om_value *shape_of(om_call *call) {
    const om_shape *shape = &call->in[0].shape;
    int64_t start = within_rank(om_call_int(call, "start", 0), shape->rank);
    int64_t end = within_rank(om_call_int(call, "end", shape->rank), shape->rank);
    filled(call, OM_ONNX(INT64), OM_SHAPE(om_max(0, end - start)), shape->dims + start);
    return NULL;
}

static om_value *size_of(om_call *call) {
    filled(call, OM_ONNX(INT64), (om_shape){0}, &(int64_t){om_shape_count(&call->in[0].shape)});
    return NULL;
}

static om_value *reshape(om_call *call) {
    om_shape shape = shape_from(call, om_call_ints(call, 1, NULL));
    for (int axis = 0; !om_call_int(call, "allowzero", 0) && axis < shape.rank; axis++) {
        if (shape.dims[axis] == 0) {
            shape.dims[axis] =
                call->in[0].shape.dims[om_call_axis(call, axis, call->in[0].shape.rank)];
        }
    }
    return om_reshaped(call->ctx, om_call_bytes(call, 0), shape);
}

static om_value *flatten(om_call *call) {
    const om_shape *shape = &call->in[0].shape;
    int64_t given = om_call_int(call, "axis", 1);
    int axis = given == shape->rank ? shape->rank : om_call_axis(call, given, shape->rank);
    return om_reshaped(
        call->ctx, om_call_bytes(call, 0),
        OM_SHAPE(om_shape_product(shape, 0, axis), om_shape_product(shape, axis, shape->rank)));
}

static om_value *squeeze(om_call *call) {
    const om_shape *from = &call->in[0].shape;
    om_ints axes = om_call_ints(call, 1, "axes");
    uint32_t mask = om_call_axes(call, &axes, from->rank);
    om_shape shape = {0};
    for (int axis = 0; axis < from->rank; axis++) {
        if (mask & OM_AXIS(axis) && from->dims[axis] != 1) {
            return om_call_refuse(call, "axis %d of %s is not 1", axis, om_shape_format(from).text);
        }
        if (axes.count ? !(mask & OM_AXIS(axis)) : from->dims[axis] != 1) {
            shape.dims[shape.rank++] = from->dims[axis];
        }
    }
    return om_reshaped(call->ctx, om_call_bytes(call, 0), shape);
}

static om_value *unsqueeze(om_call *call) {
    const om_shape *from = &call->in[0].shape;
    om_ints axes = om_call_ints(call, 1, "axes");
    om_shape shape = shape_from(call, (om_ints){.count = from->rank + axes.count});
    uint32_t mask = om_call_axes(call, &axes, shape.rank);
    for (int axis = 0, next = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = mask & OM_AXIS(axis) ? 1 : from->dims[next++];
    }
    return om_reshaped(call->ctx, om_call_bytes(call, 0), shape);
}

static om_value *expand(om_call *call) {
    om_shape shape = shape_from(call, om_call_ints(call, 1, NULL));
    om_broadcast_with(&shape, &call->in[0].shape); /* The op says so if they do not. */
    return om_broadcast(call->ctx, om_call_arg(call, 0), shape.rank, shape.dims);
}

const om_onnx_op om_onnx_shape_ops[] = {
    {"Constant", constant, 0, 0, "value value_float value_floats value_int value_ints", OM_ON_HOST},
    {"ConstantOfShape", constant_of_shape, 1, 1, "value", OM_ON_HOST, OM_ALL_INPUTS},
    {"Expand", expand, 2, 2, .settings = OM_IN(1)},
    {"Flatten", flatten, 1, 1, "axis"},
    {"Range", range, 3, 3, "stash_type", OM_ON_HOST, OM_ALL_INPUTS},
    {"Reshape", reshape, 2, 2, "allowzero", .settings = OM_IN(1)},
    {"Shape", shape_of, 1, 1, "start end", OM_READS_SHAPES},
    {"Size", size_of, 1, 1, .flags = OM_READS_SHAPES},
    {"Squeeze", squeeze, 1, 2, "axes", .settings = OM_IN(1)},
    {"Unsqueeze", unsqueeze, 1, 2, "axes", .settings = OM_IN(1)},
    {0},
};
