#include "formats/keras/layers/layers.h"

#include "formats/keras/nodes.h"

/* What stands in for a weight that the layer does without. It is computed, so it is never trained.
 */
static const char *weight_or(om_keras_call *call, const char *role, om_shape shape, float absent) {
    if (om_keras_has_weight(call, role)) {
        return om_keras_weight(call, role, shape, shape).name;
    }
    om_keras_sizes sizes = {.shape = shape};
    return om_keras_expand(call->builder, om_keras_scalar(call->builder, absent), &sizes).name;
}

static void batch_norm(om_keras_call *call) {
    om_onnx_builder *builder = call->builder;
    om_keras_value x = call->inputs.items[0];
    int axis = om_keras_one_axis(call, "axis", x);
    if (!OM_KERAS_REQUIRE(builder, axis > 0, "it normalizes along the batch")) {
        return;
    }
    if (json_is_true(json_object_get(call->arguments, "training")) &&
        om_keras_flag(call, "trainable", true)) {
        om_keras_fail(builder, OM_ERROR_UNSUPPORTED, "not supported: a call with training=True");
        return;
    }
    om_keras_value image = om_keras_move_axis(builder, x, axis, 1);
    om_shape channels = OM_SHAPE(x.shape.dims[axis]);
    const char *gamma = weight_or(call, "gamma", channels, 1);
    const char *beta = weight_or(call, "beta", channels, 0);
    const char *mean = om_keras_vector(call, "moving_mean", channels.dims[0]);
    const char *variance = om_keras_vector(call, "moving_variance", channels.dims[0]);
    image.name = om_onnx_add(
        builder, "BatchNormalization", OM_WORDS(image.name, gamma, beta, mean, variance),
        OM_ONNX_ATTRIBUTES(OM_ONNX_FLOAT("epsilon", om_keras_number(call, "epsilon", 1e-3F)),
                           OM_ONNX_FLOAT("momentum", om_keras_number(call, "momentum", 0.99F))));
    om_keras_return(call, axis == x.shape.rank - 1 ? om_keras_from_image(image, true)
                                                   : om_keras_move_axis(builder, image, 1, axis));
}

/* x's sizes along some axes: alone, or with ones in place of the others. */
static om_shape sizes_along(om_keras_value x, unsigned axes, bool keep) {
    om_shape shape = {0};
    for (int axis = 0; axis < x.shape.rank; axis++) {
        if (keep || (axes >> axis & 1)) {
            shape.dims[shape.rank++] = axes >> axis & 1 ? x.shape.dims[axis] : 1;
        }
    }
    return shape;
}

/* ONNX normalizes the last axes, so the others go first. */
static void layer_norm(om_keras_call *call) {
    om_onnx_builder *builder = call->builder;
    om_keras_value x = call->inputs.items[0];
    unsigned axes = om_keras_axes(call, "axis", x);
    om_shape shape = sizes_along(x, axes, false);
    int64_t order[OM_MAX_RANK] = {0}, inverse[OM_MAX_RANK] = {0};
    for (int axis = 0, other = 0, own = x.shape.rank - shape.rank; axis < x.shape.rank; axis++) {
        inverse[axis] = axes >> axis & 1 ? own++ : other++;
        order[inverse[axis]] = axis;
    }
    (void)OM_KERAS_REQUIRE(builder, om_keras_product(&shape, 0, shape.rank) > 0,
                           "it normalizes along an axis that is open");
    om_keras_value y = om_keras_transpose(builder, x, order);
    const char *gamma = weight_or(call, "gamma", shape, 1);
    const char *beta = om_keras_weight(call, "beta", shape, shape).name;
    y.name = om_onnx_add(
        builder, "LayerNormalization", OM_WORDS(y.name, gamma, *beta ? beta : NULL),
        OM_ONNX_ATTRIBUTES(OM_ONNX_INT("axis", -shape.rank),
                           OM_ONNX_FLOAT("epsilon", om_keras_number(call, "epsilon", 1e-3F))));
    om_keras_return(call, om_keras_transpose(builder, y, inverse));
}

static om_keras_value statistic(om_keras_call *call, const char *role, om_keras_value x,
                                unsigned axes) {
    om_keras_sizes sizes = {.shape = sizes_along(x, axes, true)};
    om_shape stored = sizes_along(x, axes, false);
    om_keras_value given =
        om_keras_has_weight(call, role)
            ? om_keras_weight(call, role, stored, stored)
            : om_keras_constant(call->translation, om_keras_get(call->layer->config, role));
    int64_t count = om_keras_product(&given.shape, 0, given.shape.rank);
    if (count == om_keras_product(&stored, 0, stored.rank)) {
        return om_keras_reshape(call->builder, given, &sizes);
    }
    return given;
}

static void normalization(om_keras_call *call) {
    om_onnx_builder *builder = call->builder;
    om_keras_value x = call->inputs.items[0];
    const json_t *given = om_keras_get(call->layer->config, "axis");
    unsigned axes =
        json_is_number(given) || json_array_size(given) ? om_keras_axes(call, "axis", x) : 0;
    om_keras_value mean = statistic(call, "mean", x, axes);
    om_keras_value spread = om_keras_unary(builder, "Sqrt", statistic(call, "variance", x, axes));
    spread = om_keras_with(builder, "Max", spread, 1e-7F);
    if (om_keras_flag(call, "invert", false)) {
        x = om_keras_binary(builder, "Add", om_keras_binary(builder, "Mul", x, spread), mean);
    } else {
        x = om_keras_binary(builder, "Div", om_keras_binary(builder, "Sub", x, mean), spread);
    }
    om_keras_return(call, x);
}

static bool scales(const json_t *config) {
    return om_keras_is_on(config, "scale", true);
}

static bool centers(const json_t *config) {
    return om_keras_is_on(config, "center", true);
}

static bool adapts(const json_t *config) {
    return !om_keras_get(config, "mean");
}

static const om_keras_variable batch_variables[] = {{"gamma", .exists = scales},
                                                    {"beta", .exists = centers},
                                                    {"moving_mean", .is_statistic = true},
                                                    {"moving_variance", .is_statistic = true},
                                                    {0}};
static const om_keras_variable layer_variables[] = {
    {"gamma", .exists = scales}, {"beta", .exists = centers}, {0}};
static const om_keras_variable adapted_variables[] = {
    {"mean", adapts, .is_statistic = true, .is_fixed = true},
    {"variance", adapts, .is_statistic = true, .is_fixed = true},
    {"count", adapts, .is_statistic = true},
    {0}};
static const char *const refused[] = {"renorm", "rms_scaling", NULL};

const om_keras_kind om_keras_norm_kinds[] = {
    {"BatchNormalization", batch_norm, .keeps_mask = true, .variables = batch_variables,
     .refused = refused},
    {"LayerNormalization", layer_norm, .keeps_mask = true, .variables = layer_variables,
     .refused = refused},
    {"Normalization", normalization, .keeps_mask = true, .variables = adapted_variables},
    {0}};
