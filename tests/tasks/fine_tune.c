/* Training a loaded model. */
#include "formats/scratch.h"
#include "nn/fixtures.h"

enum { CLASSES = 5, FAVOURITE = 3, SIDE = 8 };

typedef struct learner {
    om_module *net;
    om_optimizer *optimizer;
} learner;

static void step(om_context *ctx, om_value *const *images, om_value **loss, void *user) {
    const learner *self = user;
    om_tape *tape = om_optimizer_tape(ctx, self->optimizer, NULL);
    om_value *logits = om_forward(ctx, self->net, *images, OM_EVALUATE);
    om_value *label = om_reshape(ctx, om_scalar(ctx, OM_I64, FAVOURITE), 1, (int64_t[]){1});
    *loss = om_cross_entropy(ctx, logits, label, NULL);
    om_optimizer_step(ctx, self->optimizer, tape, *loss);
}

static om_model *load(void) {
    om_model *model = NULL;
    assert_ok(om_model_load("model.safetensors", OM_MODEL(.image_size = SIDE), &model));
    return model;
}

static om_prediction classify(om_model *model) {
    /* One grey pixel. */
    static const uint8_t bmp[58] = {'B',      'M',      58,        [10] = 54,  [14] = 40, [18] = 1,
                                    [22] = 1, [26] = 1, [28] = 24, [54] = 128, 128,       128};
    om_prediction top;
    assert_ok(om_classify_bytes(model, bmp, sizeof bmp, 1, &top));
    return top;
}

static void a_model_classifies_with_its_new_weights(void **state) {
    (void)state;
    write_resnet("model.safetensors", CLASSES);
    om_model *model = load();
    om_module *net = om_model_module(model);
    assert_near(classify(model).probability, 1.0 / CLASSES, 1e-6);

    assert_null(om_nn_dense(net, "head", CLASSES, 2, true)); /* The model's classes are fixed. */
    assert_non_null(strstr(om_last_error(), "nothing can be added"));
    om_module_destroy(net); /* It is the model's, so nothing happens. */

    om_optimizer *optimizer = NULL;
    assert_ok(om_module_freeze(net, "layer[12].*", true));
    assert_ok(om_sgd_create(net, 2, NULL, &optimizer));
    assert_non_null(om_module_tensor(net, "fc.weight")->mapping);

    om_function *function = NULL;
    om_tensor *images = zero_tensor(OM_SHAPE(1, 3, SIDE, SIDE), OM_NCHW);
    om_tensor *loss = NULL;
    learner self = {net, optimizer};
    assert_ok(om_function_create(step, &self, 1, 1, NULL, &function));
    assert_ok(om_function_run(function, &images, &loss));
    assert_null(om_module_tensor(net, "fc.weight")->mapping);
    assert_non_null(om_module_tensor(net, "layer1.0.conv1.weight")->mapping);

    /* The weights were zeros, so one step has moved only the biases: the favourite's to 2 above. */
    om_prediction top = classify(model);
    assert_int_equal(top.index, FAVOURITE);
    assert_near(top.probability, exp(2) / (exp(2) + CLASSES - 1), 1e-6);

    om_model *untouched = load();
    assert_near(classify(untouched).probability, 1.0 / CLASSES, 1e-6);
    om_model_destroy(untouched);
    om_tensor_release(loss);
    om_tensor_release(images);
    om_function_destroy(function);
    om_optimizer_destroy(optimizer);
    om_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {scratch_test(a_model_classifies_with_its_new_weights)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
