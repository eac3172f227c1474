/* What ops refuse, and how a context carries the failure. */
#include "support/tensors.h"

static om_context *ctx;

static om_value *zeros(om_shape shape) {
    return random_constant(ctx, &(dice){0}, shape, 0, 0);
}

static int open_context(void **state) {
    (void)state;
    om_context_destroy(ctx);
    return (int)om_context_create(NULL, &ctx);
}

static void assert_refused(const om_value *result, const char *words) {
    assert_null(result);
    if (!om_context_error(ctx) || !strstr(om_context_error(ctx), words)) {
        fail_msg("\"%s\" lacks \"%s\"", om_context_error(ctx), words);
    }
    assert_int_equal(open_context(NULL), 0);
}

static om_value *convolve(om_shape filter, const om_conv2d_options *options) {
    return om_conv2d(ctx, zeros(OM_SHAPE(1, 4, 5, 5)), zeros(filter), NULL, options);
}

static void convolution(void **state) {
    (void)state;
    om_shape filter = OM_SHAPE(6, 4, 3, 3);
    assert_refused(convolve(OM_SHAPE(6, 3, 3, 3), NULL),
                   "conv2d: the input [1, 4, 5, 5] has 4 channels, but the weights [6, 3, 3, 3]");
    assert_refused(convolve(OM_SHAPE(6, 4, 3), NULL), "4 dimensions");
    assert_refused(convolve(OM_SHAPE(6, 4, 6, 3), NULL), "a window of 6 does not fit axis 2");
    assert_refused(convolve(OM_SHAPE(6, 4, 0, 3), NULL), "size is 0");
    assert_refused(convolve(OM_SHAPE(6, 1, 3, 3), OM_CONV2D(.groups = 4)), "4 groups");
    assert_refused(convolve(filter, OM_CONV2D(.groups = -1)), "negative");
    assert_refused(convolve(filter, OM_CONV2D(.stride = {1, -1})), "negative");
    assert_refused(convolve(filter, OM_CONV2D(.dilation = {INT32_MAX})), "limit");
    assert_refused(convolve(filter, OM_CONV2D(.padding = {1 << 30, 1 << 30, 0, 0})), "limit");
    assert_refused(convolve(filter, OM_CONV2D(.padding = {1}, .padding_mode = OM_PAD_SAME)),
                   "SAME");
    assert_refused(om_dense(ctx, zeros(OM_SHAPE(1, 4)), zeros(OM_SHAPE(2, 4)), zeros(OM_SHAPE(3))),
                   "dense: the bias [3]");
}

static void other_ops(void **state) {
    (void)state;
    om_shape shape = OM_SHAPE(2, 3);
    assert_refused(om_add(ctx, zeros(shape), zeros(OM_SHAPE(3, 2))),
                   "add: the shapes [2, 3] and [3, 2]");
    assert_refused(om_max_pool2d(ctx, zeros(shape), NULL), "4 dimensions");
    assert_refused(om_softmax(ctx, zeros(shape), -3), "no axis -3");
    assert_refused(om_reshape(ctx, zeros(shape), 2, (int64_t[]){4, -1}), "cannot become [4, -1]");
    assert_refused(om_reshape(ctx, zeros(shape), 2, (int64_t[]){-1, -1}), "negative");
    assert_refused(om_relu(ctx, NULL), "NULL");
    om_value *p = zeros(OM_SHAPE(3));
    assert_refused(om_batch_norm(ctx, zeros(shape), p, p, zeros(OM_SHAPE(2)), p, NULL), "mean [2]");
}

static void the_first_error_sticks(void **state) {
    (void)state;
    om_value *x = zeros(OM_SHAPE(2));
    assert_null(om_softmax(ctx, x, 5));
    assert_null(om_relu(ctx, x));
    om_tensor *tensor = NULL;
    assert_fails(om_read(ctx, x, OM_NCHW, &tensor), OM_ERROR_ARGUMENT, "softmax");
    assert_int_equal(om_context_status(ctx), OM_ERROR_ARGUMENT);
}

static void values_stay_in_their_context(void **state) {
    (void)state;
    om_context *other = NULL;
    assert_ok(om_context_create(NULL, &other));
    assert_refused(om_relu(ctx, random_constant(other, &(dice){0}, OM_SHAPE(1), 0, 1)),
                   "another context");
    om_context_destroy(other);
    om_scope_close(ctx);
    assert_refused(NULL, "no scope");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(convolution, open_context),
        cmocka_unit_test_setup(other_ops, open_context),
        cmocka_unit_test_setup(the_first_error_sticks, open_context),
        cmocka_unit_test_setup(values_stay_in_their_context, open_context),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    om_context_destroy(ctx);
    return failed;
}
