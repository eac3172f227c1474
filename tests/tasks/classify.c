#include "support/test.h"

#include <ommat/ommat.h>

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { SIDE = 16, TOP = 3 };

/* clang-format off */
static const uint8_t bmp[] = {
    'B', 'M', 70, 0, 0, 0, 0, 0, 0, 0, 54, 0, 0, 0,    /* 70 bytes, pixels from byte 54 */
    40, 0, 0, 0, 2, 0, 0, 0, 2, 0, 0, 0, 1, 0, 24, 0,  /* 2 by 2, 24 bits */
    0, 0, 0, 0, 16, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
    255, 102, 51, 255, 102, 51, 0, 0,                  /* Blue, green, red; padded rows */
    255, 102, 51, 255, 102, 51, 0, 0,
};
/* clang-format on */

static om_model *model;
static char path[] = "classify-XXXXXX";

static int set_up(void **state) {
    (void)state;
    int file = mkstemp(path);
    bool written = file >= 0 && write(file, bmp, sizeof bmp) == sizeof bmp && close(file) == 0;
    const float mean[] = {0, 0, 0};
    const float std[] = {1, 1, 0.5F};
    const om_model_options *options = OM_MODEL(.image_size = SIDE, .mean = mean, .std = std);
    return written && om_model_create("resnet18", 1, options, &model) == OM_OK ? 0 : -1;
}

static int tear_down(void **state) {
    (void)state;
    om_model_destroy(model);
    return unlink(path);
}

static void describes_the_model(void **state) {
    (void)state;
    const om_model_info *info = om_model_describe(model);
    assert_string_equal(info->architecture, "resnet18");
    assert_int_equal(info->parameters, 11689512); /* As torchvision counts them. */
    assert_true(info->channels == 3 && info->height == SIDE && info->width == SIDE);
    assert_null(info->weights_file);
    assert_non_null(strstr(info->preprocessing, "16x16, divide by 255, mean 0 0 0, std 1 1 0.5"));
    assert_non_null(om_model_label(model, info->classes - 1));
    assert_null(om_model_label(model, info->classes));
    assert_null(om_model_label(model, -1));
    assert_null(om_model_wordnet_id(model, info->classes));
}

static void preprocesses_to_the_default_layout(void **state) {
    (void)state;
    om_tensor *input = NULL;
    assert_ok(om_model_preprocess(model, path, &input));
    const int64_t dims[] = {1, 3, SIDE, SIDE};
    assert_memory_equal(om_tensor_dims(input), dims, sizeof dims);
    assert_int_equal(om_tensor_layout(input), OM_NCHW);
    const float colour[] = {0.2F, 0.4F, 2};
    const float *values = om_tensor_data(input);
    for (size_t i = 0; i < om_tensor_count(input); i++) {
        assert_float_equal(values[i], colour[i / SIDE / SIDE], 1e-6);
    }
    om_tensor_release(input);
}

static void *classify_bytes(void *top) {
    return om_classify_bytes(model, bmp, sizeof bmp, TOP, top) == OM_OK ? top : NULL;
}

static void threads_get_from_bytes_what_the_file_gives(void **state) {
    (void)state;
    enum { THREADS = 3 };
    pthread_t threads[THREADS];
    om_prediction top[THREADS][TOP];
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, classify_bytes, top[i]), 0);
    }
    om_prediction expected[TOP];
    assert_ok(om_classify_file(model, path, TOP, expected));
    assert_string_equal(expected[0].label, om_model_label(model, expected[0].index));
    for (int i = 0; i < THREADS; i++) {
        void *result = NULL;
        assert_int_equal(pthread_join(threads[i], &result), 0);
        assert_non_null(result);
        assert_memory_equal(top[i], expected, sizeof expected);
    }
}

static void refuses_bad_images_and_counts(void **state) {
    (void)state;
    om_prediction top;
    assert_fails(om_classify_file(model, "absent.jpg", 1, &top), OM_ERROR_IO, "absent.jpg: ");
    assert_int_equal(om_classify_bytes(model, "words", 5, 1, &top), OM_ERROR_FORMAT);
    assert_fails(om_classify_file(model, path, 0, &top), OM_ERROR_ARGUMENT, "top 0 of 1000");
    assert_fails(om_classify_file(model, path, 1001, &top), OM_ERROR_ARGUMENT, "top 1001");
}

static void refuses_null(void **state) {
    (void)state;
    om_model *made = model;
    om_tensor *input = NULL;
    om_prediction top;
    assert_fails(om_model_load(NULL, NULL, &made), OM_ERROR_ARGUMENT, "NULL");
    assert_null(made);
    assert_fails(om_model_load(path, NULL, NULL), OM_ERROR_ARGUMENT, "NULL");
    assert_fails(om_model_create(NULL, 0, NULL, &made), OM_ERROR_ARGUMENT, "NULL");
    assert_fails(om_model_preprocess(NULL, path, &input), OM_ERROR_ARGUMENT, "NULL");
    assert_fails(om_model_preprocess(model, NULL, &input), OM_ERROR_ARGUMENT, "NULL");
    assert_fails(om_model_preprocess(model, path, NULL), OM_ERROR_ARGUMENT, "NULL");
    assert_fails(om_classify_file(NULL, path, 1, &top), OM_ERROR_ARGUMENT, "NULL");
    assert_fails(om_classify_file(model, path, 1, NULL), OM_ERROR_ARGUMENT, "NULL");
    assert_fails(om_classify_bytes(model, NULL, 1, 1, &top), OM_ERROR_ARGUMENT, "NULL");
    assert_false(om_is_architecture(NULL));
    assert_null(om_model_describe(NULL));
    assert_null(om_model_function(NULL));
    assert_null(om_model_label(NULL, 0));
    om_model_destroy(NULL);
}

static void refuses_a_wrong_device_before_it_reads(void **state) {
    (void)state;
    om_model *made = NULL;
    const om_model_options *options = OM_MODEL(.device = OM_DEVICE(.device = "abacus"));
    assert_int_not_equal(om_model_load("./absent", options, &made), OM_OK);
    assert_non_null(strstr(om_last_error(), "abacus"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(describes_the_model),
        cmocka_unit_test(preprocesses_to_the_default_layout),
        cmocka_unit_test(threads_get_from_bytes_what_the_file_gives),
        cmocka_unit_test(refuses_bad_images_and_counts),
        cmocka_unit_test(refuses_null),
        cmocka_unit_test(refuses_a_wrong_device_before_it_reads),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
