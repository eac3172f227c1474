/* om_module_curvature, on least squares, whose Hessian is known. */
#include "core/arithmetic.h"
#include "formats/scratch.h"
#include "support/failures.h"

#include <ommat/ommat.h>

#include <math.h>

enum { FEATURES = 12, BATCHES = 3, SAMPLES = 12 };

typedef struct problem {
    om_module *net;
    om_mode mode;
    om_tensor *batches[BATCHES];
    double products;
    int calls_left;
} problem;

/* Sample i is i + 1 times axis i, so the Hessian of the mean squared output is diagonal. The last
 * batch is smaller, and holds the largest samples. */
static problem least_squares(void) {
    static const int64_t lengths[BATCHES] = {5, 5, 2};
    problem made = {.calls_left = INT32_MAX};
    assert_ok(om_module_create(NULL, &made.net));
    assert_non_null(om_nn_dense(made.net, "fit", FEATURES, 1, false));
    for (int batch = 0, sample = 0; batch < BATCHES; batch++) {
        assert_ok(
            om_tensor_create(2, (int64_t[]){lengths[batch], FEATURES}, NULL, &made.batches[batch]));
        float *rows = om_tensor_data(made.batches[batch]);
        for (int row = 0; row < lengths[batch]; row++, sample++) {
            rows[row * FEATURES + sample] = (float)sample + 1;
        }
    }
    return made;
}

static void release(problem *self) {
    om_module_destroy(self->net);
    for (int i = 0; i < BATCHES; i++) {
        om_tensor_release(self->batches[i]);
    }
}

static om_value *mean_square(om_context *ctx, om_value *const *batch, void *user) {
    const problem *self = user;
    om_value *y = om_forward(ctx, self->net, batch[0], self->mode);
    return om_mean(ctx, om_mul(ctx, y, y), NULL);
}

static om_status measure(problem *self, const om_curvature_options *options,
                         om_curvature **result) {
    return om_module_curvature(self->net, mean_square, self, 1, BATCHES, self->batches, options,
                               result);
}

static bool count_down(const om_curvature_progress *progress, void *user) {
    problem *self = user;
    /* It stays at 0 while the batches' fixed parts are computed. */
    assert_true(progress->products > self->products ||
                (progress->products == 0 && self->products == 0));
    self->products = progress->products;
    return --self->calls_left > 0;
}

static void batches_count_by_their_lengths(void **state) {
    (void)state;
    problem task = least_squares();
    om_curvature *result = NULL;
    assert_ok(measure(&task, OM_CURVATURE(.on_progress = count_down, .user = &task), &result));
    const om_curvature_info *info = om_curvature_describe(result);
    assert_int_equal(info->samples, SAMPLES);
    assert_int_equal(info->parameters, FEATURES);
    assert_true(task.products == info->products);
    for (int i = 0; i < 5; i++) {
        assert_float_equal(info->eigenvalues[i], 2.0 * pow(SAMPLES - i, 2) / SAMPLES, 1e-4);
    }
    const float *weights = om_tensor_data(om_module_tensor(task.net, "fit.weight"));
    double loss = 0;
    for (int i = 0; i < SAMPLES; i++) {
        loss += pow(weights[i] * (i + 1.0), 2) / SAMPLES;
    }
    assert_float_equal(info->loss, loss, 1e-5);
    assert_float_equal(info->trace, 2.0 * 650 / SAMPLES, 1e-3);
    assert_fails(om_curvature_plot(result, "plot.svg"), OM_ERROR_ARGUMENT, "density_probes");
    om_curvature_destroy(result);
    release(&task);
}

static void what_has_no_one_hessian_is_refused(void **state) {
    (void)state;
    problem task = least_squares();
    om_curvature *result = NULL;
    assert_fails(measure(&task, OM_CURVATURE(.top = 201), &result), OM_ERROR_LIMIT, "top");
    assert_fails(measure(&task, OM_CURVATURE(.probes = 1), &result), OM_ERROR_ARGUMENT, "probes");
    assert_fails(measure(&task, OM_CURVATURE(.tolerance = NAN), &result), OM_ERROR_ARGUMENT,
                 "tolerance");
    assert_fails(measure(&task, OM_CURVATURE(.batch_size = 2), &result), OM_ERROR_ARGUMENT,
                 "om_model_curvature");
    task.calls_left = 5;
    assert_fails(measure(&task, OM_CURVATURE(.on_progress = count_down, .user = &task), &result),
                 OM_ERROR_CANCELLED, "cancelled");

    assert_non_null(om_nn_dropout(task.net, "dropout", 0.5));
    task.mode = OM_TRAIN;
    assert_fails(measure(&task, NULL, &result), OM_ERROR_ARGUMENT, "assigns");
    task.mode = OM_EVALUATE;
    *(float *)om_tensor_data(task.batches[1]) = NAN;
    assert_fails(measure(&task, NULL, &result), OM_ERROR_ARGUMENT, "not finite");
    assert_ok(om_module_freeze(task.net, "*", true));
    assert_fails(measure(&task, NULL, &result), OM_ERROR_ARGUMENT, "no trainable");
    assert_null(result);
    release(&task);
}

static om_status add_halves(om_tensor *const *inputs, om_tensor *output, void *runs) {
    const float *from = om_tensor_data(inputs[0]);
    float *to = om_tensor_data(output);
    for (size_t i = 0; i < om_tensor_count(output); i++) {
        to[i] = from[i] + from[om_tensor_count(output) + i];
    }
    ++*(int *)runs;
    return OM_OK;
}

/* Of an op on the batch alone. */
static int runs_of_fixed_op;

static om_value *of_halves(om_context *ctx, om_value *const *batch, void *user) {
    const om_custom_op *op =
        OM_CUSTOM_OP(.name = "halves", .run = add_halves, .user = &runs_of_fixed_op);
    om_value *twice = om_concat(ctx, 2, (om_value *[]){batch[0], batch[0]}, 0);
    om_value *doubled = om_custom(ctx, op, 1, &twice, 2, om_value_dims(batch[0]));
    return mean_square(ctx, &doubled, user);
}

static void what_fits_in_memory_is_computed_once(void **state) {
    (void)state;
    problem task = least_squares();
    for (int fits = 0; fits < 2; fits++) {
        const om_curvature_options *options =
            OM_CURVATURE(.top = 1, .memory_bytes = fits ? 0 : sizeof(float[SAMPLES - 1][FEATURES]));
        om_curvature *result = NULL;
        runs_of_fixed_op = 0;
        assert_ok(om_module_curvature(task.net, of_halves, &task, 1, BATCHES, task.batches, options,
                                      &result));
        const om_curvature_info *info = om_curvature_describe(result);
        assert_true(fits ? runs_of_fixed_op == BATCHES
                         : runs_of_fixed_op >= BATCHES * info->products);
        assert_float_equal(info->eigenvalues[0], 8.0 * SAMPLES, 1e-2);
        om_curvature_destroy(result);
    }
    release(&task);
}

static om_value *of_images(om_context *ctx, om_value *const *batch, void *net) {
    om_value *y = om_sigmoid(ctx, om_forward(ctx, net, batch[0], OM_PROBE));
    return om_mean(ctx, om_mul(ctx, y, y), NULL);
}

/* The limits run from one that holds no image of activations to one that holds all. */
static void the_limit_on_memory_changes_no_result(void **state) {
    (void)state;
    om_module *net = NULL;
    assert_ok(om_module_create(NULL, &net));
    assert_non_null(om_nn_conv2d(net, "cheap", 2, 4, 1, 1, true, NULL));
    assert_non_null(om_nn_batch_norm(net, "norm", 4, NULL));
    assert_non_null(om_nn_conv2d(net, "costly", 4, 2, 3, 3, true, NULL));
    om_tensor *batches[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        assert_ok(
            om_tensor_create(4, (int64_t[]){batch == 1 ? 1 : 3, 2, 24, 24}, NULL, &batches[batch]));
        float *pixels = om_tensor_data(batches[batch]);
        for (size_t i = 0; i < om_tensor_count(batches[batch]); i++) {
            pixels[i] = sinf((float)(i * i % 1009) + (float)batch);
        }
    }
    om_curvature *first = NULL;
    for (int64_t memory = 8 << 10; memory <= 512 << 10; memory *= 2) {
        om_curvature *result = NULL;
        assert_ok(om_module_curvature(
            net, of_images, net, 1, BATCHES, batches,
            OM_CURVATURE(.top = 1, .max_steps = 6, .probes = 2, .memory_bytes = memory), &result));
        first = first ? first : result;
        const om_curvature_info *info = om_curvature_describe(result);
        const om_curvature_info *expected = om_curvature_describe(first);
        assert_float_equal(info->loss / expected->loss, 1, 1e-5);
        assert_float_equal(info->eigenvalues[0] / expected->eigenvalues[0], 1, 1e-4);
        assert_float_equal(info->trace / expected->trace, 1, 1e-4);
        om_curvature_destroy(result == first ? NULL : result);
    }
    om_curvature_destroy(first);
    om_module_destroy(net);
    for (int batch = 0; batch < BATCHES; batch++) {
        om_tensor_release(batches[batch]);
    }
}

static om_value *fickle(om_context *ctx, om_value *const *batch, void *user) {
    problem *self = user;
    return (self->calls_left-- > 0 ? mean_square : of_halves)(ctx, batch, user);
}

static void a_loss_that_changes_is_refused(void **state) {
    (void)state;
    problem task = least_squares();
    task.calls_left = 1;
    om_curvature *result = NULL;
    assert_fails(om_module_curvature(task.net, fickle, &task, 1, 1, task.batches, NULL, &result),
                 OM_ERROR_ARGUMENT, "other ops");
    release(&task);
}

static om_status measure_and_plot(void *task, uint64_t *digest) {
    const om_curvature_options *restarting =
        OM_CURVATURE(.device = OM_DEVICE(.threads = 1), .top = 1, .probes = 2, .density_probes = 2,
                     .density_steps = 3, .memory_bytes = sizeof(float[10][FEATURES]));
    om_curvature *result = NULL;
    start_failing();
    om_status status = measure(task, restarting, &result);
    assert_true(status == OM_OK || !result);
    status = stop_failing(status == OM_OK ? om_curvature_plot(result, "plot.svg") : status);
    if (status == OM_OK) {
        *digest = digest_of_files("plot.svg");
        assert_fails(om_curvature_plot(result, "no/plot.svg"), OM_ERROR_IO, "no/plot.svg");
    }
    om_curvature_destroy(result);
    return status;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    problem task = least_squares();
    fail_each_allocation("curvature", measure_and_plot, &task, EVERY_PATH);
    release(&task);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(batches_count_by_their_lengths),
        cmocka_unit_test(what_has_no_one_hessian_is_refused),
        cmocka_unit_test(what_fits_in_memory_is_computed_once),
        cmocka_unit_test(the_limit_on_memory_changes_no_result),
        cmocka_unit_test(a_loss_that_changes_is_refused),
        scratch_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
