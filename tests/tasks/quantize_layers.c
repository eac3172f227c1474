/* From a graph to layers, and the rounding of their weights. */
#include "core/arithmetic.h"
#include "core/random.h"
#include "ops/headroom.h"
#include "support/test.h"
#include "tasks/quantize/lift.h"
#include "tasks/quantize/runner.h"
#include "tasks/quantize/weights.h"

#include <ommat/ops.h>

#include <math.h>

static om_tensor *noise(om_shape shape, om_layout layout, uint64_t seed) {
    om_tensor *tensor = NULL;
    assert_ok(om_tensor_new(&shape, layout, &tensor));
    for (size_t i = 0; i < om_tensor_count(tensor); i++) {
        ((float *)tensor->data)[i] = om_random_uniform(seed, i, -1, 1);
    }
    return tensor;
}

static om_value *constant(om_context *ctx, om_shape shape) {
    om_tensor *tensor = noise(shape, OM_NCHW, (uint64_t)om_shape_count(&shape));
    om_value *value = om_constant(ctx, tensor);
    om_tensor_release(tensor);
    return value;
}

/* What no built-in model has. */
static void odd_network(om_context *ctx, om_value *const *inputs, om_value **outputs, void *user) {
    om_value *a = om_conv2d(ctx, inputs[0], constant(ctx, OM_SHAPE(6, 3, 3, 3)), NULL,
                            OM_CONV2D(.stride = {2, 2}, .padding_mode = OM_PAD_SAME));
    om_value *b = om_conv2d(ctx, om_relu(ctx, a), constant(ctx, OM_SHAPE(6, 3, 3, 1)), NULL,
                            OM_CONV2D(.dilation = {2, 1}, .padding = {2, 0, 2, 0}, .groups = 2));
    b = om_tanh(ctx, om_relu6(ctx, om_add(ctx, a, b)));
    b = om_concat(ctx, 2, (om_value *[]){om_add(ctx, a, b), b}, 1);
    b = om_avg_pool2d(ctx, b, OM_POOL2D(.window = {3, 2}, .rounding = OM_POOL_CEIL));
    om_value *means = om_mean(ctx, b, OM_REDUCE(.axes = OM_AXIS(2) | OM_AXIS(3)));
    om_value *gate = om_dense(ctx, means, constant(ctx, OM_SHAPE(12, 12)), NULL);
    gate = om_reshape(ctx, om_sigmoid(ctx, gate), 4, (int64_t[]){-1, 12, 1, 1});
    b = om_max_pool2d(ctx, om_mul(ctx, gate, b), NULL);
    b = om_reshape(ctx, b, 2, (int64_t[]){-1, 12});
    outputs[0] = user ? om_exp(ctx, b) : b;
}

static void layers_compute_what_the_graph_does_at_any_size(void **state) {
    (void)state;
    om_function *function = NULL;
    assert_ok(om_function_create(odd_network, NULL, 1, 1, NULL, &function));
    om_qnet net = {0};
    assert_ok(om_lift(function, &OM_SHAPE(2, 3, 32, 32), &net));
    om_tensor *images = noise(OM_SHAPE(3, 3, 21, 14), OM_NHWC, 1);
    om_tensor *expected = NULL;
    assert_ok(om_function_run(function, &images, &expected));
    om_runner runner;
    assert_ok(om_runner_open(&runner, &net, false, NULL));
    assert_ok(om_runner_run(&runner, images));
    assert_true(om_shape_equal(&expected->shape, &runner.outputs[0]->shape));
    for (size_t i = 0; i < om_tensor_count(expected); i++) {
        assert_float_equal(((float *)runner.outputs[0]->data)[i], ((float *)expected->data)[i],
                           1e-4);
    }
    om_runner_close(&runner);
    om_tensor_release(expected);
    om_tensor_release(images);
    om_qnet_free(&net);
    om_function_destroy(function);

    assert_ok(om_function_create(odd_network, "with exp", 1, 1, NULL, &function));
    assert_fails(om_lift(function, &OM_SHAPE(2, 3, 32, 32), &net), OM_ERROR_UNSUPPORTED,
                 "exp cannot be quantized");
    om_qnet_free(&net);
    om_function_destroy(function);
}

enum { SIDE = 16, IMAGES = 8 };

/* Its channels go together, as do its neighbouring pixels, and its mean is 2. */
static om_tensor *smooth_image(int64_t channels, uint64_t seed) {
    om_tensor *image = noise(OM_SHAPE(1, channels, SIDE, SIDE), OM_NHWC, seed);
    float *values = image->data;
    for (int64_t i = 0; i < channels * SIDE * SIDE; i++) {
        int64_t pixel = i / channels;
        int64_t row = pixel / SIDE;
        values[i] = 2 + 0.1F * values[i] + sinf(0.2F * (float)(row + pixel % SIDE) + (float)seed);
    }
    return image;
}

typedef struct trial {
    om_qlayer exact, rounded;
    om_moments input;
} trial;

static trial prepare(om_shape filter) {
    trial self = {.exact = {.kind = OM_QCONV2D,
                            .settings.stride = {2, 2},
                            .weight = noise(filter, OM_NCHW, 1),
                            .bias = noise(OM_SHAPE(filter.dims[0]), OM_NCHW, 2)}};
    assert_ok(om_moments_open(&self.input, filter.dims[1]));
    for (uint64_t i = 0; i < IMAGES; i++) {
        om_tensor *image = smooth_image(filter.dims[1], i);
        om_moments_add(&self.input, image);
        om_tensor_release(image);
    }
    om_moments_finish(&self.input);
    return self;
}

static void release_tensors(om_qlayer *layer) {
    om_tensor_release(layer->weight);
    om_tensor_release(layer->weight_scale);
    om_tensor_release(layer->bias);
}

static void finish(trial *self) {
    release_tensors(&self->exact);
    release_tensors(&self->rounded);
    om_moments_free(&self->input);
}

static void weights_have_headroom_on_any_number_of_threads(void **state) {
    (void)state;
    const om_shape filters[] = {OM_SHAPE(9, 3, 7, 7), OM_SHAPE(5, 70, 3, 2), OM_SHAPE(7, 13, 1, 1)};
    for (size_t i = 0; i < OM_COUNT(filters); i++) {
        trial self = prepare(filters[i]);
        int64_t inputs = filters[i].dims[1];
        int64_t taps = filters[i].dims[2] * filters[i].dims[3];
        om_qlayer again = {0};
        assert_ok(om_round_weights(&self.exact, &self.input, OM_QUANTIZATION(), 1, &self.rounded));
        assert_ok(om_round_weights(&self.exact, &self.input, OM_QUANTIZATION(), 3, &again));
        assert_memory_equal(again.weight->data, self.rounded.weight->data,
                            om_tensor_bytes(again.weight));
        const int8_t *bytes = self.rounded.weight->data;
        for (int64_t k = 0; k < filters[i].dims[0]; k++) {
            int8_t row[512] = {0};
            for (int64_t j = 0; j < inputs * taps; j++) {
                row[j % taps * inputs + j / taps] = *bytes++;
            }
            assert_true(om_has_headroom(row, sizeof row));
        }
        assert_true(om_weights_snr(&self.exact, &self.rounded) > 25);
        release_tensors(&again);
        finish(&self);
    }
}

/* The mean squared error of the first window of unseen images. */
static double error_of(const trial *self) {
    const int64_t *dims = self->exact.weight->shape.dims;
    double sum = 0;
    for (uint64_t seed = IMAGES; seed < IMAGES + 20; seed++) {
        om_tensor *image = smooth_image(dims[1], seed);
        const float *exact = self->exact.weight->data;
        const int8_t *bytes = self->rounded.weight->data;
        for (int64_t k = 0; k < dims[0]; k++) {
            double scale = ((float *)self->rounded.weight_scale->data)[k];
            double error =
                ((float *)self->rounded.bias->data)[k] - ((float *)self->exact.bias->data)[k];
            for (int64_t i = 0; i < dims[1] * 9; i++) {
                float x = ((float *)image->data)[(i % 9 / 3 * SIDE + i % 3) * dims[1] + i / 9];
                error += (*bytes++ * scale - *exact++) * x;
            }
            sum += error * error;
        }
        om_tensor_release(image);
    }
    return sum / 20 / (double)dims[0];
}

static void errors_make_up_for_each_other(void **state) {
    (void)state;
    const om_quantize_options *options = OM_QUANTIZATION(.full_range = 1);
    trial self = prepare(OM_SHAPE(32, 16, 3, 3));
    assert_ok(om_round_weights(&self.exact, &self.input, options, 1, &self.rounded));
    double with_feedback = error_of(&self);

    release_tensors(&self.rounded);
    self.input.neighbours = 0;
    memset(self.input.covariances, 0, 16 * sizeof *self.input.covariances);
    assert_ok(om_round_weights(&self.exact, &self.input, options, 1, &self.rounded));
    double with_bias = error_of(&self);

    release_tensors(&self.rounded);
    assert_ok(om_round_weights(&self.exact, &self.input,
                               OM_QUANTIZATION(.full_range = 1, .no_bias_correction = 1), 1,
                               &self.rounded));
    assert_true(with_feedback < with_bias / 4);
    assert_true(with_bias < error_of(&self) / 4);
    finish(&self);
}

static void overflow_is_found_at_the_limit(void **state) {
    (void)state;
    enum { FULL = INT32_MAX / UINT8_MAX / INT8_MAX, REST = INT32_MAX / UINT8_MAX % INT8_MAX };
    om_qlayer layer = {.bias = noise(OM_SHAPE(1), OM_NCHW, 1)};
    assert_ok(om_tensor_new_typed(&OM_SHAPE(1, FULL + 1), OM_I8, OM_NCHW, &layer.weight));
    int8_t *bytes = memset(layer.weight->data, -INT8_MAX, FULL);
    bytes[FULL] = REST;
    assert_false(om_could_overflow(&layer));
    bytes[FULL]++;
    assert_true(om_could_overflow(&layer));
    release_tensors(&layer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layers_compute_what_the_graph_does_at_any_size),
        cmocka_unit_test(weights_have_headroom_on_any_number_of_threads),
        cmocka_unit_test(errors_make_up_for_each_other),
        cmocka_unit_test(overflow_is_found_at_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
