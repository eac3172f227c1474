#include "formats/keras/layers/layers.h"

#include "core/arithmetic.h"

static bool is(const om_keras_call *call, const char *name) {
    return om_is_one_of(call->layer->kind->name, OM_WORDS(name));
}

/* Before Keras 3.4 a step must be in every mask there is. Since then any will do, if all have one.
 */
static om_keras_value merged_mask(om_keras_call *call) {
    bool is_union = om_keras_since(call, 3, 4);
    om_keras_value merged = {0};
    for (int i = 0; i < call->inputs.count; i++) {
        const om_keras_value *mask = call->inputs.items[i].mask;
        if (mask && merged.name) {
            merged = om_keras_binary(call->builder, is_union ? "Or" : "And", merged, *mask);
        } else if (mask) {
            merged = *mask;
        } else if (is_union) {
            return (om_keras_value){0};
        }
    }
    return merged;
}

/* x where the mask of its steps is true, and otherwise other. */
static om_keras_value unless_masked(om_onnx_builder *builder, const om_keras_value *mask,
                                    om_keras_value x, om_keras_value other) {
    return mask && mask->name
               ? om_keras_where(builder, om_keras_unsqueeze(builder, *mask, mask->shape.rank), x,
                                other)
               : x;
}

/* Keras broadcasts from the batch on, where NumPy would from the end. */
static om_keras_value input_of_rank(om_keras_call *call, int index, int rank) {
    om_keras_value x = call->inputs.items[index];
    while (x.shape.rank < rank) {
        x = om_keras_unsqueeze(call->builder, x, 1);
    }
    return x;
}

static void elementwise(om_keras_call *call) {
    om_onnx_builder *builder = call->builder;
    int count = call->inputs.count, rank = 0;
    if (!OM_KERAS_REQUIRE(builder, count == 2 || !is(call, "Subtract"), "it takes two inputs")) {
        return;
    }
    for (int i = 0; i < count; i++) {
        rank = (int)om_max(rank, call->inputs.items[i].shape.rank);
    }
    /* These leave a masked step out of the result. */
    bool skips = om_keras_since(call, 3, 4), multiplies = skips && is(call, "Multiply");
    bool selects = skips && (is(call, "Maximum") || is(call, "Minimum"));
    om_keras_value y = {0}, valid = {0};
    for (int i = 0; i < count; i++) {
        om_keras_value x = input_of_rank(call, i, rank);
        const om_keras_value *mask = x.mask;
        if (multiplies && mask) {
            x = unless_masked(builder, mask, x, om_keras_scalar(builder, 1));
        } else if (selects && i > 0) {
            x = unless_masked(builder, mask, x, y);
            y = unless_masked(builder, &valid, y, x);
            valid = mask && valid.name ? om_keras_binary(builder, "Or", valid, *mask)
                                       : (om_keras_value){0};
        } else if (mask) {
            valid = *mask;
        }
        y = i ? om_keras_binary(builder, call->layer->kind->op, y, x) : x;
    }
    om_keras_value mask = merged_mask(call);
    if (multiplies && mask.name) {
        y = unless_masked(builder, &mask, y, om_keras_scalar(builder, 0));
    }
    om_keras_return_masked(call, is(call, "Average") ? om_keras_with(builder, "Div", y, count) : y,
                           mask);
}

om_keras_value om_keras_concatenate(om_onnx_builder *builder, om_keras_values parts, int axis) {
    om_keras_value y = om_keras_like(parts.items[0], "");
    for (int i = 1; i < parts.count; i++) {
        const om_shape *shape = &parts.items[i].shape;
        bool fits = shape->rank == y.shape.rank;
        for (int j = 0; fits && j < shape->rank; j++) {
            int64_t *size = &y.shape.dims[j], given = shape->dims[j];
            bool open = *size < 0 || given < 0;
            fits = j == axis || open || *size == given;
            *size = j != axis ? om_max(*size, given) : open ? -1 : *size + given;
        }
        if (!OM_KERAS_REQUIRE(builder, fits, "the shapes %s and %s do not match",
                              om_shape_format(&parts.items[0].shape).text,
                              om_shape_format(shape).text)) {
            return y;
        }
        y.is_moved = y.is_moved || parts.items[i].is_moved;
    }
    const char *names[OM_KERAS_MAX_TENSORS + 1] = {0};
    for (int i = 0; i < parts.count; i++) {
        om_keras_value x = om_keras_cast(builder, parts.items[i], y.type);
        names[i] = (y.is_moved ? om_keras_moved : om_keras_plain)(builder, x).name;
    }
    y.name = om_onnx_add(builder, "Concat", names,
                         OM_ONNX_ATTRIBUTES(OM_ONNX_INT("axis", om_keras_axis(y, axis))));
    return y;
}

/* Along the features, it keeps the steps that all masks have; since Keras 3.4, those of any. */
static om_keras_value concatenated_mask(om_keras_call *call, int axis) {
    om_onnx_builder *builder = call->builder;
    om_keras_values masks = {0};
    bool has_any = false;
    for (int i = 0; i < call->inputs.count; i++) {
        has_any = has_any || call->inputs.items[i].mask;
    }
    for (int i = 0; has_any && i < call->inputs.count; i++) {
        om_keras_value x = call->inputs.items[i];
        om_keras_sizes steps = {0};
        om_keras_take(&steps, x, 0, x.shape.rank - 1);
        om_keras_value mask = x.mask
                                  ? om_keras_cast(builder, *x.mask, OM_ONNX(FLOAT))
                                  : om_keras_expand(builder, om_keras_scalar(builder, 1), &steps);
        om_keras_append(call->translation, &masks,
                        om_keras_unsqueeze(builder, mask, mask.shape.rank));
    }
    if (!has_any || !om_keras_ok(builder) ||
        !OM_KERAS_REQUIRE(builder, axis < masks.items[0].shape.rank, "its mask has too few axes")) {
        return (om_keras_value){0};
    }
    om_keras_value all = om_keras_concatenate(builder, masks, axis);
    all = om_keras_reduce(builder, om_keras_since(call, 3, 4) ? "ReduceMax" : "ReduceMin", all,
                          om_keras_last_axis(all), false);
    return om_keras_with(builder, "Greater", all, 0);
}

static void concatenate(om_keras_call *call) {
    int axis = om_keras_one_axis(call, "axis", call->inputs.items[0]);
    om_keras_value y = om_keras_concatenate(call->builder, call->inputs, axis);
    om_keras_return_masked(call, y, concatenated_mask(call, axis));
}

static om_keras_value unit_length(om_keras_call *call, om_keras_value x, int axis) {
    om_onnx_builder *builder = call->builder;
    om_keras_value square = om_keras_binary(builder, "Mul", x, x);
    square = om_keras_reduce(builder, "ReduceSum", square, 1U << axis, true);
    om_keras_value length = om_keras_unary(builder, "Sqrt", square);
    length = om_keras_with(builder, "Max", length, om_keras_since(call, 3, 0) ? 1e-7F : 1e-6F);
    return om_keras_binary(builder, "Div", x, length);
}

static void dot(om_keras_call *call) {
    om_onnx_builder *builder = call->builder;
    om_shape axes = om_keras_integers(call, "axes", -OM_KERAS_MAX_RANK);
    if (!OM_KERAS_REQUIRE(builder, call->inputs.count == 2 && axes.rank > 0,
                          "it takes two inputs and their axes")) {
        return;
    }
    om_keras_value matrices[2];
    om_keras_sizes result = {0};
    om_keras_take(&result, call->inputs.items[0], 0, 1);
    for (int i = 0; i < 2; i++) {
        om_keras_value x = call->inputs.items[i];
        int last = x.shape.rank - 1, axis = (int)axes.dims[i % axes.rank];
        axis += axis < 0 ? x.shape.rank : 0;
        if (axis < 1 || axis > last) {
            om_keras_refuse(call, OM_ERROR_FORMAT, "axes", "its input has no such axis");
            return;
        }
        x = om_keras_flag(call, "normalize", false) ? unit_length(call, x, axis) : x;
        x = om_keras_move_axis(builder, x, axis, last);
        om_keras_sizes rows = {0};
        om_keras_take(&rows, x, 0, 1);
        om_keras_take_product(&rows, x, 1, last);
        om_keras_take(&rows, x, last, last + 1);
        om_keras_take(&result, x, 1, last);
        matrices[i] = om_keras_reshape(builder, x, &rows);
    }
    int64_t depth = matrices[0].shape.dims[2], other = matrices[1].shape.dims[2];
    (void)OM_KERAS_REQUIRE(builder, depth == other || depth < 0 || other < 0,
                           "its inputs differ in length along their axes");
    if (result.shape.rank == 1) {
        om_keras_put(&result, 1);
    }
    const char *columns = om_keras_move_axis(builder, matrices[1], 2, 1).name;
    om_keras_value y =
        om_keras_like(matrices[0], OM_KERAS_NODE(builder, "MatMul", matrices[0].name, columns));
    om_keras_return(call, om_keras_reshape(builder, y, &result));
}

const om_keras_kind om_keras_merge_kinds[] = {{"Add", elementwise, .op = "Add"},
                                              {"Subtract", elementwise, .op = "Sub"},
                                              {"Multiply", elementwise, .op = "Mul"},
                                              {"Average", elementwise, .op = "Add"},
                                              {"Maximum", elementwise, .op = "Max"},
                                              {"Minimum", elementwise, .op = "Min"},
                                              {"Concatenate", .translate = concatenate},
                                              {"Dot", .translate = dot},
                                              {0}};
