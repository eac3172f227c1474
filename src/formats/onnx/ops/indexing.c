/* Gathering and scattering. All but Gather work out each result's source on the host. */
#include "formats/onnx/ops/formulas.h"

/* 0 once it is refused. */
static int64_t index_at(om_call *call, int64_t position, int axis) {
    int64_t index = om_known_int(call->in[1].known, position);
    int64_t length = call->in[0].shape.dims[axis];
    if (index < -length || index >= length) {
        om_call_refuse(call, "the index %" PRId64 " is outside axis %d of %s", index, axis,
                       om_shape_format(&call->in[0].shape).text);
        return 0;
    }
    return index < 0 ? index + length : index;
}

static om_value *gather(om_call *call) {
    const om_term *indices = &call->in[1];
    om_shape shape = call->in[0].shape;
    int axis = om_call_axis(call, om_call_int(call, "axis", 0), shape.rank);
    if (indices->known && indices->shape.rank == 0 && om_call_ok(call)) {
        int64_t at = index_at(call, 0, axis);
        memmove(shape.dims + axis, shape.dims + axis + 1,
                (size_t)(--shape.rank - axis) * sizeof *shape.dims);
        return om_reshaped(call->ctx,
                           om_slice(call->ctx, om_call_bytes(call, 0), axis, at, at + 1, 1), shape);
    }
    om_value *x = om_call_arg(call, 0);
    return om_take(call->ctx, x,
                   indices->value ? indices->value : om_constant(call->ctx, indices->known), axis);
}

/* For each of the indices, its place in the first input, as a row-major offset. */
static om_tensor *element_places(om_call *call) {
    const om_shape *data = &call->in[0].shape;
    const om_shape *shape = &call->in[1].shape;
    int along = om_call_axis(call, om_call_int(call, "axis", 0), data->rank);
    bool fits = shape->rank == data->rank;
    for (int axis = 0; axis < shape->rank; axis++) {
        fits = fits && (axis == along || shape->dims[axis] <= data->dims[axis]);
    }
    if (!fits) {
        om_call_refuse(call, "the indices %s do not fit %s", om_shape_format(shape).text,
                       om_shape_format(data).text);
    }
    om_tensor *places = om_call_tensor(call, OM_I64, *shape);
    for (int64_t i = 0; places && om_call_ok(call) && i < om_shape_count(shape); i++) {
        for (int64_t axis = shape->rank - 1, rest = i, stride = 1; axis >= 0; axis--) {
            ((int64_t *)places->data)[i] +=
                stride * (axis == along ? index_at(call, i, along) : rest % shape->dims[axis]);
            rest /= shape->dims[axis];
            stride *= data->dims[axis];
        }
    }
    return om_call_ok(call) ? places : NULL;
}

/* For each tuple of indices, its place among the first input's leading axes, whose number it sets.
 */
static om_tensor *tuple_places(om_call *call, int *leading) {
    const om_shape *data = &call->in[0].shape;
    om_shape shape = call->in[1].shape;
    int64_t batch_axes = om_call_int(call, "batch_dims", 0);
    int64_t depth = shape.rank ? shape.dims[--shape.rank] : 0;
    if (depth < 1 || batch_axes < 0 || batch_axes > shape.rank || batch_axes + depth > data->rank ||
        memcmp(shape.dims, data->dims, (size_t)batch_axes * sizeof *shape.dims) != 0) {
        om_call_refuse(call, "the indices %s do not fit %s",
                       om_shape_format(&call->in[1].shape).text, om_shape_format(data).text);
        return NULL;
    }
    *leading = (int)(batch_axes + depth);
    om_tensor *places = om_call_tensor(call, OM_I64, shape);
    for (int64_t i = 0; places && om_call_ok(call) && i < om_shape_count(&shape); i++) {
        int64_t place = i / om_shape_product(&shape, (int)batch_axes, shape.rank);
        for (int axis = (int)batch_axes; axis < *leading; axis++) {
            place = place * data->dims[axis] + index_at(call, i * depth + axis - batch_axes, axis);
        }
        ((int64_t *)places->data)[i] = place;
    }
    return om_call_ok(call) ? places : NULL;
}

/* The first input's shape, with count in place of its leading axes. */
static om_shape rows_of(const om_call *call, int leading, int64_t count) {
    om_shape shape = OM_SHAPE(count);
    for (int axis = leading; axis < call->in[0].shape.rank; axis++) {
        shape.dims[shape.rank++] = call->in[0].shape.dims[axis];
    }
    return shape;
}

static om_value *by_places(om_call *call) {
    om_context *ctx = call->ctx;
    const om_shape *shape = &call->in[0].shape;
    int leading = shape->rank;
    om_tensor *places = om_ends_with(call->node->op->name, "ND") ? tuple_places(call, &leading)
                                                                 : element_places(call);
    if (!places) {
        return NULL;
    }
    int64_t rows = om_shape_product(shape, 0, leading);
    om_value *parts[] = {om_reshaped(ctx, om_call_arg(call, 0), rows_of(call, leading, rows)),
                         NULL};
    if (call->count == 2) {
        return om_take(ctx, parts[0], om_constant(ctx, places), 0);
    }
    int64_t updates = om_shape_count(&places->shape);
    parts[1] = om_reshaped(ctx, om_call_arg(call, 2), rows_of(call, leading, updates));
    om_tensor *sources = om_call_tensor(call, OM_I64, OM_SHAPE(rows));
    for (int64_t i = 0; sources && i < rows + updates; i++) {
        ((int64_t *)sources->data)[i < rows ? i : om_known_int(places, i - rows)] = i;
    }
    om_value *both = om_concat(ctx, 2, parts, 0);
    return om_reshaped(ctx, om_take(ctx, both, om_constant(ctx, sources), 0), *shape);
}

static om_value *compress(om_call *call) {
    const om_tensor *kept = call->in[1].known;
    int64_t length = om_shape_count(&kept->shape);
    int64_t count = 0;
    for (int64_t i = 0; i < length; i++) {
        count += om_known_at(kept, i) != 0;
    }
    om_tensor *places = om_call_tensor(call, OM_I64, OM_SHAPE(count));
    for (int64_t i = 0, next = 0; places && i < length; i++) {
        if (om_known_at(kept, i) != 0) {
            ((int64_t *)places->data)[next++] = i;
        }
    }
    om_value *x = om_call_arg(call, 0);
    x = om_call_attribute(call, "axis")
            ? x
            : om_reshaped(call->ctx, x, OM_SHAPE(om_shape_count(&call->in[0].shape)));
    return om_take(call->ctx, x, om_constant(call->ctx, places),
                   om_call_axis(call, om_call_int(call, "axis", 0), om_value_rank(x)));
}

const om_onnx_op om_onnx_indexing_ops[] = {
    {"Compress", compress, 2, 2, "axis", .settings = OM_IN(1)},
    {"Gather", gather, 2, 2, "axis"},
    {"GatherElements", by_places, 2, 2, "axis", .settings = OM_IN(1)},
    {"GatherND", by_places, 2, 2, "batch_dims", .settings = OM_IN(1)},
    {"Scatter", by_places, 3, 3, "axis", .settings = OM_IN(1)},
    {"ScatterElements", by_places, 3, 3, "axis !reduction", .settings = OM_IN(1)},
    {"ScatterND", by_places, 3, 3, "!reduction", .settings = OM_IN(1)},
    {0},
};
