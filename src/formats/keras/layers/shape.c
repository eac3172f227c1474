/* Layers that only move or repeat elements. */
#include "formats/keras/layers/layers.h"

#include "core/arithmetic.h"
#include "formats/json.h"

/* A number for all sides, one for each axis, or a pair for each. In 1D the list is the pair. */
static om_keras_padding read_sides(om_keras_call *call, const char *key) {
    om_keras_padding sides = {.inner = call->inputs.items[0]};
    int rank = sides.inner.shape.rank - 2;
    sides.channels_last = om_keras_channels_last(call);
    const json_t *all = om_keras_get(call->layer->config, key);
    for (int axis = 0; axis < rank; axis++) {
        const json_t *pair =
            rank > 1 && json_is_array(all) ? om_keras_unwrap(json_array_get(all, axis)) : all;
        for (size_t end = 0; end < 2; end++) {
            int32_t size = 0;
            if (!om_json_as_integer(json_is_array(pair) ? json_array_get(pair, end) : pair,
                                    &size) ||
                size < 0 || size > OM_KERAS_MAX_SETTING) {
                om_keras_refuse(call, OM_ERROR_FORMAT, key, "must give the size of each side");
                size = 0;
            }
            (end ? sides.after : sides.before)[axis] = size;
        }
    }
    return sides;
}

static void zero_padding(om_keras_call *call) {
    om_keras_padding *sides = om_keras_alloc(call->translation, 1, sizeof *sides);
    if (!sides) {
        return;
    }
    *sides = read_sides(call, "padding");
    om_keras_value image = om_keras_to_image(call->builder, sides->inner, sides->channels_last);
    int rank = image.shape.rank;
    int64_t pads[2 * OM_MAX_RANK] = {0};
    for (int axis = 2; axis < rank; axis++) {
        pads[axis] = sides->before[axis - 2];
        pads[rank + axis] = sides->after[axis - 2];
        image.shape.dims[axis] += image.shape.dims[axis] < 0 ? 0 : pads[axis] + pads[rank + axis];
    }
    image.name = OM_KERAS_NODE(call->builder, "Pad", image.name,
                               om_onnx_add_ints(call->builder, 2 * rank, pads));
    om_keras_value y = om_keras_from_image(image, sides->channels_last);
    y.padding = sides;
    om_keras_return(call, y);
}

static void cropping(om_keras_call *call) {
    om_onnx_builder *builder = call->builder;
    om_keras_padding sides = read_sides(call, "cropping");
    om_keras_value y = om_keras_like(sides.inner, NULL);
    int count = y.shape.rank - 2;
    int64_t ends[3] = {0}, axes[3] = {0};
    for (int i = 0; i < count; i++) {
        int axis = i + (sides.channels_last ? 1 : 2);
        int64_t *size = &y.shape.dims[axis];
        axes[i] = om_keras_axis(y, axis);
        ends[i] = sides.after[i] ? -sides.after[i] : INT64_MAX;
        *size = *size < 0 ? -1 : om_max(*size - sides.before[i] - sides.after[i], 0);
    }
    const char *from = om_onnx_add_ints(builder, count, sides.before);
    const char *to = om_onnx_add_ints(builder, count, ends);
    y.name = OM_KERAS_NODE(builder, "Slice", sides.inner.name, from, to,
                           om_onnx_add_ints(builder, count, axes));
    om_keras_return(call, y);
}

static void upsampling(om_keras_call *call) {
    om_onnx_builder *builder = call->builder;
    bool channels_last = om_keras_channels_last(call);
    bool smooth = om_keras_choice(call, "interpolation", OM_WORDS("nearest", "bilinear"));
    om_keras_value image = om_keras_to_image(builder, call->inputs.items[0], channels_last);
    om_shape factors = om_keras_counts(call, "size", image.shape.rank - 2, 0);
    float scales[OM_MAX_RANK] = {1, 1};
    for (int axis = 2; axis < image.shape.rank; axis++) {
        scales[axis] = (float)factors.dims[axis - 2];
        image.shape.dims[axis] *= image.shape.dims[axis] < 0 ? 1 : factors.dims[axis - 2];
    }
    const char *list =
        om_onnx_add_tensor(builder, NULL, OM_ONNX(FLOAT), &OM_SHAPE(image.shape.rank), scales);
    image.name =
        om_onnx_add(builder, "Resize", OM_WORDS(image.name, "", list),
                    OM_ONNX_ATTRIBUTES(OM_ONNX_STRING("mode", smooth ? "linear" : "nearest"),
                                       OM_ONNX_STRING("coordinate_transformation_mode",
                                                      smooth ? "half_pixel" : "asymmetric"),
                                       OM_ONNX_STRING("nearest_mode", "floor")));
    om_keras_return(call, om_keras_from_image(image, channels_last));
}

static void flatten(om_keras_call *call) {
    om_keras_value x = call->inputs.items[0];
    if (!om_keras_channels_last(call) && x.shape.rank > 2) {
        x = om_keras_move_axis(call->builder, x, 1, x.shape.rank - 1);
    }
    om_keras_sizes sizes = {0};
    om_keras_take(&sizes, x, 0, 1);
    om_keras_take_product(&sizes, x, 1, x.shape.rank);
    om_keras_return(call, om_keras_reshape(call->builder, x, &sizes));
}

static void reshape(om_keras_call *call) {
    om_keras_value x = call->inputs.items[0];
    om_shape target = om_keras_integers(call, "target_shape", -1), known = target;
    int open = 0;
    for (int i = 0; i < target.rank; i++) {
        open += target.dims[i] < 0;
        known.dims[i] = target.dims[i] < 0 ? 1 : target.dims[i];
    }
    int64_t count = om_keras_product(&x.shape, 1, x.shape.rank);
    int64_t given = om_keras_product(&known, 0, known.rank);
    if (open > 1 || given == 0 || (count >= 0 && (open ? count % given != 0 : count != given))) {
        om_keras_refuse(call, OM_ERROR_FORMAT, "target_shape", "that does not fit its input");
        return;
    }
    om_keras_sizes sizes = {0};
    om_keras_take(&sizes, x, 0, 1);
    for (int i = 0; i < target.rank; i++) {
        om_keras_put(&sizes, target.dims[i] < 0 && count >= 0 ? count / given : target.dims[i]);
    }
    /* A squeeze-and-excite block makes an image of a vector, whose order is then free. */
    int last = sizes.shape.rank - 1;
    if (x.shape.rank == 2 && last > 1 && count > 0 && sizes.shape.dims[last] == count) {
        sizes.shape.dims[last] = 1;
        sizes.shape.dims[1] = count;
        om_keras_return(call,
                        om_keras_from_image(om_keras_reshape(call->builder, x, &sizes), true));
    } else {
        om_keras_return(call, om_keras_reshape(call->builder, x, &sizes));
    }
}

static void permute(om_keras_call *call) {
    om_keras_value x = call->inputs.items[0];
    om_shape dims = om_keras_integers(call, "dims", 1);
    int64_t order[OM_MAX_RANK] = {0};
    unsigned seen = 1;
    for (int i = 0; i < dims.rank; i++) {
        order[i + 1] = dims.dims[i];
        seen |= 1U << om_min(dims.dims[i], OM_MAX_RANK);
    }
    if (dims.rank != x.shape.rank - 1 || seen != (1U << x.shape.rank) - 1) {
        om_keras_refuse(call, OM_ERROR_FORMAT, "dims", "must name each of its input's axes once");
        return;
    }
    om_keras_return(call, om_keras_transpose(call->builder, x, order));
}

static void repeat_vector(om_keras_call *call) {
    om_keras_value x = call->inputs.items[0];
    om_keras_sizes sizes = {0};
    om_keras_take(&sizes, x, 0, 1);
    om_keras_put(&sizes, om_keras_count(call, "n", 0));
    om_keras_take(&sizes, x, 1, 2);
    om_keras_return(
        call, om_keras_expand(call->builder, om_keras_unsqueeze(call->builder, x, 1), &sizes));
}

const om_keras_kind om_keras_shape_kinds[] = {
    {"ZeroPadding1D", zero_padding, .rank = 3},
    {"ZeroPadding2D", zero_padding, .rank = 4},
    {"ZeroPadding3D", zero_padding, .rank = 5},
    {"Cropping1D", cropping, 3, .takes_integers = true},
    {"Cropping2D", cropping, 4, .takes_integers = true},
    {"Cropping3D", cropping, 5, .takes_integers = true},
    {"UpSampling1D", upsampling, .rank = 3},
    {"UpSampling2D", upsampling, .rank = 4},
    {"UpSampling3D", upsampling, .rank = 5},
    {"Flatten", flatten, .takes_integers = true},
    {"Reshape", reshape, .takes_integers = true},
    {"Permute", permute, .takes_integers = true},
    {"RepeatVector", repeat_vector, 2, .takes_integers = true},
    {0}};
