#include "formats/keras/value.h"

#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>

bool om_keras_fail(om_onnx_builder *builder, om_status status, const char *format, ...) {
    if (om_keras_ok(builder)) {
        char cause[OM_MESSAGE_BYTES];
        va_list arguments;
        va_start(arguments, format);
        (void)vsnprintf(cause, sizeof cause, format, arguments);
        va_end(arguments);
        builder->document->status = builder->layer
                                        ? OM_FAIL(status, "layer %.200s: %s", builder->layer, cause)
                                        : OM_FAIL(status, "%s", cause);
    }
    return false;
}

om_keras_value om_keras_like(om_keras_value x, const char *name) {
    return (om_keras_value){name, x.type, x.is_moved, .shape = x.shape};
}

om_keras_value om_keras_scalar(om_onnx_builder *builder, float number) {
    return (om_keras_value){om_onnx_add_float(builder, number), .type = OM_ONNX(FLOAT)};
}

int om_keras_axis(om_keras_value x, int axis) {
    if (!x.is_moved || axis == 0) {
        return axis;
    }
    return axis == x.shape.rank - 1 ? 1 : axis + 1;
}

om_keras_value om_keras_transpose(om_onnx_builder *builder, om_keras_value x,
                                  const int64_t *order) {
    om_keras_value y = {x.name, x.type, .shape = x.shape};
    int64_t permutation[OM_MAX_RANK];
    bool changes = false;
    for (int axis = 0; axis < x.shape.rank; axis++) {
        y.shape.dims[axis] = x.shape.dims[order[axis]];
        permutation[axis] = om_keras_axis(x, (int)order[axis]);
        changes = changes || permutation[axis] != axis;
    }
    if (changes) {
        y.name = om_onnx_add(builder, "Transpose", OM_WORDS(x.name),
                             OM_ONNX_ATTRIBUTES(OM_ONNX_INTS("perm", x.shape.rank, permutation)));
    }
    return y;
}

om_keras_value om_keras_move_axis(om_onnx_builder *builder, om_keras_value x, int from, int to) {
    int64_t order[OM_MAX_RANK];
    for (int axis = 0, next = 0; axis < OM_MAX_RANK; axis++) {
        next += next == from;
        order[axis] = axis == to ? from : next++;
    }
    return om_keras_transpose(builder, x, order);
}

om_keras_value om_keras_plain(om_onnx_builder *builder, om_keras_value x) {
    return om_keras_move_axis(builder, x, 0, 0);
}

om_keras_value om_keras_to_image(om_onnx_builder *builder, om_keras_value x, bool channels_last) {
    return channels_last && x.shape.rank > 2 ? om_keras_move_axis(builder, x, x.shape.rank - 1, 1)
                                             : om_keras_plain(builder, x);
}

om_keras_value om_keras_from_image(om_keras_value image, bool channels_last) {
    om_keras_value x = om_keras_like(image, image.name);
    x.is_moved = channels_last && x.shape.rank > 2;
    for (int axis = 0; axis < x.shape.rank; axis++) {
        x.shape.dims[axis] = image.shape.dims[om_keras_axis(x, axis)];
    }
    return x;
}

om_keras_value om_keras_moved(om_onnx_builder *builder, om_keras_value x) {
    return om_keras_from_image(om_keras_to_image(builder, x, true), true);
}

om_keras_value om_keras_unsqueeze(om_onnx_builder *builder, om_keras_value x, int axis) {
    x = om_keras_plain(builder, x);
    if (OM_KERAS_REQUIRE(builder, x.shape.rank < OM_MAX_RANK && axis >= 0 && axis <= x.shape.rank,
                         "%s cannot gain an axis %d", om_shape_format(&x.shape).text, axis)) {
        for (int i = x.shape.rank++; i > axis; i--) {
            x.shape.dims[i] = x.shape.dims[i - 1];
        }
        x.shape.dims[axis] = 1;
    }
    const char *axes = om_onnx_add_ints(builder, 1, &(int64_t){axis});
    return om_keras_like(x, OM_KERAS_NODE(builder, "Unsqueeze", x.name, axes));
}

om_keras_value om_keras_cast(om_onnx_builder *builder, om_keras_value x, int32_t type) {
    if (x.type != type) {
        x.name = om_onnx_add(builder, "Cast", OM_WORDS(x.name),
                             OM_ONNX_ATTRIBUTES(OM_ONNX_INT("to", type)));
        x.type = type;
        x.padding = NULL;
    }
    return x;
}

om_keras_value om_keras_unary(om_onnx_builder *builder, const char *op, om_keras_value x) {
    return om_keras_like(x, OM_KERAS_NODE(builder, op, x.name));
}

static om_shape broadcast(om_onnx_builder *builder, const om_shape *x, const om_shape *y) {
    om_shape shape = x->rank >= y->rank ? *x : *y;
    const om_shape *other = x->rank >= y->rank ? y : x;
    for (int axis = 0; axis < other->rank; axis++) {
        int64_t *size = &shape.dims[shape.rank - other->rank + axis], given = other->dims[axis];
        if (*size == 1 || (*size < 0 && given != 1)) {
            *size = given;
        } else if (given > 1 && given != *size) {
            om_keras_fail(builder, OM_ERROR_FORMAT, "the shapes %s and %s do not match",
                          om_shape_format(x).text, om_shape_format(y).text);
        }
    }
    return shape;
}

static const char *arranged(om_onnx_builder *builder, om_keras_value x, om_keras_value result) {
    if (!result.is_moved || x.shape.rank == 0) {
        return om_keras_plain(builder, x).name;
    }
    while (x.shape.rank < result.shape.rank) {
        x = om_keras_unsqueeze(builder, x, 0);
    }
    return om_keras_moved(builder, x).name;
}

om_keras_value om_keras_binary(om_onnx_builder *builder, const char *op, om_keras_value x,
                               om_keras_value y) {
    om_keras_value result = {.type = x.type, .shape = broadcast(builder, &x.shape, &y.shape)};
    result.is_moved = (x.is_moved && x.shape.rank == result.shape.rank) ||
                      (y.is_moved && y.shape.rank == result.shape.rank);
    if (om_is_one_of(op, OM_WORDS("Equal", "Greater", "GreaterOrEqual"))) {
        result.type = OM_ONNX(BOOL);
    }
    const char *left = arranged(builder, x, result), *right = arranged(builder, y, result);
    result.name = OM_KERAS_NODE(builder, op, left, right);
    return result;
}

om_keras_value om_keras_with(om_onnx_builder *builder, const char *op, om_keras_value x, float y) {
    return om_keras_binary(builder, op, x, om_keras_scalar(builder, y));
}

om_keras_value om_keras_where(om_onnx_builder *builder, om_keras_value condition, om_keras_value x,
                              om_keras_value y) {
    om_shape choices = broadcast(builder, &x.shape, &y.shape);
    om_keras_value result = {.type = x.type,
                             .shape = broadcast(builder, &condition.shape, &choices)};
    result.is_moved = x.is_moved && x.shape.rank == result.shape.rank;
    const char *which = arranged(builder, condition, result);
    const char *left = arranged(builder, x, result), *right = arranged(builder, y, result);
    result.name = OM_KERAS_NODE(builder, "Where", which, left, right);
    return result;
}

om_keras_value om_keras_reduce(om_onnx_builder *builder, const char *op, om_keras_value x,
                               unsigned axes, bool keep) {
    x = keep ? x : om_keras_plain(builder, x);
    om_keras_value y = om_keras_like(x, NULL);
    int64_t list[OM_MAX_RANK];
    int count = 0;
    y.shape.rank = 0;
    for (int axis = 0; axis < x.shape.rank; axis++) {
        bool reduced = axes >> axis & 1;
        if (reduced) {
            list[count++] = om_keras_axis(x, axis);
        }
        if (keep || !reduced) {
            y.shape.dims[y.shape.rank++] = reduced ? 1 : x.shape.dims[axis];
        }
    }
    /* In this opset, the sum alone takes its axes as an input. */
    y.name =
        om_is_one_of(op, OM_WORDS("ReduceSum"))
            ? om_onnx_add(builder, op, OM_WORDS(x.name, om_onnx_add_ints(builder, count, list)),
                          OM_ONNX_ATTRIBUTES(OM_ONNX_INT("keepdims", keep)))
            : om_onnx_add(builder, op, OM_WORDS(x.name),
                          OM_ONNX_ATTRIBUTES(OM_ONNX_INT("keepdims", keep),
                                             OM_ONNX_INTS("axes", count, list)));
    return y;
}

om_keras_value om_keras_any(om_onnx_builder *builder, om_keras_value x, unsigned axes, bool keep) {
    x = om_keras_cast(builder, om_keras_cast(builder, x, OM_ONNX(BOOL)), OM_ONNX(FLOAT));
    return om_keras_with(builder, "Greater", om_keras_reduce(builder, "ReduceMax", x, axes, keep),
                         0);
}
