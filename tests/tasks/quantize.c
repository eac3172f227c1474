/* The quantizer's public calls. */
#include "formats/scratch.h"
#include "tasks/small_run.h"

#include <ommat/ommat.h>

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

static void count_layer(const om_quantized_layer *layer, void *count) {
    *(int *)count += !layer->reason;
}

static void a_saved_model_is_the_one_that_was_made(void **state) {
    (void)state;
    om_dataset *data = write_data();
    write_model();
    om_model *model = load("model.safetensors", 1);
    om_model *made = NULL;
    int layers = 0;
    om_agreement agreement = {.size = sizeof agreement};
    assert_ok(om_model_quantize(
        model, data, NULL,
        OM_QUANTIZATION(.on_layer = count_layer, .user = &layers, .agreement = &agreement), &made));
    assert_true(agreement.count == 12 && agreement.calibrated == 12);
    assert_ok(om_model_compare(model, made, data, OM_COMPARISON(.samples = 9), &agreement));
    om_model_destroy(model);
    assert_true(layers > 20 && agreement.count == 9 && agreement.calibrated == 0);
    assert_true(agreement.snr > 15 && isfinite(agreement.snr));
    assert_int_equal(om_model_describe(made)->precision, OM_PRECISION_INT8);
    assert_null(om_model_module(made));
    assert_fails(om_model_freeze(made, "stem"), OM_ERROR_UNSUPPORTED, "int8");
    assert_fails(om_model_save(made, "."), OM_ERROR_ARGUMENT, "not an int8 model");

    assert_ok(om_model_save(made, "int8"));
    om_model *loaded = load("int8", 1);
    assert_ok(om_model_save(loaded, "int8")); /* Over the file that it maps. */
    assert_ok(om_model_compare(made, loaded, data, NULL, &agreement));
    assert_true(agreement.count == 12 && agreement.top1 == 1 && isinf(agreement.snr));
    om_model_destroy(loaded);
    om_model_destroy(made);
    om_dataset_release(data);
}

static bool cancel(const char *activity, int64_t done, int64_t total, void *user) {
    (void)total;
    return strcmp(activity, user) != 0 || done < 2;
}

static void refusals_leave_nothing(void **state) {
    (void)state;
    om_dataset *data = write_data();
    write_model();
    om_model *model = load("model.safetensors", 1);
    om_model *made = NULL;
    const om_quantize_options *const wrong[] = {
        OM_QUANTIZATION(.samples = -1),
        OM_QUANTIZATION(.method = (om_calibration)4), /* NOLINT(*EnumCastOutOfRange) */
        OM_QUANTIZATION(.method = OM_CALIBRATE_MIN_MAX, .percentile = 99),
        OM_QUANTIZATION(.agreement = &(om_agreement){0}),
        OM_QUANTIZATION(.method = OM_CALIBRATE_PERCENTILE, .percentile = NAN),
        OM_QUANTIZATION(.min_snr = &(double){NAN}),
        OM_QUANTIZATION(.force_int8 = (const char *[]){"none", NULL}),
        NULL,
    };
    for (int i = 0; wrong[i]; i++) {
        assert_int_equal(om_model_quantize(model, data, "out", wrong[i], &made), OM_ERROR_ARGUMENT);
    }
    assert_int_equal(om_model_quantize(model, data, "out", OM_QUANTIZATION(.reserved = 1), &made),
                     OM_ERROR_UNSUPPORTED);
    char *const activities[] = {"equalizing", "calibrating", "trying layers", "comparing", NULL};
    om_agreement agreement = {.size = sizeof agreement};
    for (int i = 0; activities[i]; i++) {
        assert_fails(om_model_quantize(model, data, "out",
                                       OM_QUANTIZATION(.on_progress = cancel, .user = activities[i],
                                                       .min_snr = &(double){i == 2 ? 99 : 0},
                                                       .agreement = &agreement),
                                       &made),
                     OM_ERROR_CANCELLED, activities[i]);
    }
    assert_null(made);
    assert_int_not_equal(access("out", F_OK), 0);
    assert_fails(om_model_compare(model, model, data, NULL, &(om_agreement){0}), OM_ERROR_ARGUMENT,
                 "size is 0: start with {.size = sizeof(om_agreement)}");
    om_model_destroy(model);
    om_dataset_release(data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_saved_model_is_the_one_that_was_made),
        scratch_test(refusals_leave_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
