/* Whole tasks on a built-in classifier, while each allocation in turn fails. */
#include "core/error.h"
#include "core/random.h"
#include "data/samples.h"
#include "formats/json_writer.h"
#include "formats/recipe_writer.h"
#include "formats/scratch.h"
#include "support/failures.h"
#include "tasks/small_run.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SIDE = 8 };

static const char photo[] = "data/ant/0.png";
static om_dataset *data;

static om_status try_load(const char *name, om_model **model) {
    return om_model_load(name, OM_MODEL(.image_size = SIDE, .device = OM_DEVICE(.threads = 1)),
                         model);
}

static int set_up(void **state) {
    assert_int_equal(scratch_enter(state), 0);
    data = write_data();
    write_stored_models(data);
    return 0;
}

static int tear_down(void **state) {
    om_dataset_release(data);
    return scratch_leave(state);
}

static om_status load_and_classify(void *name, uint64_t *digest) {
    om_model *model = NULL;
    start_failing();
    om_status status = try_load(name, &model);
    status = stop_failing(status == OM_OK ? digest_answer(model, photo, digest) : status);
    if (model && status != OM_OK) {
        assert_ok(digest_answer(model, photo, digest));
    }
    om_model_destroy(model);
    return status;
}

static void loading_and_classifying(void **state) {
    (void)state;
    for (int i = 0; i < STORED_MODELS; i++) {
        fail_each_allocation(stored_models[i], load_and_classify, stored_models[i], 150);
    }
}

static om_status classify_image(void *model, uint64_t *digest) {
    start_failing();
    return stop_failing(digest_answer(model, "image", digest));
}

static void decoding(void **state) {
    (void)state;
    om_model *model = load("folder", 1);
    om_image picture = sample_picture(40, 50);
    for (sample_kind kind = 0; kind < SAMPLE_KINDS; kind++) {
        sample file = sample_encode(&picture, kind);
        write_bytes("image", file.bytes, file.length);
        free(file.bytes);
        char name[32];
        (void)snprintf(name, sizeof name, "an image of kind %d", (int)kind);
        fail_each_allocation(name, classify_image, model, EVERY_PATH);
    }
    om_image_free(&picture);
    om_model_destroy(model);
}

static om_status save(void *model, uint64_t *digest) {
    bool is_int8 = om_model_describe(model)->precision == OM_PRECISION_INT8;
    start_failing();
    OM_TRY(stop_failing(om_model_save(model, is_int8 ? "saved-int8" : "saved")));
    *digest = digest_of_files(is_int8 ? "saved-int8/*" : "saved/*");
    return OM_OK;
}

#ifdef OMMAT_ONNX
static om_status export(void *name, uint64_t *digest) {
    om_model *model = load(name, 1);
    unlink("exported.onnx");
    start_failing();
    om_status status = stop_failing(om_model_export(model, "exported.onnx"));
    om_model_destroy(model);
    assert_int_equal(access("exported.onnx", F_OK) == 0, status == OM_OK);
    *digest = status == OM_OK ? digest_of_files("exported.onnx") : 0;
    return status;
}
#endif

static om_status write_recipe(void *user, uint64_t *digest) {
    (void)user;
    om_recipe recipe = om_recipe_default(3);
    json_t *config = json_object();
    start_failing();
    om_status status = stop_failing(
        om_recipe_write_timm(&recipe, &(om_network_facts){.stem = "conv1", .head = "fc"}, config));
    *digest = json_object_size(json_object_get(config, "pretrained_cfg"));
    json_decref(config);
    return status;
}

static void a_recipe_keeps_its_optional_settings(void **state) {
    (void)state;
    fail_each_allocation("a recipe", write_recipe, NULL, EVERY_ALLOCATION);
}

static void saving_and_exporting(void **state) {
    (void)state;
    for (int i = 0; i < 2; i++) {
        om_model *model = load(stored_models[i], 1);
        fail_each_allocation(stored_models[i], save, model, 60);
        om_model_destroy(model);
    }
#ifdef OMMAT_ONNX
    for (int i = 0; i < 3; i++) {
        fail_each_allocation(stored_models[i], export, stored_models[i], 60);
    }
#endif
}

static om_status evaluate(void *threads, uint64_t *digest) {
    om_model *model = load("trained", *(int32_t *)threads);
    om_scores scores = {.size = sizeof scores};
    start_failing();
    om_status status =
        stop_failing(om_evaluate(model, data, OM_EVALUATION(.batch_size = 4), &scores));
    om_model_destroy(model);
    *digest = om_hash_bytes(0, &scores, sizeof scores);
    return status;
}

static void scoring(void **state) {
    (void)state;
    om_model *model = load("folder", 1);
    assert_ok(om_train(model, data, "trained", OM_TRAINING(.epochs = 1)));
    om_model_destroy(model);
    fail_each_allocation("on one thread", evaluate, &(int32_t){1}, 40);
    fail_each_allocation("on two", evaluate, &(int32_t){2}, 40);
}

static void hear_layer(const om_quantized_layer *layer, void *digest) {
    *(uint64_t *)digest = om_hash_bytes(*(uint64_t *)digest, &layer->total_snr, sizeof(double));
}

static om_status quantize(void *unused, uint64_t *digest) {
    (void)unused;
    om_model *model = load("folder", 1);
    om_model *int8 = NULL;
    unlink("made.safetensors");
    start_failing();
    om_status status = stop_failing(om_model_quantize(
        model, data, "made.safetensors",
        OM_QUANTIZATION(.on_layer = hear_layer, .user = digest, .samples = 2,
                        .method = OM_CALIBRATE_PERCENTILE,
                        .agreement = &(om_agreement){.size = sizeof(om_agreement)}),
        &int8));
    assert_int_equal(access("made.safetensors", F_OK) == 0, status == OM_OK);
    *digest ^= status == OM_OK ? digest_of_files("made.safetensors") : 0;
    om_model_destroy(int8);
    om_model_destroy(model);
    return status;
}

static void quantizing(void **state) {
    (void)state;
    fail_each_allocation("quantizing", quantize, NULL, 60);
}

static bool stop_at_once(const om_task_progress *progress, void *user) {
    (void)progress, (void)user;
    return false;
}

typedef struct course {
    int32_t threads, accumulate;
    bool resumes; /* From a checkpoint after the first step. */
    uint64_t weights;
} course;

static om_status train_once(const course *how, om_train_start start, om_task_progress_fn *hear,
                            bool failing) {
    om_model *model = load("folder", how->threads);
    if (failing) {
        start_failing();
    }
    om_status status = om_train(model, data, "out",
                                OM_TRAINING(.epochs = 1, .batch_size = 4 / how->accumulate,
                                            .start = start, .accumulate = how->accumulate,
                                            .on_progress = hear, .holdout = &(double){0.3}));
    status = failing ? stop_failing(status) : status;
    om_model_destroy(model);
    return status;
}

static om_status train(void *user, uint64_t *digest) {
    course *how = user;
    if (how->resumes) {
        assert_int_equal(train_once(how, OM_START_OVERWRITE, stop_at_once, false),
                         OM_ERROR_CANCELLED);
    }
    om_status status =
        train_once(how, how->resumes ? OM_START_RESUME : OM_START_OVERWRITE, NULL, true);
    if (status != OM_OK && how->resumes) {
        assert_ok(train_once(how, OM_START_RESUME, NULL, false));
    }
    if (status == OM_OK || how->resumes) {
        *digest = digest_of_files("out/model.safetensors");
        how->weights = how->weights ? how->weights : *digest;
        assert_int_equal(*digest, how->weights);
        *digest ^= digest_of_files("out/*.json");
    }
    return status;
}

static void training(void **state) {
    (void)state;
    fail_each_allocation("from the start", train, &(course){.threads = 1, .accumulate = 1}, 40);
}

static void training_on_two_threads(void **state) {
    (void)state;
    fail_each_allocation("accumulating", train, &(course){.threads = 2, .accumulate = 2}, 20);
}

/* What a failure leaves must still resume, and end with the same weights. */
static void resuming(void **state) {
    (void)state;
    fail_each_allocation("resuming", train,
                         &(course){.threads = 1, .accumulate = 1, .resumes = true}, 15);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loading_and_classifying),
        cmocka_unit_test(decoding),
        cmocka_unit_test(saving_and_exporting),
        cmocka_unit_test(a_recipe_keeps_its_optional_settings),
        cmocka_unit_test(scoring),
        cmocka_unit_test(quantizing),
        cmocka_unit_test(training),
        cmocka_unit_test(training_on_two_threads),
        cmocka_unit_test(resuming),
    };
    cmocka_set_test_filter(argc > 1 ? argv[1] : "*");
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
