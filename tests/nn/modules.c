/* Building trees, their initializers, and calling them. */
#include "fixtures.h"

static om_module *every_layer(uint64_t seed, om_dtype dtype) {
    om_module *root = new_root(seed, dtype);
    om_module *body = om_nn_module(root, "body", NULL, NULL);
    om_nn_conv2d(body, "conv", 24, 400, 3, 5, true, OM_CONV2D(.groups = 4));
    om_nn_batch_norm(body, "bn", 400, NULL);
    om_nn_group_norm(om_nn_module(body, "", NULL, NULL), "gn", 400, OM_GROUP_NORM(.groups = 8));
    om_nn_layer_norm(root, "ln", 2, (int64_t[]){3, 2}, NULL);
    om_nn_dropout(root, "drop", 0.5);
    om_nn_dense(root, "fc", 100, 301, false);
    om_nn_parameter(root, "own", 1, (int64_t[]){40001}, OM_PARAMETER(.mean = 3, .std = 2));
    assert_null(om_module_error(root));
    return root;
}

static void names_are_pytorchs(void **state) {
    (void)state;
    static const struct {
        const char *name, *shape;
        om_parameter_kind kind;
    } expected[] = {
        {"body.conv.weight", "[400, 6, 3, 5]", OM_WEIGHT},
        {"body.conv.bias", "[400]", OM_BIAS},
        {"body.bn.weight", "[400]", OM_BIAS},
        {"body.bn.bias", "[400]", OM_BIAS},
        {"body.bn.running_mean", "[400]", OM_BUFFER},
        {"body.bn.running_var", "[400]", OM_BUFFER},
        {"body.gn.weight", "[400]", OM_BIAS},
        {"body.gn.bias", "[400]", OM_BIAS},
        {"ln.weight", "[3, 2]", OM_BIAS},
        {"ln.bias", "[3, 2]", OM_BIAS},
        {"drop.generator", "[2]", OM_BUFFER},
        {"fc.weight", "[301, 100]", OM_WEIGHT},
        {"own", "[40001]", OM_WEIGHT},
    };
    om_module *root = every_layer(0, OM_F32);
    int count = sizeof expected / sizeof *expected;
    for (int i = 0; i < count; i++) {
        const om_parameter *parameter = om_module_parameter(root, i);
        assert_string_equal(parameter->name, expected[i].name);
        assert_string_equal(om_shape_format(&parameter->tensor->shape).text, expected[i].shape);
        assert_int_equal(parameter->kind, expected[i].kind);
        assert_int_equal(parameter->trainable, expected[i].kind != OM_BUFFER);
        assert_ptr_equal(om_module_tensor(root, expected[i].name), parameter->tensor);
    }
    assert_null(om_module_parameter(root, count));
    assert_null(om_module_parameter(root, -1));

    om_module *body = om_module_child(root, "body");
    assert_ptr_equal(om_module_child(body, "gn"), om_module_child(root, "body.gn"));
    assert_string_equal(om_module_parameter(om_module_child(body, "gn"), 1)->name, "body.gn.bias");
    assert_ptr_equal(om_module_tensor(body, "bn.bias"), om_module_tensor(root, "body.bn.bias"));
    assert_null(om_module_tensor(body, "fc.weight"));
    assert_null(om_module_child(root, "bod"));
    assert_null(om_module_child(root, "body.conv.weight"));
    om_module_destroy(body); /* It is the tree's, so nothing happens. */
    om_module_destroy(root);
}

/* The mean of the power-th powers of the standardized elements. */
static double moment(const om_tensor *tensor, double mean, double std, int power) {
    double sum = 0;
    size_t count = om_tensor_count(tensor);
    for (size_t i = 0; i < count; i++) {
        sum += pow((element(tensor, i) - mean) / std, power);
    }
    return sum / (double)count;
}

/* Each tolerance is five standard errors. */
static void assert_uniform(const om_tensor *tensor, double bound) {
    size_t count = om_tensor_count(tensor);
    double largest = 0;
    for (size_t i = 0; i < count; i++) {
        double size = fabs(element(tensor, i));
        largest = size > largest ? size : largest; /* fmax here crashes GCC 12 for Arm. */
    }
    assert_true(largest <= bound * (1 + 1e-7) && largest > bound * (1 - 15 / (double)count));
    assert_near(moment(tensor, 0, bound / sqrt(3), 1), 0, 5 / sqrt((double)count));
    assert_near(moment(tensor, 0, bound / sqrt(3), 2), 1, 5 * sqrt(0.8 / (double)count));
}

static void initializers_are_pytorchs(void **state) {
    (void)state;
    for (om_dtype dtype = OM_F32; dtype <= OM_F64; dtype++) {
        om_module *root = every_layer(5, dtype);
        assert_uniform(om_module_tensor(root, "body.conv.weight"), 1 / sqrt(6 * 3 * 5));
        assert_uniform(om_module_tensor(root, "body.conv.bias"), 1 / sqrt(6 * 3 * 5));
        assert_uniform(om_module_tensor(root, "fc.weight"), 0.1);
        const char *ones[] = {"body.bn.weight", "body.bn.running_var", "body.gn.weight",
                              "ln.weight"};
        const char *zeros[] = {"body.bn.bias", "body.bn.running_mean", "body.gn.bias", "ln.bias"};
        for (int i = 0; i < 4; i++) {
            assert_near(moment(om_module_tensor(root, ones[i]), 1, 1, 2), 0, 0);
            assert_near(moment(om_module_tensor(root, zeros[i]), 0, 1, 2), 0, 0);
        }
        const om_tensor *normal = om_module_tensor(root, "own");
        assert_int_equal(normal->dtype, dtype);
        assert_near(moment(normal, 3, 2, 1), 0, 5 / 200.0);
        assert_near(moment(normal, 3, 2, 2), 1, 5 * sqrt(2) / 200);
        assert_near(moment(normal, 3, 2, 4), 3, 5 * sqrt(96) / 200);
        assert_true(element(normal, 40000) != 0);
        om_module_destroy(root);
    }
}

static void draws_depend_on_the_seed_and_the_name_alone(void **state) {
    (void)state;
    om_module *first = every_layer(1, OM_F32);
    om_module *again = every_layer(1, OM_F32);
    om_module *other = every_layer(2, OM_F32);
    const char *drawn[] = {"body.conv.weight", "body.conv.bias", "drop.generator", "own"};
    for (int i = 0; i < 4; i++) {
        const om_tensor *tensor = om_module_tensor(first, drawn[i]);
        assert_true(same_bits(tensor, om_module_tensor(again, drawn[i])));
        assert_false(same_bits(tensor, om_module_tensor(other, drawn[i])));
    }
    om_module *pair = new_root(1, OM_F32);
    om_nn_dense(pair, "cf", 100, 301, false);
    om_nn_dense(pair, "fc", 100, 301, false);
    const om_tensor *weight = om_module_tensor(first, "fc.weight");
    assert_true(same_bits(weight, om_module_tensor(pair, "fc.weight")));
    assert_false(same_bits(weight, om_module_tensor(pair, "cf.weight")));
    om_module_destroy(pair);
    om_module_destroy(other);
    om_module_destroy(again);
    om_module_destroy(first);
}

static void globs_freeze_and_thaw(void **state) {
    (void)state;
    om_module *root = every_layer(0, OM_F32);
    om_module *body = om_module_child(root, "body");
    assert_int_equal(om_module_trainable_count(root), 10);
    assert_ok(om_module_freeze(root, "body.*", true));
    assert_int_equal(om_module_trainable_count(root), 4);
    assert_ok(om_module_freeze(body, "[bg]n.*", false));
    assert_int_equal(om_module_trainable_count(body), 4);
    assert_int_equal(om_module_trainable_count(root), 8);
    assert_fails(om_module_freeze(root, "*.running_*", false), OM_ERROR_ARGUMENT, "*.running_*");
    assert_fails(om_module_freeze(root, NULL, true), OM_ERROR_ARGUMENT, "NULL");
    assert_ok(om_module_status(root));

    om_context *ctx = new_context("reference");
    om_value *variables[8];
    om_module_variables(ctx, root, variables);
    assert_ptr_equal(variables[0], om_constant(ctx, om_module_tensor(root, "body.bn.weight")));
    assert_ptr_equal(variables[7], om_constant(ctx, om_module_tensor(root, "own")));
    om_context_destroy(ctx);
    om_module_destroy(root);
}

static void assert_same_values(om_context *ctx, om_value *a, om_value *b) {
    om_tensor *got = contents(ctx, a);
    om_tensor *expected = contents(ctx, b);
    assert_true(same_bits(got, expected));
    om_tensor_release(got);
    om_tensor_release(expected);
}

static void layers_pass_their_options_to_their_ops(void **state) {
    (void)state;
    const om_conv2d_options *conv =
        OM_CONV2D(.stride = {2, 1}, .padding = {1, 0, 2, 1}, .groups = 2);
    const om_batch_norm_options *batch = OM_BATCH_NORM(.epsilon = 0.5);
    const om_group_norm_options *group = OM_GROUP_NORM(.epsilon = 0.25, .groups = 3);
    const om_layer_norm_options *layer = OM_LAYER_NORM(.epsilon = 2, .axes = OM_AXIS(1));
    om_module *root = new_root(0, OM_F32);
    om_nn_conv2d(root, "0", 4, 6, 3, 2, true, conv);
    om_nn_batch_norm(root, "1", 6, batch);
    om_nn_group_norm(root, "2", 6, group);
    om_nn_layer_norm(root, "3", 1, (int64_t[]){6}, layer);

    om_context *ctx = new_context("reference");
    dice d = {1, 0};
    om_value *p[10];
    for (int i = 0; i < 10; i++) {
        om_tensor *tensor = om_module_parameter(root, i)->tensor;
        om_assign(ctx, tensor, random_constant(ctx, &d, tensor->shape, 0.5F, 1));
        p[i] = om_constant(ctx, tensor);
    }
    om_value *x = random_constant(ctx, &d, OM_SHAPE(2, 4, 5, 5), -1, 1);
    om_value *y =
        om_batch_norm(ctx, om_conv2d(ctx, x, p[0], p[1], conv), p[2], p[3], p[4], p[5], batch);
    y = om_layer_norm(ctx, om_group_norm(ctx, y, p[6], p[7], group), p[8], p[9], layer);
    assert_same_values(ctx, om_forward(ctx, root, x, OM_EVALUATE), y);
    om_context_destroy(ctx);
    om_module_destroy(root);
}

static void only_training_changes_state(void **state) {
    (void)state;
    om_module *root = new_root(0, OM_F32);
    om_module *norm = om_nn_batch_norm(root, "bn", 1, OM_BATCH_NORM(.momentum = 0.5));
    om_module *drop = om_nn_dropout(root, "drop", 0.5);
    const om_tensor *mean = om_module_tensor(root, "bn.running_mean");
    const om_tensor *generator = om_module_tensor(root, "drop.generator");
    om_context *ctx = new_context("reference");
    float numbers[] = {1, 5};
    om_tensor *batch = NULL;
    assert_ok(om_tensor_create(2, (int64_t[]){2, 1}, OM_TENSOR(.data = numbers), &batch));
    om_value *x = om_constant(ctx, batch);

    const double first[] = {[OM_EVALUATE] = 1, [OM_PROBE] = -1};
    for (om_mode mode = OM_EVALUATE; mode <= OM_PROBE; mode += OM_PROBE) {
        om_tensor *y = contents(ctx, om_forward(ctx, root, x, mode));
        assert_near(element(y, 0), first[mode], 1e-4);
        assert_true(element(mean, 0) == 0 && element(generator, 1) == 0);
        om_tensor_release(y);
    }
    assert_same_values(ctx, om_forward(ctx, norm, x, OM_TRAIN), om_forward(ctx, norm, x, OM_PROBE));
    assert_near(element(mean, 0), 1.5, 0);
    assert_near(element(om_module_tensor(root, "bn.running_var"), 0), 4.5, 0);
    assert_non_null(om_forward(ctx, drop, x, OM_TRAIN));
    assert_true(element(generator, 1) != 0);
    om_context_destroy(ctx);
    om_tensor_release(batch);
    om_module_destroy(root);
}

/* Given a new tree, root, call must fail it with these words, and for good. */
#define assert_refused(call, status, words)                                                        \
    do {                                                                                           \
        om_module *root = new_root(0, OM_F32);                                                     \
        assert_null(call);                                                                         \
        assert_null(om_nn_dense(root, "later", 1, 1, true));                                       \
        assert_int_equal(om_module_status(root), status);                                          \
        assert_says(om_module_error(root), words);                                                 \
        om_module_destroy(root);                                                                   \
    } while (0)

static om_module *nest(om_module *module, const char *name, int depth) {
    for (int i = 0; i < depth; i++) {
        module = om_nn_module(module, name, NULL, NULL);
    }
    return module;
}

static void the_first_error_in_building_sticks(void **state) {
    (void)state;
    const om_status bad = OM_ERROR_ARGUMENT;
    const int64_t one[] = {1};
    assert_refused(om_nn_conv2d(nest(root, "a", 1), "c", 6, 8, 3, 3, true, OM_CONV2D(.groups = 4)),
                   bad, "a.c: 4 groups do not divide 6 channels");
    assert_refused(om_nn_conv2d(root, "c", 1, 1, 0, 3, true, NULL), bad,
                   "c: rows must be positive");
    assert_refused(om_nn_conv2d(root, "c", 1, 1, 1, 1, true, &(om_conv2d_options){0}), bad,
                   "c: options.size");
    assert_refused(om_nn_conv2d(root, "c", INT32_MAX, INT32_MAX, INT32_MAX, INT32_MAX, true, NULL),
                   OM_ERROR_LIMIT, "c.weight");
    assert_refused(om_nn_dense(root, "d", -1, 1, true), bad, "d: channels must be positive");
    assert_refused(om_nn_dense(root, NULL, 1, 1, true), bad, "name is missing");
    assert_refused(om_nn_batch_norm(root, "n", 0, NULL), bad, "n: channels");
    assert_refused(om_nn_group_norm(root, "n", 6, OM_GROUP_NORM(.groups = 4)), bad, "4 groups");
    assert_refused(om_nn_layer_norm(root, "n", 1, NULL, NULL), bad, "n.weight");
    assert_refused(om_nn_dropout(root, "d", NAN), bad, "d: the rate");
    assert_refused(om_nn_parameter(root, "", 1, one, NULL), bad, "name is missing");
    assert_refused(om_nn_parameter(root, "p", 1, one, OM_PARAMETER(.bound = 1, .std = 1)), bad,
                   "p: mean 0, bound 1, std 1");
    assert_refused(om_nn_parameter(root, "p", 1, one, OM_PARAMETER(.reserved = 1)),
                   OM_ERROR_UNSUPPORTED, "option");
    assert_refused(om_nn_parameter(om_nn_dense(root, "d", 1, 1, false), "p", 1, one, NULL), bad,
                   "d: nothing can be added");
    assert_refused((nest(root, "a", 2), nest(root, "a.a", 1)), bad, "a.a is taken");
    assert_refused((om_nn_dense(root, "", 1, 1, true), nest(root, "bias", 1)), bad,
                   "bias is taken");
    assert_refused(nest(root, "", 65), OM_ERROR_LIMIT, "64 deep");
    assert_refused(nest(root, "longish", 33), OM_ERROR_LIMIT, "255 bytes");

    om_module *root = NULL;
    assert_fails(om_module_create(OM_MODULE(.dtype = OM_I64), &root), bad, "f32 or f64");
    assert_null(om_nn_dropout(root, "d", 0.5));
    assert_says(om_module_error(root), "NULL");
}

static om_value *forgetful(om_context *ctx, const om_module *self, om_value *x, om_mode mode,
                           void *user) {
    (void)ctx, (void)self, (void)x, (void)mode, (void)user;
    return NULL;
}

static void assert_call_fails(const om_module *module, om_mode mode, const char *words) {
    om_context *ctx = new_context("reference");
    om_value *x = random_constant(ctx, &(dice){0}, OM_SHAPE(2, 3), 0, 1);
    assert_null(om_forward(ctx, module, x, mode));
    assert_context_failed(ctx, words);
}

static void a_failed_call_names_its_layer(void **state) {
    (void)state;
    om_module *root = new_root(0, OM_F32);
    om_nn_dense(nest(root, "a", 2), "fc", 4, 2, true);
    assert_call_fails(root, OM_TRAIN, "a.a.fc: dense");
    assert_call_fails(om_nn_module(root, "own", forgetful, NULL), OM_TRAIN, "own: om_forward");
    assert_call_fails(root, OM_PROBE | OM_TRAIN, "unknown mode 3");
    assert_call_fails(NULL, OM_TRAIN, "the module is NULL");
    om_nn_dropout(root, "drop", 2);
    assert_call_fails(root, OM_TRAIN, "drop: the rate 2");
    assert_null(om_forward(NULL, root, NULL, OM_TRAIN));
    om_module_destroy(root);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_pytorchs),
        cmocka_unit_test(initializers_are_pytorchs),
        cmocka_unit_test(draws_depend_on_the_seed_and_the_name_alone),
        cmocka_unit_test(globs_freeze_and_thaw),
        cmocka_unit_test(layers_pass_their_options_to_their_ops),
        cmocka_unit_test(only_training_changes_state),
        cmocka_unit_test(the_first_error_in_building_sticks),
        cmocka_unit_test(a_failed_call_names_its_layer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
