/* MobileNet's options. tests/oracle compares its values with timm's. */
#include "core/arithmetic.h"
#include "fixtures.h"
#include "graph/context.h"

static void channels_classes_and_head_are_chosen(void **state) {
    (void)state;
    const struct {
        const char *architecture;
        const om_mobilenet_options *options;
        const char *shape;
    } cases[] = {
        {"mobilenetv2_035", OM_MOBILENET(.input_channels = 2, .classes = 7), "[3, 7]"},
        {"mobilenetv2_035", OM_MOBILENET(.input_channels = 2, .headless = 1), "[3, 1280]"},
        {"mobilenetv3_small_050", OM_MOBILENET(.input_channels = 2, .headless = 1), "[3, 1024]"},
    };
    dice d = {.seed = 1};
    om_tensor *images = random_tensor(&d, OM_SHAPE(3, 2, 9, 5), OM_NHWC, -1, 1);
    for (size_t i = 0; i < OM_COUNT(cases); i++) {
        om_module *root = new_root(0, OM_F32);
        om_module *net = om_nn_mobilenet(root, "net", cases[i].architecture, cases[i].options);
        assert_int_equal(!om_module_child(net, "classifier"), cases[i].options->headless);
        om_context *ctx = new_context("cpu");
        om_value *y = om_forward(ctx, net, om_constant(ctx, images), OM_EVALUATE);
        assert_non_null(y);
        assert_string_equal(om_shape_format(&y->shape).text, cases[i].shape);
        om_context_destroy(ctx);
        om_module_destroy(root);
    }
    om_tensor_release(images);
}

static void bad_options_are_refused(void **state) {
    (void)state;
    const struct {
        const char *architecture;
        const om_mobilenet_options *options;
        const char *words;
    } cases[] = {
        {"resnet18", NULL, "net: resnet18 is not an architecture: choose one of mobilenetv2_035"},
        {NULL, NULL, "tf_mobilenetv3_small_minimal_100"},
        {"mobilenetv2_100", OM_MOBILENET(.classes = -1), "negative"},
        {"mobilenetv2_100", OM_MOBILENET(.input_channels = -1), "negative"},
        {"mobilenetv2_100", OM_MOBILENET(.reserved = 1), "option"},
    };
    for (size_t i = 0; i < OM_COUNT(cases); i++) {
        om_module *root = new_root(0, OM_F32);
        assert_null(om_nn_mobilenet(root, "net", cases[i].architecture, cases[i].options));
        assert_says(om_module_error(root), cases[i].words);
        om_module_destroy(root);
    }
    assert_null(om_nn_mobilenet(NULL, "net", "mobilenetv2_100", NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(channels_classes_and_head_are_chosen),
        cmocka_unit_test(bad_options_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
