/* ResNet's options. tests/oracle compares its values with torchvision's. */
#include "fixtures.h"
#include "graph/context.h"

static om_module *narrow(om_module *root, const char *name, om_resnet_options options) {
    options.size = sizeof options;
    options.width = 4;
    om_module *net = om_nn_resnet(root, name, "resnet18", &options);
    assert_null(om_module_error(root));
    return net;
}

static void assert_shape(const om_value *value, const char *shape) {
    assert_non_null(value);
    assert_string_equal(om_shape_format(&value->shape).text, shape);
}

static void assert_close(om_context *ctx, om_value *a, om_value *b) {
    om_tensor *got = contents(ctx, a);
    om_tensor *expected = contents(ctx, b);
    assert_near(relative_error(expected, got), 0, 1e-6);
    om_tensor_release(got);
    om_tensor_release(expected);
}

static void every_architecture_builds(void **state) {
    (void)state;
    const int blocks[] = {8, 16, 16, 33, 50, 4};
    const int count = sizeof blocks / sizeof *blocks;
    for (int i = 0; i < count; i++) {
        om_module *root = new_root(0, OM_F32);
        const char *name = om_architecture_name(i);
        assert_true(om_is_architecture(name));
        om_module *net = om_nn_resnet(root, "", name, OM_RESNET(.width = 1));
        assert_int_equal(om_resnet_block_count(net), blocks[i]);
        assert_int_equal(om_resnet_block_count(root), 0);
        assert_non_null(om_module_tensor(root, "layer2.0.downsample.1.running_var"));
        assert_int_equal(om_tensor_dims(om_module_tensor(root, "fc.bias"))[0], 1000);
        om_module_destroy(root);
    }
    assert_string_equal(om_architecture_name(count), "mobilenetv2_035");
    assert_null(om_architecture_name(-1));
}

static void filters_are_normal_by_their_fan_out(void **state) {
    (void)state;
    om_module *root = new_root(3, OM_F32);
    om_nn_resnet(root, "", "resnet50", OM_RESNET(.width = 4, .classes = 2));
    int filters = 0;
    for (int i = 0; om_module_parameter(root, i); i++) {
        const om_tensor *tensor = om_module_parameter(root, i)->tensor;
        if (tensor->shape.rank == 4) {
            const int64_t *dims = tensor->shape.dims;
            size_t count = om_tensor_count(tensor);
            double squares = 0;
            for (size_t j = 0; j < count; j++) {
                squares += element(tensor, j) * element(tensor, j);
            }
            double variance = 2 / (double)(dims[0] * dims[2] * dims[3]);
            assert_near(squares / (double)count / variance, 1, 5 * sqrt(2 / (double)count));
            filters++;
        }
    }
    assert_int_equal(filters, 53);
    om_module_destroy(root);
}

static void the_top_is_optional(void **state) {
    (void)state;
    const om_resnet_options tops[] = {
        {.input_channels = 2, .classes = 7},
        {.input_channels = 2, .headless = 1},
        {.input_channels = 2, .headless = 1, .pooling = OM_RESNET_MAX},
        {.input_channels = 2, .headless = 1, .pooling = OM_RESNET_UNPOOLED}};
    om_context *ctx = new_context("cpu");
    om_value *images = random_constant(ctx, &(dice){1, 0}, OM_SHAPE(2, 2, 40, 70), -1, 1);
    om_module *roots[4];
    om_value *out[4];
    for (int i = 0; i < 4; i++) {
        roots[i] = new_root(1, OM_F32);
        out[i] = om_forward(ctx, narrow(roots[i], "", tops[i]), images, OM_EVALUATE);
        assert_int_equal(om_module_tensor(roots[i], "fc.weight") != NULL, i == 0);
    }
    assert_shape(out[0], "[2, 7]");
    assert_shape(out[3], "[2, 32, 2, 3]");
    assert_close(ctx, out[0],
                 om_forward(ctx, om_module_child(roots[0], "fc"), out[1], OM_EVALUATE));
    assert_close(ctx, out[1], om_mean(ctx, out[3], OM_REDUCE(.axes = OM_AXIS(2) | OM_AXIS(3))));
    assert_close(ctx, out[2],
                 om_reshape(ctx, om_max_pool2d(ctx, out[3], NULL), 2, (int64_t[]){2, 32}));
    om_context_destroy(ctx);
    for (int i = 0; i < 4; i++) {
        om_module_destroy(roots[i]);
    }
}

static void blocks_come_on_request_from_either_layout(void **state) {
    (void)state;
    om_module *root = new_root(1, OM_F32);
    om_module *net = narrow(root, "backbone", (om_resnet_options){.classes = 3});
    om_context *ctx = new_context("cpu");
    om_value *images = random_constant(ctx, &(dice){1, 0}, OM_SHAPE(2, 3, 32, 64), -1, 1);
    om_tensor *channels_last = NULL;
    assert_ok(om_read(ctx, images, OM_NHWC, &channels_last));

    om_value *blocks[8];
    om_value *logits =
        om_resnet_blocks(ctx, net, om_constant(ctx, channels_last), OM_EVALUATE, blocks);
    assert_close(ctx, logits, om_forward(ctx, root, images, OM_EVALUATE));
    assert_shape(blocks[0], "[2, 4, 8, 16]");
    assert_shape(blocks[7], "[2, 32, 1, 2]");
    assert_close(ctx, blocks[5],
                 om_forward(ctx, om_module_child(root, "backbone.layer3"), blocks[3], OM_EVALUATE));

    assert_null(om_resnet_blocks(ctx, net, logits, OM_EVALUATE, blocks));
    assert_null(blocks[7]);
    assert_context_failed(ctx, "backbone.conv1: conv2d");
    ctx = new_context("cpu");
    om_resnet_blocks(ctx, root, om_constant(ctx, channels_last), OM_EVALUATE, blocks);
    assert_context_failed(ctx, "not a ResNet");
    om_tensor_release(channels_last);
    om_module_destroy(root);
}

static om_value *count_values(om_context *ctx, const om_module *self, om_value *x, om_mode mode,
                              void *count) {
    (void)self, (void)mode;
    *(int *)count = ctx->graph.value_count;
    return x;
}

static void scopes_hold_no_earlier_output(void **state) {
    (void)state;
    om_module *root = new_root(1, OM_F32);
    int count = 0;
    om_nn_module(narrow(root, "", (om_resnet_options){0}), "last", count_values, &count);
    om_context *ctx = new_context("cpu");
    om_value *images = random_constant(ctx, &(dice){1, 0}, OM_SHAPE(2, 3, 8, 8), -1, 1);
    assert_non_null(om_forward(ctx, root, images, OM_TRAIN));
    assert_int_equal(count, 2); /* The images and the logits. */
    om_context_destroy(ctx);
    om_module_destroy(root);
}

static void bad_options_are_refused(void **state) {
    (void)state;
    const struct {
        const char *architecture;
        const om_resnet_options *options;
        const char *words;
    } cases[] = {
        {"resnet51", NULL,
         "net: resnet51 is not an architecture: choose one of resnet18, resnet34"},
        {NULL, NULL, "NULL is not an architecture"},
        {"resnet18", OM_RESNET(.classes = -1), "negative"},
        {"resnet18", OM_RESNET(.width = 4097), "limit of 4096"},
        {"resnet18", OM_RESNET(.pooling = OM_RESNET_UNPOOLED), "the head needs pooling"},
        {"resnet18", OM_RESNET(.pooling = OM_RESNET_MAX | OM_RESNET_UNPOOLED), "unknown pooling 3"},
        {"resnet18", OM_RESNET(.reserved = 1), "option"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        om_module *root = new_root(0, OM_F32);
        assert_null(om_nn_resnet(root, "net", cases[i].architecture, cases[i].options));
        assert_says(om_module_error(root), cases[i].words);
        om_module_destroy(root);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_architecture_builds),
        cmocka_unit_test(filters_are_normal_by_their_fan_out),
        cmocka_unit_test(the_top_is_optional),
        cmocka_unit_test(blocks_come_on_request_from_either_layout),
        cmocka_unit_test(scopes_hold_no_earlier_output),
        cmocka_unit_test(bad_options_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
