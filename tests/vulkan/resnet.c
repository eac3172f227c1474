/* A whole ResNet with random weights, in each precision, against the CPU. Given a path, it takes
 * ResNet-50 at full size, and leaves its int8 model there. */
#include "core/path.h"
#include "support/gpu.h"

#include <stdio.h>
#include <unistd.h>

enum { IMAGES = 4, SIDE = 64 };

static const char *kept;

static om_model *create(const char *device, om_precision precision) {
    om_model *model = NULL;
    assert_ok(
        om_model_create(kept ? "resnet50" : "resnet10_mini", 0,
                        OM_MODEL(.device = OM_DEVICE(.device = device, .precision = precision),
                                 .image_size = kept ? 0 : 40),
                        &model));
    return model;
}

/* Destroys the model. */
static om_tensor *logits_of(om_model *model) {
    int64_t side = om_model_describe(model)->height;
    om_tensor *images = random_tensor(&(dice){0}, OM_SHAPE(1, 3, side, side), OM_NCHW, -2, 2);
    om_tensor *logits = NULL;
    assert_ok(om_function_run(om_model_function(model), &images, &logits));
    om_tensor_release(images);
    om_model_destroy(model);
    return logits;
}

static void assert_agree(om_model *on_cpu, om_model *on_gpu, double tolerance) {
    om_tensor *expected = logits_of(on_cpu);
    om_tensor *got = logits_of(on_gpu);
    print_message("error %g\n", relative_error(expected, got));
    assert_true(relative_error(expected, got) <= tolerance);
    om_tensor_release(expected);
    om_tensor_release(got);
}

/* In f16, 50 layers each add an error of up to 2^-11 a factor, at random. */
static void in_floats(void **state) {
    (void)state;
    assert_agree(create("cpu", OM_PRECISION_F32), create(gpu_under_test(), OM_PRECISION_F32), 2e-5);
    assert_agree(create("cpu", OM_PRECISION_F32), create(gpu_under_test(), OM_PRECISION_F16), 1e-2);
}

static void write_noise(const char *path, dice *d) {
    const uint32_t header[] = {
        54 + 3 * SIDE * SIDE, 0, 54, 40, SIDE, SIDE, 1 | 24 << 16, 0, 0, 0, 0, 0, 0};
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    fputs("BM", file);
    fwrite(header, sizeof header, 1, file);
    for (int i = 0; i < 3 * SIDE * SIDE; i++) {
        fputc(roll(d, 0, 255), file);
    }
    assert_int_equal(fclose(file), 0);
}

static void in_int8(void **state) {
    (void)state;
    char folder[] = P_tmpdir "/ommat-XXXXXX";
    om_path paths[IMAGES + 1];
    dice d = {0};
    assert_non_null(mkdtemp(folder));
    for (int i = 0; i < IMAGES; i++) {
        assert_ok(om_path_format(&paths[i], "%s/%d.bmp", folder, i));
        write_noise(paths[i].text, &d);
    }
    assert_ok(om_path_format(&paths[IMAGES], "%s/int8.safetensors", folder));
    const char *file = kept ? kept : paths[IMAGES].text;
    om_dataset *images = NULL;
    om_model *models[3] = {create("cpu", OM_PRECISION_F32)};
    assert_ok(om_dataset_open((const char *[]){folder}, 1, NULL, &images));
    assert_ok(om_model_quantize(models[0], images, file, OM_QUANTIZATION(.min_snr = &(double){0}),
                                &models[1]));
    assert_ok(
        om_model_load(file, OM_MODEL(.device = OM_DEVICE(.device = gpu_under_test())), &models[2]));
    assert_agree(models[1], models[2], 0);
    om_model_destroy(models[0]);
    om_dataset_release(images);
    for (int i = 0; i <= IMAGES; i++) {
        unlink(paths[i].text);
    }
    rmdir(folder);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(in_floats), cmocka_unit_test(in_int8)};
    kept = argc > 1 ? argv[1] : NULL;
    return gpu_under_test() ? cmocka_run_group_tests(tests, NULL, NULL) : TEST_SKIPPED;
}
