#include "nn/mobilenet.h"

#include "core/options.h"
#include "graph/context.h"
#include "nn/architecture.h"
#include "nn/layers.h"

#include <math.h>
#include <stdio.h>

OM_ENDS_WITH(om_mobilenet_options, reserved);

/* A convolution, its norm if it has one, and an activation unless that is NULL. An eager context
 * makes one pass of what follows the convolution. */
static om_value *unit(om_context *ctx, const om_module *self, om_value *x, om_mode mode,
                      void *user) {
    om_activation_fn *activation = *(om_activation_fn **)user;
    om_value *y = om_forward(ctx, self->children[0], x, mode);
    om_composite_open(ctx);
    if (self->child_count > 1) {
        y = om_forward(ctx, self->children[1], y, mode);
    }
    return om_composite_close(ctx, activation ? activation(ctx, y) : y);
}

static om_value *residual(om_context *ctx, const om_module *block, om_value *x, om_mode mode,
                          void *user) {
    return om_add(ctx, om_forward_children(ctx, block, x, mode, user), x);
}

static om_value *excite(om_context *ctx, const om_module *self, om_value *x, om_mode mode,
                        void *user) {
    om_value *means = om_avg_pool2d(ctx, x, NULL);
    return om_mul(ctx, x, om_forward_children(ctx, self, means, mode, user));
}

typedef struct unit_spec {
    const char *conv, *norm; /* norm may be NULL. */
    int32_t in, out;
    om_activation_fn *activation;
    int32_t size, stride; /* 0 means 1. */
    bool depthwise, bias;
} unit_spec;

/* The filter is normal, with the variance that keeps gradients steady through a ReLU. */
static void add_unit(om_module *parent, const om_mobilenet_config *config, unit_spec spec) {
    om_module *self = om_module_with_settings(parent, "", unit, (const void *)&spec.activation,
                                              sizeof spec.activation);
    int32_t size = spec.size ? spec.size : 1;
    int32_t groups = spec.depthwise ? spec.in : 1;
    int32_t pad = config->same_padding ? 0 : size / 2;
    om_module *conv = om_bare_conv2d(
        self, spec.conv,
        OM_CONV2D(.stride = {spec.stride, spec.stride}, .padding = {pad, pad, pad, pad},
                  .padding_mode = config->same_padding ? OM_PAD_SAME : OM_PAD_EXPLICIT,
                  .groups = groups));
    const int64_t dims[] = {spec.out, spec.in / groups, size, size};
    double fan_out = (double)spec.out / groups * size * size;
    om_nn_parameter(conv, "weight", 4, dims, OM_PARAMETER(.std = sqrt(2 / fan_out)));
    if (spec.bias) {
        om_nn_parameter(conv, "bias", 1, dims, OM_PARAMETER(.kind = OM_BIAS));
    }
    om_module_seal(conv);
    if (spec.norm) {
        om_nn_batch_norm(self, spec.norm, spec.out, OM_BATCH_NORM(.epsilon = config->epsilon));
    }
    om_module_seal(self);
}

static om_module *add_numbered(om_module *parent, om_forward_fn *forward) {
    char name[16];
    (void)snprintf(name, sizeof name, "%d", parent ? parent->child_count : 0);
    return om_nn_module(parent, name, forward, NULL);
}

static void add_block(om_module *stage, const om_mobilenet_config *config,
                      const om_mobilenet_block *b) {
    om_module *block = add_numbered(stage, b->residual ? residual : NULL);
    bool expands = b->stage > 0;
    if (expands) {
        add_unit(block, config,
                 (unit_spec){"conv_pw", "bn1", b->in, b->wide, .activation = b->activation});
    }
    add_unit(block, config,
             (unit_spec){"conv_dw", expands ? "bn2" : "bn1", b->wide, b->wide, b->activation,
                         b->size, b->stride, .depthwise = true});
    if (b->squeezed) {
        om_module *se = om_nn_module(block, "se", excite, NULL);
        add_unit(se, config,
                 (unit_spec){"conv_reduce", NULL, b->wide, b->squeezed, b->squeezed_activation,
                             .bias = true});
        add_unit(
            se, config,
            (unit_spec){"conv_expand", NULL, b->squeezed, b->wide, om_hard_sigmoid, .bias = true});
        om_module_seal(se);
    }
    add_unit(block, config,
             (unit_spec){expands ? "conv_pwl" : "conv_pw", expands ? "bn3" : "bn2", b->wide,
                         .out = b->out});
    om_module_seal(block);
}

static void add_head(om_module *net, om_module *stages, const om_mobilenet_config *config) {
    om_activation_fn *activation = config->activation;
    int32_t in = config->blocks[config->block_count - 1].out;
    int32_t last = config->last_channels;
    if (config->v3) {
        om_module *stage = add_numbered(stages, NULL);
        for (int32_t i = 0; i < config->last_repeats; i++, in = last) {
            add_unit(add_numbered(stage, NULL), config,
                     (unit_spec){"conv", "bn1", in, last, .activation = activation});
        }
    } else {
        add_unit(net, config, (unit_spec){"conv_head", "bn2", in, last, .activation = activation});
    }
    om_nn_module(net, "global_pool", om_average_pool_layer, NULL);
    if (config->v3) {
        add_unit(net, config,
                 (unit_spec){"conv_head", NULL, last, config->features, activation,
                             .bias = config->head_bias});
    }
    om_nn_module(net, "flatten", om_flatten_layer, NULL);
    if (config->classes) {
        om_module *dense = om_bare_dense(net, "classifier");
        const int64_t dims[] = {config->classes, config->features};
        om_nn_parameter(dense, "weight", 2, dims, OM_PARAMETER(.bound = 1 / sqrt(config->classes)));
        om_nn_parameter(dense, "bias", 1, dims, OM_PARAMETER(.kind = OM_BIAS));
        om_module_seal(dense);
    }
}

static void add_layers(om_module *net, const om_mobilenet_config *config) {
    add_unit(net, config,
             (unit_spec){"conv_stem", "bn1", config->input_channels, config->stem_channels,
                         config->activation, .size = 3, .stride = 2});
    om_module *stages = om_nn_module(net, "blocks", NULL, NULL);
    om_module *stage = NULL;
    for (int32_t i = 0; i < config->block_count; i++) {
        if (i == 0 || config->blocks[i].stage != config->blocks[i - 1].stage) {
            stage = add_numbered(stages, NULL);
        }
        add_block(stage, config, &config->blocks[i]);
    }
    add_head(net, stages, config);
}

om_status om_mobilenet_create(const om_mobilenet_config *config, const om_parameter_source *source,
                              om_module **net) {
    OM_TRY(om_module_new(source, net));
    add_layers(*net, config);
    return om_module_finish(net);
}

static om_status configure(const char *architecture, const om_mobilenet_options *given,
                           om_mobilenet_config *config) {
    om_mobilenet_options options;
    OM_TRY(om_options_read(&options, sizeof options, given));
    OM_TRY(om_options_check_reserved(options.reserved));
    if (options.input_channels < 0 || options.classes < 0) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the channels or the classes are negative");
    }
    if (!om_mobilenet_config_named(architecture, config)) {
        return om_refuse_architecture(architecture, om_mobilenet_name);
    }
    config->input_channels = options.input_channels ? options.input_channels : 3;
    config->classes = options.headless ? 0 : options.classes ? options.classes : config->classes;
    return OM_OK;
}

om_module *om_nn_mobilenet(om_module *parent, const char *name, const char *architecture,
                           const om_mobilenet_options *options) {
    om_module *net = om_nn_module(parent, name, NULL, NULL);
    om_mobilenet_config config = {0};
    if (net && om_module_accept(net, configure(architecture, options, &config), "")) {
        add_layers(net, &config);
    }
    return om_module_usable(net) ? net : NULL;
}
