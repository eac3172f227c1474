/* The ops that move elements in regular patterns. */
#include "core/memory.h"
#include "formats/onnx/ops/formulas.h"

static om_value *transpose(om_call *call) {
    int rank = call->in[0].shape.rank;
    om_ints order = om_call_ints(call, OM_NO_INPUT, "perm");
    int axes[OM_MAX_RANK] = {0};
    for (int i = 0; i < rank; i++) {
        axes[i] = order.given ? om_call_axis(call, order.at[i], rank) : rank - 1 - i;
    }
    return om_transpose(call->ctx, om_call_bytes(call, 0), order.given ? order.count : rank, axes);
}

static om_value *concat(om_call *call) {
    om_value **parts = om_alloc((size_t)call->count, sizeof(om_value *));
    if (!parts) {
        return om_context_fail(call->ctx, OM_ERROR_MEMORY, "Concat");
    }
    for (int i = 0; i < call->count; i++) {
        parts[i] = om_call_bytes(call, i);
    }
    int axis = om_call_axis(call, om_call_int(call, "axis", 1), call->in[0].shape.rank);
    om_value *whole = om_concat(call->ctx, call->count, parts, axis);
    om_free((void *)parts);
    return whole;
}

static om_value *split(om_call *call) {
    int axis = om_call_axis(call, om_call_int(call, "axis", 0), call->in[0].shape.rank);
    int64_t length = call->in[0].shape.dims[axis];
    int count = call->node->outputs.count;
    const Onnx__AttributeProto *attribute = om_call_attribute(call, "split");
    const om_tensor *tensor = om_call_has(call, 1) ? call->in[1].known : NULL;
    int64_t listed = tensor      ? om_shape_count(&tensor->shape)
                     : attribute ? (int64_t)attribute->n_ints
                                 : om_call_int(call, "num_outputs", count);
    om_value *x = om_call_bytes(call, 0);
    int64_t start = 0;
    for (int i = 0; listed == count && i < count; i++) {
        int64_t size = tensor      ? om_known_int(tensor, i)
                       : attribute ? attribute->ints[i]
                                   : om_min(om_ceil_div(length, count), length - start);
        if (size < 0 || size > length - start) {
            start = -1;
            break;
        }
        call->out[i] =
            om_value_term(call->in[0].type, om_slice(call->ctx, x, axis, start, start + size, 1));
        start += size;
    }
    return listed == count && start == length
               ? NULL
               : om_call_refuse(call, "its sizes do not cut axis %d of %s into %d parts", axis,
                                om_shape_format(&call->in[0].shape).text, count);
}

static om_value *slice(om_call *call) {
    om_ints starts = om_call_ints(call, 1, "starts");
    om_ints ends = om_call_ints(call, 2, "ends");
    om_ints axes = om_call_ints(call, 3, "axes");
    om_ints steps = om_call_ints(call, 4, NULL);
    if (ends.count != starts.count || (axes.given && axes.count != starts.count) ||
        (steps.given && steps.count != starts.count)) {
        return om_call_refuse(call, "its starts, ends, axes and steps differ in number");
    }
    const om_shape *shape = &call->in[0].shape;
    om_value *x = om_call_bytes(call, 0);
    for (int i = 0; i < starts.count; i++) {
        int axis = om_call_axis(call, axes.given ? axes.at[i] : i, shape->rank);
        int64_t step = steps.given ? steps.at[i] : 1;
        /* Unlike Python's, a start before the first element is that element, backwards too. */
        int64_t start = om_max(starts.at[i], -shape->dims[axis]);
        bool keeps_all = step == 1 && start == 0 && ends.at[i] >= shape->dims[axis];
        x = keeps_all ? x : om_slice(call->ctx, x, axis, start, ends.at[i], step);
    }
    return x;
}

static om_value *repeated(om_context *ctx, om_value *x, int axis, int64_t times) {
    om_shape shape = om_shape_of(x);
    om_shape blocks =
        OM_SHAPE(om_shape_product(&shape, 0, axis), 1, om_shape_product(&shape, axis, shape.rank));
    x = om_reshaped(ctx, x, blocks);
    blocks.dims[1] = times;
    x = om_broadcast(ctx, x, blocks.rank, blocks.dims);
    shape.dims[axis] *= x ? times : 0;
    return om_reshaped(ctx, x, shape);
}

static om_value *tile(om_call *call) {
    om_ints times = om_call_ints(call, 1, NULL);
    if (times.count != call->in[0].shape.rank) {
        return om_call_refuse(call, "it needs a count for each axis of %s",
                              om_shape_format(&call->in[0].shape).text);
    }
    om_value *x = om_call_arg(call, 0);
    for (int axis = 0; axis < times.count; axis++) {
        x = times.at[axis] == 1 ? x : repeated(call->ctx, x, axis, times.at[axis]);
    }
    return x;
}

enum { CONSTANT, REFLECT, EDGE, WRAP };

/* A border that goes round what cropping leaves of the axis, any number of times. */
static om_value *pad_periodically(om_call *call, om_value *x, int axis,
                                  const om_pad_options *amounts, bool reflects) {
    int64_t before = amounts->before[axis];
    int64_t after = amounts->after[axis];
    int64_t first = om_max(0, -before);
    int64_t length = om_value_dims(x)[axis] - first - om_max(0, -after);
    if (length < 1 && (length < 0 || before > 0 || after > 0)) {
        return om_call_refuse(call, "nothing is left of axis %d to make a border from", axis);
    }
    int64_t period = om_max(1, reflects ? 2 * length - 2 : length);
    om_tensor *sources =
        om_call_tensor(call, OM_I64, OM_SHAPE(om_value_dims(x)[axis] + before + after));
    for (int64_t i = 0; sources && i < sources->shape.dims[0]; i++) {
        int64_t at = ((i - om_max(0, before)) % period + period) % period;
        ((int64_t *)sources->data)[i] = first + (at < length ? at : period - at);
    }
    return om_take(call->ctx, x, om_constant(call->ctx, sources), axis);
}

static om_value *pad(om_call *call) {
    const om_shape *shape = &call->in[0].shape;
    om_ints pads = om_call_ints(call, 1, "pads");
    om_ints axes = om_call_ints(call, 3, NULL);
    int count = axes.given ? axes.count : shape->rank;
    int mode = om_call_choice(call, "mode", OM_WORDS("constant", "reflect", "edge", "wrap"));
    if (pads.count != 2 * count) {
        return om_call_refuse(call, "it has %d pads for %d axes", pads.count, count);
    }
    om_pad_options options =
        *OM_PAD(.border = (om_border)mode,
                .value = mode == CONSTANT ? om_call_number(call, 2, "value", 0) : 0);
    bool is_periodic = mode == WRAP;
    bool is_empty = true;
    for (int i = 0; i < pads.count; i++) {
        int axis = om_call_axis(call, axes.given ? axes.at[i % count] : i % count, shape->rank);
        (i < count ? options.before : options.after)[axis] =
            (int32_t)om_max(-OM_MAX_DIM, om_min(pads.at[i], OM_MAX_DIM));
        is_periodic =
            is_periodic || (mode == REFLECT && (pads.at[i] < 0 || pads.at[i] >= shape->dims[axis]));
        is_empty = is_empty && !pads.at[i];
    }
    om_value *x = om_call_arg(call, 0);
    for (int axis = 0; is_periodic && axis < shape->rank; axis++) {
        if (options.before[axis] || options.after[axis]) {
            x = pad_periodically(call, x, axis, &options, mode == REFLECT);
        }
    }
    return is_periodic || is_empty ? x : om_pad(call->ctx, x, &options);
}

/* Both ways between depth and space are a transpose of six axes. */
static om_value *shuffle_pixels(om_call *call) {
    const int64_t *dims = call->in[0].shape.dims;
    int64_t side = om_call_int(call, "blocksize", 0);
    bool by_channel = om_call_choice(call, "mode", OM_WORDS("DCR", "CRD"));
    if (call->in[0].shape.rank != 4 || side < 1 || side > 4096) {
        return om_call_refuse(call, "it takes a batch of images, and a block size from 1 to 4096");
    }
    om_context *ctx = call->ctx;
    om_value *x = om_call_bytes(call, 0);
    if (om_call_is(call, "SpaceToDepth")) {
        int64_t rows = dims[OM_H] / side;
        int64_t columns = dims[OM_W] / side;
        x = om_reshaped(ctx, x, OM_SHAPE(dims[OM_N], dims[OM_C], rows, side, columns, side));
        x = om_transpose(ctx, x, 6,
                         by_channel ? (int[]){0, 1, 3, 5, 2, 4} : (int[]){0, 3, 5, 1, 2, 4});
        return om_reshaped(ctx, x, OM_SHAPE(dims[OM_N], dims[OM_C] * side * side, rows, columns));
    }
    int64_t channels = dims[OM_C] / (side * side);
    x = om_reshaped(ctx, x,
                    by_channel
                        ? OM_SHAPE(dims[OM_N], channels, side, side, dims[OM_H], dims[OM_W])
                        : OM_SHAPE(dims[OM_N], side, side, channels, dims[OM_H], dims[OM_W]));
    x = om_transpose(ctx, x, 6, by_channel ? (int[]){0, 1, 4, 2, 5, 3} : (int[]){0, 3, 4, 1, 5, 2});
    return om_reshaped(ctx, x,
                       OM_SHAPE(dims[OM_N], channels, dims[OM_H] * side, dims[OM_W] * side));
}

const om_onnx_op om_onnx_movement_ops[] = {
    {"Concat", concat, 1, OM_MANY, "axis"},
    {"DepthToSpace", shuffle_pixels, 1, 1, "blocksize mode"},
    {"Pad", pad, 1, 4, "mode pads value", .settings = OM_ALL_INPUTS - OM_IN(0)},
    {"Slice", slice, 1, 5, "axes ends starts", .settings = OM_ALL_INPUTS - OM_IN(0)},
    {"SpaceToDepth", shuffle_pixels, 1, 1, "blocksize mode"},
    {"Split", split, 1, 2, "axis num_outputs split", .settings = OM_IN(1), .more_outputs = OM_MANY},
    {"Tile", tile, 2, 2, .settings = OM_IN(1)},
    {"Transpose", transpose, 1, 1, "perm"},
    {0},
};
