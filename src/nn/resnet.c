#include "nn/resnet.h"

#include "core/arithmetic.h"
#include "core/memory.h"
#include "core/random.h"
#include "graph/context.h"

#include <ommat/ops.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { FILTER, GAMMA, BETA, MEAN, VARIANCE, CONV_NORM_TENSORS };

typedef struct conv_norm_layer {
    char name[OM_NAME_BYTES];
    om_tensor *tensors[CONV_NORM_TENSORS]; /* NULL in a layer that the block lacks. */
    int32_t stride, groups;
} conv_norm_layer;

typedef struct residual_block {
    conv_norm_layer layers[3];
    conv_norm_layer shortcut;
} residual_block;

struct om_resnet {
    conv_norm_layer stem;
    om_tensor *head_weight, *head_bias;
    int64_t parameters;
    int block_count;
    residual_block blocks[];
};

/* Like a context, it keeps its first error and then does nothing. */
typedef struct builder {
    om_resnet *net;
    om_parameter_fn *supply;
    void *user;
    om_status status;
} builder;

static void fetch(builder *b, const char *module, const char *field, om_shape shape,
                  om_tensor **tensor) {
    char name[2 * OM_NAME_BYTES];
    (void)snprintf(name, sizeof name, "%s.%s", module, field);
    if (b->status == OM_OK) {
        b->status = om_blame(om_shape_check(&shape), name);
    }
    if (b->status == OM_OK) {
        b->status = b->supply(name, &shape, tensor, b->user);
    }
    if (b->status == OM_OK && strncmp(field, "running_", strlen("running_")) != 0) {
        b->net->parameters += om_shape_count(&shape);
    }
}

typedef struct layer_spec {
    const char *conv, *norm;
    int32_t in, out, size, stride, groups;
} layer_spec;

static void build_layer(builder *b, const char *prefix, layer_spec spec, conv_norm_layer *layer) {
    static const char *const fields[] = {"weight", "weight", "bias", "running_mean", "running_var"};
    char norm[OM_NAME_BYTES];
    (void)snprintf(norm, sizeof norm, "%s%s", prefix, spec.norm);
    (void)snprintf(layer->name, sizeof layer->name, "%s%s", prefix, spec.conv);
    layer->stride = spec.stride;
    layer->groups = spec.groups;
    fetch(b, layer->name, fields[FILTER],
          OM_SHAPE(spec.out, spec.in / spec.groups, spec.size, spec.size), &layer->tensors[FILTER]);
    for (int i = GAMMA; i <= VARIANCE; i++) {
        fetch(b, norm, fields[i], OM_SHAPE(spec.out), &layer->tensors[i]);
    }
}

static void build_block(builder *b, const om_resnet_config *config, int stage, int index,
                        int32_t in) {
    residual_block *block = &b->net->blocks[b->net->block_count++];
    char prefix[32];
    (void)snprintf(prefix, sizeof prefix, "layer%d.%d.", stage + 1, index);
    int32_t stride = index == 0 && (stage > 0 || config->stride_in_first_stage) ? 2 : 1;
    int32_t inner = config->inner_channels[stage];
    int32_t out = config->out_channels[stage];
    conv_norm_layer *layers = block->layers;
    if (config->bottleneck) {
        int32_t first = config->stride_in_first_conv ? stride : 1;
        int32_t groups = config->groups ? config->groups : 1;
        build_layer(b, prefix, (layer_spec){"conv1", "bn1", in, inner, 1, first, 1}, &layers[0]);
        build_layer(b, prefix,
                    (layer_spec){"conv2", "bn2", inner, inner, 3, stride / first, groups},
                    &layers[1]);
        build_layer(b, prefix, (layer_spec){"conv3", "bn3", inner, out, 1, 1, 1}, &layers[2]);
    } else {
        build_layer(b, prefix, (layer_spec){"conv1", "bn1", in, inner, 3, stride, 1}, &layers[0]);
        build_layer(b, prefix, (layer_spec){"conv2", "bn2", inner, out, 3, 1, 1}, &layers[1]);
    }
    if (stride != 1 || in != out) {
        build_layer(b, prefix, (layer_spec){"downsample.0", "downsample.1", in, out, 1, stride, 1},
                    &block->shortcut);
    }
}

om_status om_resnet_create(const om_resnet_config *config, om_parameter_fn *supply, void *user,
                           om_resnet **net) {
    *net = NULL;
    size_t block_count = 0;
    for (int stage = 0; stage < OM_RESNET_STAGES; stage++) {
        if (config->depths[stage] < 1 || config->depths[stage] > OM_RESNET_MAX_DEPTH) {
            return OM_FAIL(OM_ERROR_LIMIT, "stage %d has %d blocks; a stage has from 1 to %d",
                           stage + 1, config->depths[stage], OM_RESNET_MAX_DEPTH);
        }
        block_count += (size_t)config->depths[stage];
    }
    builder b = {om_alloc(1, sizeof(om_resnet) + block_count * sizeof(residual_block)), supply,
                 user, OM_OK};
    if (!b.net) {
        return OM_ERROR_MEMORY;
    }
    int32_t channels = config->stem_channels;
    build_layer(&b, "", (layer_spec){"conv1", "bn1", config->input_channels, channels, 7, 2, 1},
                &b.net->stem);
    for (int stage = 0; stage < OM_RESNET_STAGES; stage++) {
        for (int index = 0; index < config->depths[stage]; index++) {
            build_block(&b, config, stage, index, channels);
            channels = config->out_channels[stage];
        }
    }
    fetch(&b, "fc", "weight", OM_SHAPE(config->classes, channels), &b.net->head_weight);
    fetch(&b, "fc", "bias", OM_SHAPE(config->classes), &b.net->head_bias);
    if (b.status == OM_OK) {
        *net = b.net;
    } else {
        om_resnet_destroy(b.net);
    }
    return b.status;
}

static om_status supply_random(const char *name, const om_shape *shape, om_tensor **tensor,
                               void *user) {
    uint64_t *key = user;
    *key = om_random_bits(*key, 0);
    float centre = 0;
    float spread = 0.1F;
    if (shape->rank > 1) {
        spread = sqrtf(3.0F / (float)om_shape_product(shape, 1, shape->rank));
    } else if (strstr(name, ".weight") || strstr(name, ".running_var")) {
        centre = 1;
    }
    OM_TRY(om_tensor_new(shape, OM_NCHW, tensor));
    float *data = (*tensor)->data;
    size_t count = om_tensor_count(*tensor);
    for (size_t i = 0; i < count; i++) {
        data[i] = om_random_uniform(*key, i + 1, centre - spread, centre + spread);
    }
    return OM_OK;
}

om_status om_resnet_create_random(const om_resnet_config *config, uint64_t seed, om_resnet **net) {
    return om_resnet_create(config, supply_random, &seed, net);
}

static void release_layer(conv_norm_layer *layer) {
    for (int i = 0; i < CONV_NORM_TENSORS; i++) {
        om_tensor_release(layer->tensors[i]);
    }
}

void om_resnet_destroy(om_resnet *net) {
    if (!net) {
        return;
    }
    release_layer(&net->stem);
    for (int i = 0; i < net->block_count; i++) {
        for (size_t j = 0; j < OM_COUNT(net->blocks[i].layers); j++) {
            release_layer(&net->blocks[i].layers[j]);
        }
        release_layer(&net->blocks[i].shortcut);
    }
    om_tensor_release(net->head_weight);
    om_tensor_release(net->head_bias);
    om_free(net);
}

int64_t om_resnet_parameter_count(const om_resnet *net) {
    return net->parameters;
}

static bool is_present(const conv_norm_layer *layer) {
    return layer->tensors[FILTER] != NULL;
}

static om_value *conv_norm(om_context *ctx, const conv_norm_layer *layer, om_value *x) {
    om_context_name_layer(ctx, layer->name);
    om_value *p[CONV_NORM_TENSORS];
    for (int i = 0; i < CONV_NORM_TENSORS; i++) {
        p[i] = om_constant(ctx, layer->tensors[i]);
    }
    int32_t pad = (int32_t)(layer->tensors[FILTER]->shape.dims[2] / 2);
    om_value *y = om_conv2d(ctx, x, p[FILTER], NULL,
                            OM_CONV2D(.stride = {layer->stride, layer->stride},
                                      .padding = {pad, pad, pad, pad}, .groups = layer->groups));
    return om_batch_norm(ctx, y, p[GAMMA], p[BETA], p[MEAN], p[VARIANCE], NULL);
}

static om_value *residual(om_context *ctx, const residual_block *block, om_value *x) {
    om_value *y = conv_norm(ctx, &block->layers[0], x);
    y = conv_norm(ctx, &block->layers[1], om_relu(ctx, y));
    if (is_present(&block->layers[2])) {
        y = conv_norm(ctx, &block->layers[2], om_relu(ctx, y));
    }
    om_value *shortcut = is_present(&block->shortcut) ? conv_norm(ctx, &block->shortcut, x) : x;
    return om_relu(ctx, om_add(ctx, y, shortcut));
}

om_value *om_resnet_forward(om_context *ctx, const om_resnet *net, om_value *images) {
    om_scope_open(ctx);
    om_value *x = om_relu(ctx, conv_norm(ctx, &net->stem, images));
    om_context_name_layer(ctx, "maxpool");
    x = om_max_pool2d(ctx, x,
                      OM_POOL2D(.window = {3, 3}, .stride = {2, 2}, .padding = {1, 1, 1, 1}));

    for (int i = 0; i < net->block_count; i++) {
        om_scope_open(ctx);
        x = om_keep(ctx, residual(ctx, &net->blocks[i], x));
        om_scope_close(ctx);
    }

    om_context_name_layer(ctx, "avgpool");
    x = om_avg_pool2d(ctx, x, NULL);
    om_context_name_layer(ctx, "flatten");
    x = om_reshape(ctx, x, 2, om_value_dims(x));
    om_context_name_layer(ctx, "fc");
    om_value *weight = om_constant(ctx, net->head_weight);
    om_value *bias = om_constant(ctx, net->head_bias);
    x = om_keep(ctx, om_dense(ctx, x, weight, bias));
    om_context_name_layer(ctx, "");
    om_scope_close(ctx);
    return x;
}
