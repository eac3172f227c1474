#include "nn/resnet.h"

#include "core/options.h"
#include "graph/context.h"
#include "nn/layers.h"

#include <math.h>
#include <stdio.h>

OM_ENDS_WITH(om_resnet_options, reserved);

enum { MAX_WIDTH = 4096 };
enum { FIRST_STAGE = 1 }; /* Among the children, after the stem. */

static om_value *max_pool(om_context *ctx, const om_module *layer, om_value *x, om_mode mode,
                          void *options) {
    (void)layer, (void)mode;
    return om_max_pool2d(ctx, x, options);
}

/* layers are a convolution and its norm. An eager context makes one pass of what follows the
 * convolution. */
static om_value *conv_norm_relu(om_context *ctx, om_module *const *layers, om_value *x,
                                om_value *shortcut, const om_module *projection, om_mode mode) {
    om_value *y = om_forward(ctx, layers[0], x, mode);
    om_composite_open(ctx);
    y = om_forward(ctx, layers[1], y, mode);
    if (shortcut) {
        y = om_add(ctx, y, projection ? om_forward(ctx, projection, shortcut, mode) : shortcut);
    }
    return om_composite_close(ctx, om_relu(ctx, y));
}

static om_value *stem(om_context *ctx, const om_module *self, om_value *x, om_mode mode,
                      void *user) {
    (void)user;
    x = conv_norm_relu(ctx, self->children, x, NULL, NULL, mode);
    return om_forward(ctx, self->children[2], x, mode);
}

/* A block's children are pairs of a convolution and its norm, and then the shortcut's projection,
 * if it has one. */
static om_value *residual(om_context *ctx, const om_module *block, om_value *x, om_mode mode,
                          void *user) {
    (void)user;
    om_module *const *layers = block->children;
    int left = block->child_count;
    om_value *y = x;
    for (; left > 3; left -= 2, layers += 2) {
        y = conv_norm_relu(ctx, layers, y, NULL, NULL, mode);
    }
    return conv_norm_relu(ctx, layers, y, x, left == 3 ? layers[2] : NULL, mode);
}

/* Unless user is NULL, it receives the blocks' outputs. */
static om_value *network(om_context *ctx, const om_module *net, om_value *x, om_mode mode,
                         void *user) {
    om_value **outputs = user;
    if (!outputs) {
        return om_forward_children(ctx, net, x, mode, NULL);
    }
    for (int i = 0; i < net->child_count; i++) {
        const om_module *child = net->children[i];
        if (i < FIRST_STAGE || i >= FIRST_STAGE + OM_RESNET_STAGES) {
            x = om_forward(ctx, child, x, mode);
            continue;
        }
        for (int block = 0; block < child->child_count; block++) {
            x = *outputs++ = om_keep(ctx, om_forward(ctx, child->children[block], x, mode));
        }
    }
    return x;
}

int om_resnet_block_count(const om_module *resnet) {
    int count = 0;
    if (om_module_usable(resnet) && resnet->forward == network) {
        for (int stage = 0; stage < OM_RESNET_STAGES; stage++) {
            count += resnet->children[FIRST_STAGE + stage]->child_count;
        }
    }
    return count;
}

om_value *om_resnet_blocks(om_context *ctx, const om_module *resnet, om_value *images, om_mode mode,
                           om_value **blocks) {
    int count = om_resnet_block_count(resnet);
    if (om_module_usable(resnet) && (!count || !blocks)) {
        return om_context_fail(
            ctx, OM_FAIL(OM_ERROR_ARGUMENT, "the module is not a ResNet, or blocks is NULL"),
            "om_resnet_blocks");
    }
    om_value *result = om_forward_with(ctx, resnet, images, mode, network, (void *)blocks);
    for (int i = 0; !result && i < count; i++) {
        blocks[i] = NULL;
    }
    return result;
}

typedef struct conv_norm {
    const char *conv, *norm;
    int32_t in, out, size, stride, groups;
} conv_norm;

/* The filter is normal, with the variance that keeps gradients steady through a ReLU. */
static void add_conv_norm(om_module *parent, conv_norm spec) {
    int32_t pad = spec.size / 2;
    om_module *conv =
        om_bare_conv2d(parent, spec.conv,
                       OM_CONV2D(.stride = {spec.stride, spec.stride},
                                 .padding = {pad, pad, pad, pad}, .groups = spec.groups));
    const int64_t dims[] = {spec.out, spec.in / spec.groups, spec.size, spec.size};
    double fan_out = (double)spec.out * spec.size * spec.size;
    om_nn_parameter(conv, "weight", 4, dims, OM_PARAMETER(.std = sqrt(2 / fan_out)));
    om_module_seal(conv);
    om_nn_batch_norm(parent, spec.norm, spec.out, NULL);
}

static void add_block(om_module *block, const om_resnet_config *config, int stage, int32_t in,
                      int32_t stride) {
    int32_t inner = config->inner_channels[stage];
    int32_t out = config->out_channels[stage];
    if (config->bottleneck) {
        int32_t first = config->stride_in_first_conv ? stride : 1;
        int32_t groups = config->groups ? config->groups : 1;
        add_conv_norm(block, (conv_norm){"conv1", "bn1", in, inner, 1, first, 1});
        add_conv_norm(block, (conv_norm){"conv2", "bn2", inner, inner, 3, stride / first, groups});
        add_conv_norm(block, (conv_norm){"conv3", "bn3", inner, out, 1, 1, 1});
    } else {
        add_conv_norm(block, (conv_norm){"conv1", "bn1", in, inner, 3, stride, 1});
        add_conv_norm(block, (conv_norm){"conv2", "bn2", inner, out, 3, 1, 1});
    }
    if (stride != 1 || in != out) {
        add_conv_norm(om_nn_module(block, "downsample", NULL, NULL),
                      (conv_norm){"0", "1", in, out, 1, stride, 1});
    }
    om_module_seal(block);
}

static void add_stage(om_module *net, const om_resnet_config *config, int stage) {
    char name[24];
    (void)snprintf(name, sizeof name, "layer%d", stage + 1);
    om_module *blocks = om_nn_module(net, name, NULL, NULL);
    int32_t depth = config->depths[stage];
    if (depth < 1 || depth > OM_RESNET_MAX_DEPTH) {
        om_module_accept(net,
                         OM_FAIL(OM_ERROR_LIMIT, "stage %d has %d blocks; a stage has from 1 to %d",
                                 stage + 1, depth, OM_RESNET_MAX_DEPTH),
                         "");
    }
    int32_t in = stage ? config->out_channels[stage - 1] : config->stem_channels;
    int32_t stride = stage > 0 || config->stride_in_first_stage ? 2 : 1;
    for (int i = 0; om_module_usable(net) && i < depth; i++) {
        (void)snprintf(name, sizeof name, "%d", i);
        add_block(om_nn_module(blocks, name, residual, NULL), config, stage, in, stride);
        in = config->out_channels[stage];
        stride = 1;
    }
}

static void add_layers(om_module *net, const om_resnet_config *config) {
    om_module *first = om_nn_module(net, "", stem, NULL);
    add_conv_norm(
        first, (conv_norm){"conv1", "bn1", config->input_channels, config->stem_channels, 7, 2, 1});
    om_module_with_settings(first, "maxpool", max_pool,
                            OM_POOL2D(.window = {3, 3}, .stride = {2, 2}, .padding = {1, 1, 1, 1}),
                            sizeof(om_pool2d_options));
    om_module_seal(first);
    for (int stage = 0; stage < OM_RESNET_STAGES; stage++) {
        add_stage(net, config, stage);
    }
    if (config->pooling != OM_RESNET_UNPOOLED) {
        bool max = config->pooling == OM_RESNET_MAX;
        om_nn_module(net, max ? "globalmaxpool" : "avgpool", max ? max_pool : om_average_pool_layer,
                     NULL);
        om_nn_module(net, "flatten", om_flatten_layer, NULL);
    }
    if (config->classes) {
        om_nn_dense(net, "fc", config->out_channels[OM_RESNET_STAGES - 1], config->classes, true);
    }
}

om_status om_resnet_create(const om_resnet_config *config, const om_parameter_source *source,
                           om_module **net) {
    OM_TRY(om_module_new(source, net));
    (*net)->forward = network;
    add_layers(*net, config);
    return om_module_finish(net);
}

static om_status read_options(const om_resnet_options *given, om_resnet_options *options) {
    OM_TRY(om_options_read(options, sizeof *options, given));
    OM_TRY(om_options_check_reserved(options->reserved));
    if (options->input_channels < 0 || options->width < 0 || options->classes < 0) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the channels, the width or the classes are negative");
    }
    if (options->width > MAX_WIDTH) {
        return OM_FAIL(OM_ERROR_LIMIT, "the width %d is past the limit of %d", options->width,
                       MAX_WIDTH);
    }
    if (options->pooling == OM_RESNET_UNPOOLED) {
        return options->headless ? OM_OK : OM_FAIL(OM_ERROR_ARGUMENT, "the head needs pooling");
    }
    return options->pooling == OM_RESNET_AVERAGE || options->pooling == OM_RESNET_MAX
               ? OM_OK
               : OM_FAIL(OM_ERROR_ARGUMENT, "unknown pooling %d", (int)options->pooling);
}

om_module *om_nn_resnet(om_module *parent, const char *name, const char *architecture,
                        const om_resnet_options *options) {
    om_module *net = om_nn_module(parent, name, network, NULL);
    om_resnet_options read;
    om_resnet_config config;
    if (net && om_module_accept(net, read_options(options, &read), "") &&
        om_module_accept(net, om_resnet_config_named(architecture, &read, &config), "")) {
        add_layers(net, &config);
    }
    return om_module_usable(net) ? net : NULL;
}
