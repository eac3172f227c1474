/* Batch, layer and group norm. */
#include "derivatives/cases.h"

/* A few elements may have next to no variance. With the default epsilon that is nearly a kink. */
static double draw_epsilon(draw *d, int64_t elements) {
    return elements >= 8 && draw_flag(d) ? 0 : draw_between(d, 2, 8) / 16.0;
}

static om_value *draw_optional(draw *d, om_shape shape) {
    return draw_between(d, 0, 2) ? draw_input(d, shape, ANY) : NULL;
}

static om_value *batch_norm(draw *d) {
    om_shape shape = draw_shape(d, 2, 5);
    om_value *x = draw_input(d, shape, ANY);
    om_value *p[4];
    for (int i = 0; i < 4; i++) {
        p[i] = draw_input(d, OM_SHAPE(shape.dims[OM_C]), i == 3 ? POSITIVE : ANY);
    }
    return om_batch_norm(d->ctx, x, p[0], p[1], p[2], p[3],
                         OM_BATCH_NORM(.epsilon = draw_flag(d) ? 0.25 : 0));
}

static om_value *batch_norm_train(draw *d) {
    om_shape shape = draw_shape(d, 2, 5);
    om_shape channels = OM_SHAPE(shape.dims[OM_C]);
    shape.dims[OM_N] += om_shape_count(&shape) == channels.dims[0];
    om_value *x = draw_input(d, shape, ANY);
    om_value *gamma = draw_input(d, channels, ANY);
    om_value *beta = draw_input(d, channels, ANY);
    double epsilon = draw_epsilon(d, om_shape_count(&shape) / channels.dims[0]);
    om_tensor *running[2] = {0};
    for (int i = draw_flag(d) ? 0 : 2; i < 2; i++) {
        assert_ok(om_tensor_new_typed(&channels, om_value_dtype(x), OM_NCHW, &running[i]));
    }
    om_value *y = om_batch_norm_train(d->ctx, x, gamma, beta, running[0], running[1],
                                      OM_BATCH_NORM(.epsilon = epsilon));
    om_tensor_release(running[0]);
    om_tensor_release(running[1]);
    return y;
}

static om_value *layer_norm(draw *d) {
    om_shape shape = draw_shape(d, 1, 5);
    uint32_t axes = draw_axes(d, shape.rank);
    om_shape normalized = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        if (axes ? axes & OM_AXIS(axis) : axis == shape.rank - 1) {
            normalized.dims[normalized.rank++] = shape.dims[axis];
        }
    }
    om_value *x = draw_input(d, shape, ANY);
    om_value *gamma = draw_optional(d, normalized);
    om_value *beta = draw_optional(d, normalized);
    double epsilon = draw_epsilon(d, om_shape_count(&normalized));
    return om_layer_norm(d->ctx, x, gamma, beta, OM_LAYER_NORM(.epsilon = epsilon, .axes = axes));
}

static om_value *group_norm(draw *d) {
    om_shape shape = draw_shape(d, 2, 5);
    double epsilon = draw_epsilon(d, om_shape_product(&shape, OM_C, shape.rank));
    int32_t groups = draw_between(d, 1, 3);
    shape.dims[OM_C] *= groups;
    om_value *x = draw_input(d, shape, ANY);
    om_value *gamma = draw_optional(d, OM_SHAPE(shape.dims[OM_C]));
    om_value *beta = draw_optional(d, OM_SHAPE(shape.dims[OM_C]));
    return om_group_norm(d->ctx, x, gamma, beta,
                         OM_GROUP_NORM(.epsilon = epsilon, .groups = groups));
}

const test_case normalization_cases[] = {
    {"batch_norm", .apply = batch_norm},
    {"batch_norm_train", .apply = batch_norm_train},
    {"layer_norm", .apply = layer_norm},
    {"group_norm", .apply = group_norm},
    {0},
};
