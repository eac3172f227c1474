#include "formats/keras/sizes.h"

int64_t om_keras_product(const om_shape *shape, int first, int end) {
    int64_t product = 1;
    for (int axis = first; axis < end; axis++) {
        if (shape->dims[axis] < 0) {
            return -1;
        }
        if (__builtin_mul_overflow(product, shape->dims[axis], &product) ||
            product > OM_MAX_ELEMENTS) {
            product = OM_MAX_ELEMENTS + 1;
        }
    }
    return product;
}

static void append(om_keras_sizes *sizes, int64_t size, const char *of, unsigned axes) {
    if (sizes->shape.rank == OM_MAX_RANK) {
        sizes->overflows = true;
        return;
    }
    sizes->of[sizes->shape.rank] = of;
    sizes->axes[sizes->shape.rank] = axes;
    sizes->shape.dims[sizes->shape.rank++] = size;
}

void om_keras_put(om_keras_sizes *sizes, int64_t size) {
    append(sizes, size, NULL, 0);
}

void om_keras_take_product(om_keras_sizes *sizes, om_keras_value x, int first, int end) {
    unsigned axes = 0;
    for (int axis = first; axis < end; axis++) {
        axes |= 1U << om_keras_axis(x, axis);
    }
    append(sizes, om_keras_product(&x.shape, first, end), x.name, axes);
}

void om_keras_take(om_keras_sizes *sizes, om_keras_value x, int first, int end) {
    for (int axis = first; axis < end; axis++) {
        om_keras_take_product(sizes, x, axis, axis + 1);
    }
}

static const char *measure(om_onnx_builder *builder, const char *value, unsigned axes) {
    const char *product = NULL;
    for (int axis = 0; axis < OM_MAX_RANK; axis++) {
        if (axes >> axis & 1) {
            const char *size = om_onnx_add(
                builder, "Shape", OM_WORDS(value),
                OM_ONNX_ATTRIBUTES(OM_ONNX_INT("start", axis), OM_ONNX_INT("end", axis + 1)));
            product = product ? OM_KERAS_NODE(builder, "Mul", product, size) : size;
        }
    }
    return product;
}

const char *om_keras_list(om_onnx_builder *builder, const om_keras_sizes *sizes) {
    const om_shape *shape = &sizes->shape;
    if (om_keras_product(shape, 0, shape->rank) >= 0) {
        return om_onnx_add_ints(builder, shape->rank, shape->dims);
    }
    const char *parts[OM_MAX_RANK + 1] = {0};
    for (int axis = 0; axis < shape->rank; axis++) {
        parts[axis] = shape->dims[axis] < 0 && sizes->of[axis]
                          ? measure(builder, sizes->of[axis], sizes->axes[axis])
                          : om_onnx_add_ints(builder, 1, &shape->dims[axis]);
    }
    return om_onnx_add(builder, "Concat", parts, OM_ONNX_ATTRIBUTES(OM_ONNX_INT("axis", 0)));
}

static om_keras_value with_sizes(om_onnx_builder *builder, const char *op, om_keras_value x,
                                 const om_keras_sizes *sizes, const char *list) {
    if (sizes->overflows) {
        om_keras_fail(builder, OM_ERROR_LIMIT, "it needs more than %d axes", OM_MAX_RANK);
    }
    x = om_keras_plain(builder, x);
    x.shape = sizes->shape;
    return om_keras_like(x, OM_KERAS_NODE(builder, op, x.name, list));
}

om_keras_value om_keras_reshape(om_onnx_builder *builder, om_keras_value x,
                                const om_keras_sizes *sizes) {
    int open = 0;
    for (int axis = 0; axis < sizes->shape.rank; axis++) {
        open += sizes->shape.dims[axis] < 0;
    }
    const char *list = open == 1 ? om_onnx_add_ints(builder, sizes->shape.rank, sizes->shape.dims)
                                 : om_keras_list(builder, sizes);
    return with_sizes(builder, "Reshape", x, sizes, list);
}

om_keras_value om_keras_expand(om_onnx_builder *builder, om_keras_value x,
                               const om_keras_sizes *sizes) {
    return with_sizes(builder, "Expand", x, sizes, om_keras_list(builder, sizes));
}

om_keras_value om_keras_fold(om_onnx_builder *builder, om_keras_value x, int count) {
    om_keras_sizes sizes = {0};
    om_keras_take_product(&sizes, x, 0, count);
    om_keras_take(&sizes, x, count, x.shape.rank);
    return count == 1 ? om_keras_plain(builder, x) : om_keras_reshape(builder, x, &sizes);
}

om_keras_value om_keras_unfold(om_onnx_builder *builder, om_keras_value y, om_keras_value like,
                               int count) {
    om_keras_sizes sizes = {0};
    om_keras_take(&sizes, like, 0, count);
    om_keras_take(&sizes, y, 1, y.shape.rank);
    return count == 1 ? y : om_keras_reshape(builder, y, &sizes);
}
