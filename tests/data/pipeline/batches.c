/* What batches hold, and whose they are. */
#include "core/tensor.h"
#include "data/pipeline/fixtures.h"
#include "data/preprocess.h"

#include <fenv.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BATCH = 5, STEPS = 13 }; /* An epoch is five batches and a NULL. */

static void record(om_dataset *dataset, uint64_t seed, uint64_t *digests) {
    om_pipeline *pipeline =
        training_on(dataset, OM_PIPELINE(.batch_size = BATCH, .seed = seed, .threads = 1));
    for (int step = 0; step < STEPS; step++) {
        digests[step] = next_digest(pipeline);
    }
    om_pipeline_destroy(pipeline);
}

static void only_the_seed_and_the_position_change_a_batch(void **state) {
    (void)state;
    om_dataset *dataset = write_dataset(NULL);
    uint64_t expected[STEPS];
    uint64_t other[STEPS];
    record(dataset, 7, expected);
    record(dataset, 8, other);
    assert_int_not_equal(expected[0], other[0]);
    assert_int_not_equal(expected[0], expected[6]);
    for (int threads = 2; threads <= 5; threads++) {
        om_pipeline *pipeline =
            training_on(dataset, OM_PIPELINE(.batch_size = BATCH, .seed = 7, .threads = threads,
                                             .prefetch = 2 * threads - 3));
        for (int step = 0; step < STEPS; step++) {
            assert_int_equal(expected[step] == 0, step % 6 == 5);
            assert_int_equal(next_digest(pipeline), expected[step]);
        }
        om_pipeline_destroy(pipeline);
    }
    om_dataset_release(dataset);
}

static void every_position_can_be_restored(void **state) {
    (void)state;
    om_dataset *dataset = write_dataset(NULL);
    uint64_t expected[STEPS];
    record(dataset, 0, expected);
    om_pipeline *pipeline = training_on(dataset, OM_PIPELINE(.batch_size = BATCH, .threads = 3));
    const om_pipeline_info *info = om_pipeline_describe(pipeline);
    for (int step = STEPS - 2; step >= 0; step--) {
        assert_ok(om_pipeline_seek(pipeline, step / 6, step % 6));
        assert_int_equal(next_digest(pipeline), expected[step]);
        assert_int_equal(info->epoch * 6 + info->batch, step + 1);
        assert_int_equal(next_digest(pipeline), expected[step + 1]);
    }
    assert_true(info->waited_seconds > 0);
    assert_fails(om_pipeline_seek(pipeline, 0, 6), OM_ERROR_ARGUMENT, "batch 6 of an epoch of 5");
    assert_fails(om_pipeline_seek(pipeline, -1, 0), OM_ERROR_ARGUMENT, "no epoch -1");
    om_pipeline_destroy(pipeline);
    om_dataset_release(dataset);
}

static void check_evaluated(const om_batch *batch, int32_t row) {
    enum { FLOATS = 12 * 16 * 3 };
    float expected[FLOATS];
    om_image image;
    assert_ok(om_image_load(file_of(batch->samples[row]), 3, true, &image));
    assert_ok(om_preprocess(&image, &small_recipe, expected));
    const float *images = batch->outputs[OM_FEED_IMAGES]->data;
    const int64_t *labels = batch->outputs[OM_FEED_LABELS]->data;
    assert_memory_equal(images + (ptrdiff_t)row * FLOATS, expected, sizeof expected);
    assert_int_equal(labels[row], batch->samples[row] % CLASSES);
    om_image_free(&image);
}

static void evaluation_gives_each_sample_as_preprocessed(void **state) {
    (void)state;
    static const int64_t counts[] = {
        [OM_LAST_BATCH_PARTIAL] = SAMPLES, [OM_LAST_BATCH_FILL] = 25, [OM_LAST_BATCH_DROP] = 20};
    om_dataset *dataset = write_dataset(NULL);
    for (om_last_batch last = 0; last <= OM_LAST_BATCH_DROP; last++) {
        om_feed feed = feed_of(dataset, OM_PIPELINE(.batch_size = BATCH, .last_batch = last));
        om_pipeline *pipeline = NULL;
        assert_ok(om_feed_evaluation(&feed, &pipeline));
        assert_int_equal(om_pipeline_describe(pipeline)->samples, counts[last]);
        int64_t seen = 0;
        om_batch *batch = NULL;
        while (om_pipeline_next(pipeline, &batch) == OM_OK && batch) {
            const om_tensor *images = batch->outputs[OM_FEED_IMAGES];
            assert_true(om_shape_equal(&images->shape, &OM_SHAPE(batch->count, 3, 12, 16)));
            assert_int_equal(images->layout, OM_NHWC);
            for (int32_t row = 0; row < batch->count; row++) {
                assert_int_equal(batch->samples[row], seen++ % SAMPLES);
                check_evaluated(batch, row);
            }
            assert_int_equal(batch->padding, seen > SAMPLES ? seen - SAMPLES : 0);
            om_batch_release(batch);
        }
        assert_int_equal(seen, counts[last]);
        om_pipeline_destroy(pipeline);
    }
    om_dataset_release(dataset);
}

static void what_is_held_is_never_overwritten(void **state) {
    (void)state;
    enum { HELD = 9 };
    om_dataset *dataset = write_dataset(NULL);
    om_pipeline *pipeline = training_on(dataset, OM_PIPELINE(.batch_size = 1, .threads = 3));
    om_dataset_release(dataset);
    om_batch *batches[HELD];
    uint64_t digests[HELD];
    for (int i = 0; i < HELD; i++) {
        assert_ok(om_pipeline_next(pipeline, &batches[i]));
        digests[i] = digest_of(batches[i]);
    }
    /* As a context would hold it. */
    om_tensor *tensor = om_tensor_retain(batches[HELD - 1]->outputs[0]);
    om_batch alone = {.outputs = &tensor, .output_count = 1};
    uint64_t tensors_digest = digest_of(&alone);
    om_batch_release(batches[HELD - 1]);
    for (int i = 0; i < SAMPLES; i++) {
        next_digest(pipeline);
    }
    om_pipeline_destroy(pipeline);
    for (int i = 0; i < HELD - 1; i++) {
        assert_int_equal(digest_of(batches[i]), digests[i]);
        om_batch_release(batches[i]);
    }
    assert_int_equal(digest_of(&alone), tensors_digest);
    om_tensor_release(tensor);
}

/* The caller does some of the samples, and workers the others. */
static void the_callers_rounding_mode_changes_nothing(void **state) {
    (void)state;
    om_dataset *dataset = write_dataset(NULL);
    uint64_t expected[STEPS];
    record(dataset, 0, expected);
    om_pipeline *pipeline = training_on(dataset, OM_PIPELINE(.batch_size = BATCH));
    fesetround(FE_UPWARD);
    uint64_t digests[] = {next_digest(pipeline), next_digest(pipeline), next_digest(pipeline)};
    fesetround(FE_TONEAREST);
    assert_memory_equal(digests, expected, sizeof digests);
    om_pipeline_destroy(pipeline);
    om_dataset_release(dataset);
}

static void both_sides_of_a_fork_go_on(void **state) {
    (void)state;
#if defined(OMMAT_SANITIZED) || defined(TEST_UNDER_EMULATOR)
    skip(); /* Neither the sanitizers nor qemu support new threads after such a fork. */
#endif
    om_dataset *dataset = write_dataset(NULL);
    uint64_t expected[STEPS];
    record(dataset, 0, expected);
    om_pipeline *pipeline =
        training_on(dataset, OM_PIPELINE(.batch_size = BATCH, .threads = 4, .prefetch = 8));
    for (int step = 0; step < STEPS - 3; step++) {
        assert_int_equal(next_digest(pipeline), expected[step]);
        pid_t child = fork();
        if (child == 0) {
            int wrong = 0;
            for (int later = step + 1; later < STEPS; later++) {
                wrong += next_digest(pipeline) != expected[later];
            }
            om_pipeline_destroy(pipeline);
            _exit(wrong);
        }
        int status = -1;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
    }
    om_pipeline_destroy(pipeline);
    om_dataset_release(dataset);
}

static void small_grey_images_are_only_shifted(void **state) {
    (void)state;
    enum { SIDE = 28, SHIFT = 2 };
    om_preprocessing recipe = {
        1, SIDE, SIDE, SIDE, SIDE, OM_RESIZE_SQUASH, OM_FILTER_BILINEAR, .rescale = 1, .std = {1}};
    om_feed feed = {.dataset = write_dataset(NULL),
                    .recipe = &recipe,
                    .options = OM_PIPELINE(.batch_size = SAMPLES)};
    om_pipeline *pipeline = NULL;
    om_batch *batch = NULL;
    assert_ok(om_feed_training(&feed, &pipeline));
    assert_ok(om_pipeline_next(pipeline, &batch));
    int moved = 0;
    for (int32_t row = 0; row < SAMPLES; row++) {
        /* The pictures get lighter to the right, and are nowhere black. */
        const float(*image)[SIDE] =
            (const float(*)[SIDE])batch->outputs[0]->data + (ptrdiff_t)row * SIDE;
        assert_true(image[SHIFT][SHIFT] > 0);
        assert_true(image[SIDE - 1 - SHIFT][SIDE - 1 - SHIFT] >
                    image[SIDE - 1 - SHIFT][SHIFT] + 80);
        moved += image[0][0] == 0 || image[SIDE - 1][SIDE - 1] == 0;
    }
    assert_true(moved > SAMPLES / 2);
    om_batch_release(batch);
    om_pipeline_destroy(pipeline);
    om_dataset_release(feed.dataset);
}

static void a_feed_for_a_model_has_the_models_labels(void **state) {
    (void)state;
    om_dataset_release(write_dataset(NULL));
    write_text("names.txt", "ant\nbee\ncat\ndog\nelk\n");
    om_dataset *dataset = reopen_dataset(OM_DATASET(.classes_file = "names.txt"));
    write_resnet("model.safetensors", CLASSES + 1);
    write_text("own.txt", "fox\nelk\ndog\ncat\nbee\nant\n");
    write_text("other.txt", "red\ngreen\nblue\ncyan\npink\ngrey\n");
    om_model *model = NULL;
    om_pipeline *pipeline = NULL;
    om_feed_options *options = OM_FEED(.pipeline = OM_PIPELINE(.batch_size = SAMPLES),
                                       .augmentation = OM_AUGMENTATION(.mixup = 1));
    assert_ok(om_model_load("model.safetensors",
                            OM_MODEL(.labels_file = "other.txt", .image_size = 16), &model));
    options->model = model;
    assert_fails(om_feed_create(dataset, options, &pipeline), OM_ERROR_ARGUMENT, "list.txt");
    assert_ok(om_feed_preview(dataset, options, "preview.png", NULL));
    om_model_destroy(model);

    assert_ok(om_model_load("model.safetensors",
                            OM_MODEL(.labels_file = "own.txt", .image_size = 16), &model));
    options->model = model;
    assert_ok(om_feed_create(dataset, options, &pipeline));
    om_model_destroy(model);
    om_dataset_release(dataset);
    om_batch *batch = NULL;
    assert_ok(om_pipeline_next(pipeline, &batch));
    const int64_t *labels = batch->outputs[OM_FEED_LABELS]->data;
    for (int32_t row = 0; row < SAMPLES; row++) {
        assert_int_equal(labels[row], CLASSES - batch->samples[row] % CLASSES);
    }
    assert_int_equal(batch->outputs[OM_FEED_TARGETS]->shape.dims[1], CLASSES + 1);
    om_batch_release(batch);
    om_pipeline_destroy(pipeline);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(only_the_seed_and_the_position_change_a_batch),
        scratch_test(every_position_can_be_restored),
        scratch_test(evaluation_gives_each_sample_as_preprocessed),
        scratch_test(what_is_held_is_never_overwritten),
        scratch_test(the_callers_rounding_mode_changes_nothing),
        scratch_test(both_sides_of_a_fork_go_on),
        scratch_test(small_grey_images_are_only_shifted),
        scratch_test(a_feed_for_a_model_has_the_models_labels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
