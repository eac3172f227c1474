/* What ops refuse, and how a context carries the failure. */
#include "core/arithmetic.h"
#include "graph/context.h"
#include "ops/numbers.h"

static om_context *ctx;

static om_value *zeros(om_shape shape) {
    return value_of(ctx, shape, OM_F32, NULL);
}

static om_value *integers(om_shape shape) {
    return value_of(ctx, shape, OM_I64, NULL);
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
}

static void arithmetic(void **state) {
    (void)state;
    om_shape shape = OM_SHAPE(2, 3);
    assert_refused(om_mul(ctx, zeros(shape), integers(OM_SHAPE(3))),
                   "mul: f32 [2, 3] and i64 [3] differ in type");
    assert_refused(om_where(ctx, zeros(shape), zeros(OM_SHAPE(1)), zeros(OM_SHAPE(2))),
                   "where: the shapes [2, 3] and [2]");
    assert_refused(om_sub(ctx, zeros(OM_SHAPE(0)), zeros(shape)), "sub: the shapes [0] and [2, 3]");
    assert_refused(om_broadcast(ctx, zeros(shape), 2, (int64_t[]){1, 3}),
                   "broadcast: the input [2, 3] cannot fill [1, 3]");
    assert_refused(om_broadcast(ctx, zeros(shape), 9, shape.dims), "broadcast: rank 9");
    assert_refused(om_broadcast(ctx, zeros(shape), 2, NULL), "broadcast: ");
    assert_refused(om_cast(ctx, zeros(shape), (om_dtype)9), "cast: unknown element type 9");
    assert_refused(om_sum(ctx, zeros(shape), OM_REDUCE(.axes = OM_AXIS(0) | OM_AXIS(31))),
                   "sum: the input [2, 3] has no axis 31");
    assert_refused(om_mean(ctx, NULL, NULL), "mean: ");
    assert_refused(om_variance(ctx, integers(shape), NULL), "variance: the input i64 [2, 3]");
}

static void activations(void **state) {
    (void)state;
    static const struct {
        const char *prefix;
        om_value *(*f)(om_context *, om_value *);
    } cases[] = {{"relu6: ", om_relu6},
                 {"silu: ", om_silu},
                 {"gelu: ", om_gelu},
                 {"gelu_tanh: ", om_gelu_tanh},
                 {"softplus: ", om_softplus},
                 {"hard_sigmoid: ", om_hard_sigmoid},
                 {"hard_swish: ", om_hard_swish}};
    om_shape shape = OM_SHAPE(2, 3);
    for (size_t i = 0; i < OM_COUNT(cases); i++) {
        assert_null(cases[i].f(NULL, NULL));
        assert_refused(cases[i].f(ctx, NULL), cases[i].prefix);
        assert_refused(cases[i].f(ctx, integers(shape)), cases[i].prefix);
    }
    assert_refused(om_elu(ctx, NULL, 1), "elu: ");
    assert_refused(om_leaky_relu(ctx, NULL, 1), "leaky_relu: ");
    assert_refused(om_clamp(ctx, zeros(shape), 1, 0), "clamp: the bounds 1 and 0");
    assert_refused(om_clamp(ctx, zeros(shape), NAN, 0), "clamp: the bounds");
    assert_refused(om_log_softmax(ctx, zeros(shape), 40), "log_softmax: the input [2, 3] has no");
}

static void norms(void **state) {
    (void)state;
    om_shape shape = OM_SHAPE(2, 3);
    om_value *p = zeros(OM_SHAPE(3));
    assert_refused(om_batch_norm(ctx, zeros(shape), p, p, zeros(OM_SHAPE(2)), p, NULL),
                   "batch_norm: mean [2] of f32 does not fit the input [2, 3]");
    assert_refused(om_batch_norm(ctx, zeros(shape), NULL, NULL, zeros(OM_SHAPE(3)), NULL, NULL),
                   "batch_norm: variance: ");
    assert_refused(om_batch_norm_train(ctx, zeros(OM_SHAPE(1, 3, 1)), NULL, NULL, NULL, NULL, NULL),
                   "batch_norm_train: the input [1, 3, 1] has one value a channel");
    assert_refused(om_batch_norm_train(ctx, zeros(OM_SHAPE(3)), NULL, NULL, NULL, NULL, NULL),
                   "no channel axis");
    assert_refused(om_batch_norm_train(ctx, zeros(shape), NULL, NULL, NULL, NULL,
                                       OM_BATCH_NORM(.momentum = 2)),
                   "momentum is 2");
    om_tensor *running = tensor_of(OM_SHAPE(3), OM_F64, NULL);
    assert_refused(om_batch_norm_train(ctx, zeros(shape), NULL, NULL, NULL, running, NULL),
                   "running_variance [3] of f64");
    om_tensor_release(running);

    assert_refused(om_layer_norm(ctx, zeros(shape), NULL, zeros(shape), NULL),
                   "layer_norm: beta [2, 3] of f32 does not fit the input [2, 3], which needs [3]");
    assert_refused(om_layer_norm(ctx, zeros((om_shape){0}), NULL, NULL, NULL), "no axis 0");
    assert_refused(om_layer_norm(ctx, zeros(shape), NULL, NULL, OM_LAYER_NORM(.reserved = 1)),
                   "layer_norm: an option is set");
    assert_refused(om_layer_norm(ctx, zeros(shape), NULL, NULL, OM_LAYER_NORM(.epsilon = -1)),
                   "epsilon is -1");
    assert_refused(om_group_norm(ctx, zeros(shape), NULL, NULL, OM_GROUP_NORM(.groups = 2)),
                   "group_norm: the channels of the input [2, 3] do not make 2 groups");
    assert_refused(om_group_norm(ctx, zeros(shape), NULL, NULL, OM_GROUP_NORM(.groups = -1)),
                   "-1 groups");
    assert_refused(om_group_norm(ctx, NULL, NULL, NULL, NULL), "group_norm: ");
}

static void cross_entropy(void **state) {
    (void)state;
    om_shape shape = OM_SHAPE(2, 3);
    assert_refused(om_cross_entropy(ctx, zeros(shape), integers(OM_SHAPE(3)), NULL),
                   "cross_entropy: the targets i64 [3] do not fit the logits f32 [2, 3]");
    assert_refused(om_cross_entropy(ctx, zeros(shape), zeros(OM_SHAPE(2)), NULL), "f32 [2] do not");
    assert_refused(om_cross_entropy(ctx, zeros(OM_SHAPE(2, 0)), integers(OM_SHAPE(2)), NULL),
                   "the logits [2, 0]");
    assert_refused(om_cross_entropy(ctx, zeros(shape), NULL, NULL), "cross_entropy: ");
    assert_refused(
        om_cross_entropy(ctx, zeros(shape), zeros(shape), OM_CROSS_ENTROPY(.label_smoothing = 1.5)),
        "label_smoothing is 1.5");
}

static void dropout(void **state) {
    (void)state;
    om_shape shape = OM_SHAPE(2, 3);
    om_tensor *generator = tensor_of(OM_SHAPE(1), OM_I64, NULL);
    assert_refused(om_dropout(ctx, zeros(shape), 0.5, generator),
                   "dropout: the generator is i64 [1], not i64 [2]");
    assert_refused(om_dropout(ctx, zeros(shape), 0.5, NULL), "dropout: the generator is NULL");
    assert_refused(om_dropout(ctx, zeros(shape), NAN, generator), "dropout: the rate is");
    assert_refused(om_dropout(ctx, integers(shape), 0.5, generator), "dropout: the input i64");
    om_tensor_release(generator);
}

static om_value *bytes(om_shape shape, om_dtype dtype) {
    return value_of(ctx, shape, dtype, NULL);
}

static om_value *scales(double last) {
    return value_of(ctx, OM_SHAPE(3), OM_F32, NUMBERS(1, -2, last));
}

/* A derivative of zero would let training run, and learn nothing. */
static void differentiating_through_bytes(void **state) {
    (void)state;
    enum { FORWARDS = 1, OF_SCALE = 2, BY_CASTS = 4, STOPPED = 8, WAYS = 16 };
    for (int way = 0; way < WAYS; way++) {
        om_value *x = zeros(OM_SHAPE(3));
        om_value *scale = scales(1);
        om_value *input = way & OF_SCALE ? scale : x;
        om_tape *tape = om_tape_open(ctx, 1, &input, NULL);
        om_value *y = om_reshape(ctx, om_quantize(ctx, x, scale, NULL, 0), 2, (int64_t[]){3, 1});
        y = way & BY_CASTS ? om_cast(ctx, om_cast(ctx, y, OM_I64), OM_F32)
                           : om_dequantize(ctx, y, scales(1), NULL, 0);
        y = om_add(ctx, input, om_sum(ctx, way & STOPPED ? om_stop_gradient(ctx, y) : y, NULL));
        om_value *derivative = NULL;
        (way & FORWARDS ? om_jvp : om_vjp)(ctx, tape, 1, 1, &y, &x, &derivative);
        if (way & STOPPED) {
            assert_non_null(derivative);
        } else {
            assert_refused(derivative, "no derivative passes through quantized values");
        }
    }
}

static void quantization(void **state) {
    (void)state;
    om_shape shape = OM_SHAPE(2, 3);
    const double bad[] = {0, 1e-40, INFINITY, NAN};
    for (size_t i = 0; i < OM_COUNT(bad); i++) {
        om_context_name_layer(ctx, "stem");
        assert_refused(om_quantize(ctx, zeros(shape), scales(bad[i]), NULL, 1),
                       "stem: quantize: element 2 of the scale is");
        assert_refused(om_dequantize(ctx, bytes(shape, OM_I8), scales(bad[i]), NULL, 1),
                       "dequantize: element 2 of the scale is");
    }
    assert_refused(om_quantize(ctx, zeros(shape), scales(1), NULL, 0),
                   "quantize: the scale [3] does not fit axis 0 of the input [2, 3]");
    assert_refused(om_quantize(ctx, zeros(shape), scales(1), NULL, 2), "no axis 2");
    assert_refused(om_quantize(ctx, zeros(shape), NULL, NULL, 0), "NULL");
    assert_refused(om_quantize(ctx, NULL, scales(1), NULL, 0), "NULL");
    assert_refused(om_quantize(ctx, zeros(shape), scales(1), bytes(OM_SHAPE(1), OM_U8), 1),
                   "the zero point [1] does not fit the scale [3]");
    assert_refused(om_quantize(ctx, zeros(shape), scales(1), zeros(OM_SHAPE(3)), 1),
                   "the zero point f32 [3] is not i8 or u8");
    assert_refused(om_quantize(ctx, integers(shape), scales(1), NULL, 1), "not floating-point");
    assert_refused(om_dequantize(ctx, zeros(shape), scales(1), NULL, 1),
                   "the input f32 [2, 3] is not i8 or u8");
    assert_refused(om_dequantize(ctx, bytes(shape, OM_I8), scales(1), bytes(OM_SHAPE(3), OM_U8), 1),
                   "the zero point u8 [3] is not i8");
    assert_refused(om_relu(ctx, bytes(shape, OM_U8)), "u8 [2, 3] is not floating-point");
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
        cmocka_unit_test_setup(arithmetic, open_context),
        cmocka_unit_test_setup(activations, open_context),
        cmocka_unit_test_setup(norms, open_context),
        cmocka_unit_test_setup(cross_entropy, open_context),
        cmocka_unit_test_setup(dropout, open_context),
        cmocka_unit_test_setup(quantization, open_context),
        cmocka_unit_test_setup(differentiating_through_bytes, open_context),
        cmocka_unit_test_setup(the_first_error_sticks, open_context),
        cmocka_unit_test_setup(values_stay_in_their_context, open_context),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    om_context_destroy(ctx);
    return failed;
}
