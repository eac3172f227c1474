/* Exported and imported models through the C API, and when an allocation fails. */
#include "formats/export/edit.h"
#include "formats/scratch.h"
#include "nn/fixtures.h"
#include "support/failures.h"
#include "tasks/small_run.h"

enum { SIDE = 8, CLASSES = 5 };

/* Channels last, with a fixed batch, a softmax, an old opset, and an op that is no layer's. */
static void write_foreign(const char *path) {
    static const int64_t to_channels_first[] = {0, 3, 1, 2};
    om_tensor *numbers =
        random_tensor(&(dice){.seed = 1}, OM_SHAPE((int64_t)4 * CLASSES), OM_NCHW, -1, 1);
    om_onnx_document document = {0};
    om_onnx_builder builder = om_onnx_start(&document, "foreign");
    *om_onnx_opset(document.model) = 11;
    const char *filter = om_onnx_add_tensor(&builder, "filter", OM_ONNX(FLOAT),
                                            &OM_SHAPE(4, 3, 1, 1), numbers->data);
    const char *weight = om_onnx_add_tensor(&builder, "weight", OM_ONNX(FLOAT),
                                            &OM_SHAPE(4, CLASSES), numbers->data);
    const char *rows = om_onnx_add_ints(&builder, 2, (int64_t[]){1, 4});
    const char *x = om_onnx_add_input(&builder, "x", OM_ONNX(FLOAT), &OM_SHAPE(1, SIDE, SIDE, 3));
    x = om_onnx_add(&builder, "Transpose", OM_WORDS(x),
                    OM_ONNX_ATTRIBUTES(OM_ONNX_INTS("perm", 4, to_channels_first)));
    x = om_onnx_add(&builder, "Conv", OM_WORDS(x, filter), NULL);
    x = om_onnx_add(&builder, "Abs", OM_WORDS(x), NULL);
    x = om_onnx_add(&builder, "GlobalAveragePool", OM_WORDS(x), NULL);
    x = om_onnx_add(&builder, "Reshape", OM_WORDS(x, rows), NULL);
    x = om_onnx_add(&builder, "MatMul", OM_WORDS(x, weight), NULL);
    x = om_onnx_add(&builder, "Softmax", OM_WORDS(x), NULL);
    om_onnx_add_output(&builder, x, "p", OM_ONNX(FLOAT), &OM_SHAPE(1, CLASSES));
    assert_ok(om_onnx_write(&document, path));
    om_onnx_document_free(&document);
    om_tensor_release(numbers);
}

static void an_export_gives_the_same_logits(void **state) {
    (void)state;
    write_model();
    om_model *models[2] = {load("model.safetensors", 1)};
    assert_ok(om_model_export(models[0], "m.onnx"));
    models[1] = load("m.onnx", 1);
    om_tensor *images =
        random_tensor(&(dice){.seed = 2}, OM_SHAPE(3, 3, SIDE, SIDE), OM_NHWC, -1, 1);
    om_tensor *logits[2] = {0};
    for (int i = 0; i < 2; i++) {
        assert_int_equal(om_model_describe(models[i])->imported, i);
        assert_string_equal(om_model_input(models[i], 0)->name, "images");
        assert_int_equal(om_model_output(models[i], 0)->dims[1], CLASSES);
        assert_null(om_model_output(models[i], 1));
        assert_int_equal(om_model_run(models[i], 1, (om_tensor *[]){NULL}, 1, &logits[i]),
                         OM_ERROR_ARGUMENT);
        assert_fails(om_model_run(models[i], 1, &images, 0, logits), OM_ERROR_ARGUMENT,
                     "are 1 and 1, not 1 and 0");
        assert_ok(om_model_run(models[i], 1, &images, 1, &logits[i]));
        om_model_destroy(models[i]);
    }
    for (int i = 0; i < 3 * CLASSES; i++) {
        assert_near(((float *)logits[1]->data)[i], ((float *)logits[0]->data)[i], 1e-5);
    }
    om_tensor_release(logits[0]);
    om_tensor_release(logits[1]);
    om_tensor_release(images);
}

static void an_array_is_written_row_major(void **state) {
    (void)state;
    om_tensor *pixels = NULL;
    om_tensor *read = NULL;
    float numbers[] = {1, -3, 2, -4};
    assert_ok(om_tensor_create(4, (int64_t[]){1, 2, 1, 2},
                               OM_TENSOR(.layout = OM_NHWC, .data = numbers), &pixels));
    assert_int_equal(om_npy_write("x.npy", pixels, "f8"), OM_ERROR_ARGUMENT);
    assert_ok(om_npy_write("x.npy", pixels, "i16"));
    assert_int_equal(om_npy_read("x.npy", OM_U8, &read), OM_ERROR_ARGUMENT);
    assert_null(read);
    assert_ok(om_npy_read("x.npy", OM_I64, &read));
    assert_memory_equal(read->data, ((int64_t[]){1, 2, -3, -4}), 4 * sizeof(int64_t));
    om_tensor_release(read);
    om_tensor_release(pixels);
}

static void a_function_outlives_the_head(void **state) {
    (void)state;
    write_foreign("m.onnx");
    om_dataset *data = write_data();
    om_model *model = load("m.onnx", 1);
    om_function *function = om_model_function(model);
    om_tensor *images =
        random_tensor(&(dice){.seed = 2}, OM_SHAPE(2, SIDE, SIDE, 3), OM_NCHW, -1, 1);
    for (int trained = 0; trained < 2; trained++) {
        om_tensor *scores = NULL;
        assert_ok(trained ? om_train(model, data, "out", OM_TRAINING(.epochs = 1)) : OM_OK);
        assert_ok(om_function_run(function, &images, &scores));
        assert_true(om_shape_equal(&scores->shape, &OM_SHAPE(2, trained ? 3 : CLASSES)));
        om_tensor_release(scores);
    }
    assert_string_equal(om_model_label(model, 2), "cat");
    om_tensor_release(images);
    om_model_destroy(model);
    om_dataset_release(data);
}

static void count_layer(const om_quantized_layer *layer, void *count) {
    *(int *)count += !layer->reason;
}

static om_status quantize(void *data, uint64_t *digest) {
    om_model *model = load("m.onnx", 1);
    om_model *int8 = NULL;
    int layers = 0;
    start_failing();
    om_status status =
        stop_failing(om_model_quantize(model, data, "int8.onnx",
                                       OM_QUANTIZATION(.on_layer = count_layer, .user = &layers,
                                                       .min_snr = &(double){0}, .samples = 2),
                                       &int8));
    assert_true(status != OM_OK || layers == 2);
    *digest = status == OM_OK ? digest_of_files("int8.onnx") : 0;
    om_model_destroy(int8);
    om_model_destroy(model);
    return status;
}

static om_status train(void *data, uint64_t *digest) {
    om_model *model = load("m.onnx", 1);
    start_failing();
    om_status status = stop_failing(
        om_train(model, data, "out", OM_TRAINING(.epochs = 1, .start = OM_START_OVERWRITE)));
    *digest = status == OM_OK ? digest_of_files("out/model.onnx") : 0;
    om_model_destroy(model);
    return status;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    om_dataset *data = write_data();
    write_foreign("m.onnx");
    fail_each_allocation("quantizing", quantize, data, 60);
    fail_each_allocation("training", train, data, 60);
    om_dataset_release(data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(an_export_gives_the_same_logits),
        scratch_test(an_array_is_written_row_major),
        scratch_test(a_function_outlives_the_head),
        scratch_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
