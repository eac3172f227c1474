#include "nn/layers.h"

#include "core/options.h"
#include "nn/initialize.h"
#include "nn/module.h"

#include <math.h>

/* The order of a layer's parameters. */
enum { WEIGHT, BIAS, RUNNING_MEAN, RUNNING_VARIANCE };

/* NULL for one that the layer lacks. */
static om_value *parameter(om_context *ctx, const om_module *layer, int index) {
    return index < layer->parameter_count ? om_constant(ctx, layer->parameters[index]->tensor)
                                          : NULL;
}

/* A layer whose user is a copy of an op's options. buffer has their size. */
static om_module *with_options(om_module *parent, const char *name, om_forward_fn *forward,
                               const void *given, void *buffer, size_t size) {
    if (!om_module_usable(parent) ||
        !om_module_accept(parent, om_options_read(buffer, size, given), name)) {
        return NULL;
    }
    memcpy(buffer, &size, sizeof size);
    return om_module_with_settings(parent, name, forward, buffer, size);
}

#define WITH_OPTIONS(parent, name, forward, type, given)                                           \
    with_options(parent, name, forward, given, &(type){0}, sizeof(type))

static om_status check_positive(const char *what, int64_t count) {
    return count > 0 ? OM_OK
                     : OM_FAIL(OM_ERROR_ARGUMENT, "%s must be positive, not %lld", what,
                               (long long)count);
}

static om_status check_channels(int32_t channels, int64_t groups) {
    OM_TRY(check_positive("channels", channels));
    OM_TRY(check_positive("groups", groups));
    return channels % groups == 0
               ? OM_OK
               : OM_FAIL(OM_ERROR_ARGUMENT, "%lld groups do not divide %d channels",
                         (long long)groups, channels);
}

static om_module *add_filter(om_module *layer, om_shape shape, bool bias) {
    double fan_in = 1;
    for (int axis = 1; axis < shape.rank; axis++) {
        fan_in *= (double)shape.dims[axis];
    }
    double bound = 1 / sqrt(fan_in);
    om_nn_parameter(layer, "weight", shape.rank, shape.dims, OM_PARAMETER(.bound = bound));
    if (bias) {
        om_nn_parameter(layer, "bias", 1, shape.dims,
                        OM_PARAMETER(.bound = bound, .kind = OM_BIAS));
    }
    return om_module_seal(layer);
}

static om_value *conv2d(om_context *ctx, const om_module *layer, om_value *x, om_mode mode,
                        void *options) {
    (void)mode;
    om_value *weight = parameter(ctx, layer, WEIGHT);
    return om_conv2d(ctx, x, weight, parameter(ctx, layer, BIAS), options);
}

om_module *om_bare_conv2d(om_module *parent, const char *name, const om_conv2d_options *options) {
    return WITH_OPTIONS(parent, name, conv2d, om_conv2d_options, options);
}

om_module *om_nn_conv2d(om_module *parent, const char *name, int32_t in, int32_t out, int32_t rows,
                        int32_t columns, bool bias, const om_conv2d_options *options) {
    om_module *layer = om_bare_conv2d(parent, name, options);
    if (!layer) {
        return NULL;
    }
    const om_conv2d_options *own = layer->user;
    int32_t groups = own->groups ? own->groups : 1;
    bool fits = om_module_accept(layer, check_channels(in, groups), "") &&
                om_module_accept(layer, check_channels(out, groups), "") &&
                om_module_accept(layer, check_positive("rows", rows), "") &&
                om_module_accept(layer, check_positive("columns", columns), "");
    return fits ? add_filter(layer, OM_SHAPE(out, in / groups, rows, columns), bias) : NULL;
}

static om_value *dense(om_context *ctx, const om_module *layer, om_value *x, om_mode mode,
                       void *user) {
    (void)mode;
    (void)user;
    om_value *weight = parameter(ctx, layer, WEIGHT);
    return om_dense(ctx, x, weight, parameter(ctx, layer, BIAS));
}

om_module *om_bare_dense(om_module *parent, const char *name) {
    return om_nn_module(parent, name, dense, NULL);
}

om_module *om_nn_dense(om_module *parent, const char *name, int32_t in, int32_t out, bool bias) {
    om_module *layer = om_bare_dense(parent, name);
    om_module_accept(layer, check_channels(in, 1), "");
    om_module_accept(layer, check_channels(out, 1), "");
    return add_filter(layer, OM_SHAPE(out, in), bias);
}

om_value *om_average_pool_layer(om_context *ctx, const om_module *layer, om_value *x, om_mode mode,
                                void *options) {
    (void)layer, (void)mode;
    return om_avg_pool2d(ctx, x, options);
}

om_value *om_flatten_layer(om_context *ctx, const om_module *layer, om_value *x, om_mode mode,
                           void *user) {
    (void)layer, (void)mode, (void)user;
    return om_reshape(ctx, x, 2, om_value_dims(x));
}

static void add_scale_and_shift(om_module *layer, int rank, const int64_t *dims) {
    om_nn_parameter(layer, "weight", rank, dims, OM_PARAMETER(.mean = 1, .kind = OM_BIAS));
    om_nn_parameter(layer, "bias", rank, dims, OM_PARAMETER(.kind = OM_BIAS));
}

static om_value *batch_norm(om_context *ctx, const om_module *layer, om_value *x, om_mode mode,
                            void *options) {
    om_value *gamma = parameter(ctx, layer, WEIGHT);
    om_value *beta = parameter(ctx, layer, BIAS);
    if (mode == OM_EVALUATE) {
        om_value *mean = parameter(ctx, layer, RUNNING_MEAN);
        om_value *variance = parameter(ctx, layer, RUNNING_VARIANCE);
        return om_batch_norm(ctx, x, gamma, beta, mean, variance, options);
    }
    om_tensor *mean = mode == OM_TRAIN ? layer->parameters[RUNNING_MEAN]->tensor : NULL;
    om_tensor *variance = mode == OM_TRAIN ? layer->parameters[RUNNING_VARIANCE]->tensor : NULL;
    return om_batch_norm_train(ctx, x, gamma, beta, mean, variance, options);
}

om_module *om_nn_batch_norm(om_module *parent, const char *name, int32_t channels,
                            const om_batch_norm_options *options) {
    om_module *layer = WITH_OPTIONS(parent, name, batch_norm, om_batch_norm_options, options);
    const int64_t dims[] = {channels};
    om_module_accept(layer, check_channels(channels, 1), "");
    add_scale_and_shift(layer, 1, dims);
    om_nn_parameter(layer, "running_mean", 1, dims, OM_PARAMETER(.kind = OM_BUFFER));
    om_nn_parameter(layer, "running_var", 1, dims, OM_PARAMETER(.mean = 1, .kind = OM_BUFFER));
    return om_module_seal(layer);
}

static om_value *layer_norm(om_context *ctx, const om_module *layer, om_value *x, om_mode mode,
                            void *options) {
    (void)mode;
    om_value *gamma = parameter(ctx, layer, WEIGHT);
    return om_layer_norm(ctx, x, gamma, parameter(ctx, layer, BIAS), options);
}

om_module *om_nn_layer_norm(om_module *parent, const char *name, int rank, const int64_t *dims,
                            const om_layer_norm_options *options) {
    om_module *layer = WITH_OPTIONS(parent, name, layer_norm, om_layer_norm_options, options);
    add_scale_and_shift(layer, rank, dims);
    return om_module_seal(layer);
}

static om_value *group_norm(om_context *ctx, const om_module *layer, om_value *x, om_mode mode,
                            void *options) {
    (void)mode;
    om_value *gamma = parameter(ctx, layer, WEIGHT);
    return om_group_norm(ctx, x, gamma, parameter(ctx, layer, BIAS), options);
}

om_module *om_nn_group_norm(om_module *parent, const char *name, int32_t channels,
                            const om_group_norm_options *options) {
    om_module *layer = WITH_OPTIONS(parent, name, group_norm, om_group_norm_options, options);
    if (layer) {
        const om_group_norm_options *own = layer->user;
        om_module_accept(layer, check_channels(channels, own->groups ? own->groups : 1), "");
    }
    add_scale_and_shift(layer, 1, (int64_t[]){channels});
    return om_module_seal(layer);
}

static om_value *dropout(om_context *ctx, const om_module *layer, om_value *x, om_mode mode,
                         void *user) {
    const double *rate = user;
    return mode == OM_TRAIN ? om_dropout(ctx, x, *rate, layer->parameters[0]->tensor) : x;
}

om_module *om_nn_dropout(om_module *parent, const char *name, double rate) {
    om_module *layer = om_module_with_settings(parent, name, dropout, &rate, sizeof rate);
    if (!(rate >= 0 && rate <= 1)) {
        om_module_accept(layer, OM_FAIL(OM_ERROR_ARGUMENT, "the rate %g is not from 0 to 1", rate),
                         "");
    }
    char *full = om_module_usable(layer) ? om_module_claim_name(layer, "generator") : NULL;
    if (full) {
        om_tensor *generator = NULL;
        if (om_tensor_new_typed(&OM_SHAPE(2), OM_I64, OM_NCHW, &generator) == OM_OK) {
            uint64_t seed = om_key_for_name(layer->tree->source.seed, full);
            memcpy(generator->data, &seed, sizeof seed);
        }
        om_module_adopt(layer, full, generator, OM_BUFFER);
    }
    return om_module_seal(layer);
}
