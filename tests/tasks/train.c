/* om_train and om_evaluate, as a program calls them. */
#include "core/memory.h"
#include "formats/scratch.h"
#include "nn/fixtures.h"
#include "tasks/small_run.h"
#include "tasks/train/holdout.h"

enum { EPOCHS = 2, BATCH = 4 };

typedef struct observer {
    int batches_left; /* Before it cancels; negative for never. */
    int epochs;
    om_epoch last;
} observer;

static bool on_progress(const om_task_progress *progress, void *user) {
    observer *self = user;
    assert_in_range(progress->done, 1, progress->total);
    assert_in_range(progress->epoch, 1, EPOCHS);
    assert_true(progress->seconds_left >= 0 && isfinite(progress->seconds_left));
    return --self->batches_left != 0;
}

static void on_epoch(const om_epoch *epoch, void *user) {
    observer *self = user;
    assert_int_equal(epoch->epoch, ++self->epochs);
    self->last = *epoch;
}

static om_status train(om_model *model, om_dataset *data, const char *folder, om_train_start start,
                       observer *watcher) {
    return om_train(model, data, folder,
                    OM_TRAINING(.epochs = EPOCHS, .batch_size = BATCH, .holdout = &(double){0.3},
                                .start = start, .on_progress = watcher ? on_progress : NULL,
                                .on_epoch = watcher ? on_epoch : NULL, .user = watcher));
}

static void assert_same_weights(om_model *a, om_model *b) {
    const om_parameter *parameter = NULL;
    for (int i = 0; (parameter = om_module_parameter(om_model_module(a), i)); i++) {
        assert_true(
            same_bits(parameter->tensor, om_module_tensor(om_model_module(b), parameter->name)));
    }
}

static void a_run_cancelled_after_every_batch_ends_the_same(void **state) {
    (void)state;
    om_dataset *data = write_data();
    write_model();
    om_model *unbroken = load("model.safetensors", 2);
    observer whole = {.batches_left = -1};
    assert_ok(train(unbroken, data, "unbroken", OM_START_NEW, &whole));

    om_model *model = load("model.safetensors", 2);
    assert_fails(
        om_train(model, data, "parts", OM_TRAINING(.batch_size = 1, .keep_statistics = -1)),
        OM_ERROR_ARGUMENT, "two or more"); /* But it has its new head by then. */
    observer parts = {0};
    /* Two steps; then an epoch's validation, twice cut short; and so on. */
    const int stretches[] = {1, 1, 1, 1, 2, 2};
    for (size_t i = 0; i < sizeof stretches / sizeof *stretches; i++) {
        parts.batches_left = stretches[i];
        assert_fails(train(model, data, "parts", OM_START_RESUME, &parts), OM_ERROR_CANCELLED,
                     "saved parts/checkpoint.safetensors");
        if (i % 2) { /* A new process, or the same one. */
            om_model_destroy(model);
            model = load("model.safetensors", 2);
        }
    }
    parts.batches_left = -1;
    assert_ok(train(model, data, "parts", OM_START_RESUME, &parts));
    assert_int_equal(parts.epochs, EPOCHS);
    assert_true(parts.last.loss == whole.last.loss && parts.last.val_loss == whole.last.val_loss);
    assert_same_weights(model, unbroken);

    om_model_destroy(model);
    om_model_destroy(unbroken);
    om_dataset_release(data);
}

static void the_model_in_memory_is_the_one_in_the_folder(void **state) {
    (void)state;
    om_dataset *data = write_data();
    write_model();
    om_model *model = load("model.safetensors", 1);
    om_prediction top[5];
    assert_ok(om_classify_file(model, "data/bee/0.png", 5, top)); /* Compiled with the old head. */
    assert_ok(om_model_freeze(model, "backbone"));
    assert_ok(train(model, data, "out", OM_START_NEW, NULL));
    assert_int_equal(om_model_describe(model)->classes, 3);
    assert_string_equal(om_model_label(model, 2), "cat");

    om_model *saved = load("out", 1);
    om_prediction expected[3];
    assert_ok(om_classify_file(model, "data/bee/0.png", 3, top));
    assert_ok(om_classify_file(saved, "data/bee/0.png", 3, expected));
    assert_true(top[0].probability == expected[0].probability && top[0].probability > 1.0F / 3);
    assert_same_weights(model, saved);

    om_scores scores = {0};
    assert_fails(om_evaluate(saved, data, NULL, &scores), OM_ERROR_ARGUMENT, "size");
    scores.size = sizeof scores;
    assert_ok(om_evaluate(saved, data, OM_EVALUATION(.batch_size = 5), &scores));
    assert_true(scores.count == 12 && scores.top5 == 1);
    assert_fails(om_evaluate(saved, data, OM_EVALUATION(.reserved = 1), &scores),
                 OM_ERROR_UNSUPPORTED, "does not have");
    assert_fails(om_train(saved, data, "x", OM_TRAINING(.rate = NAN)), OM_ERROR_ARGUMENT, "rate");
    assert_fails(om_train(saved, data, "x", OM_TRAINING(.epochs = -1)), OM_ERROR_ARGUMENT,
                 "epochs");
    assert_fails(om_train(saved, NULL, "x", NULL), OM_ERROR_ARGUMENT, "missing");
    om_model_destroy(saved);
    om_model_destroy(model);
    om_dataset_release(data);
}

static bool count_bad(const char *message, void *count) {
    assert_non_null(strstr(message, "data/ant/bad.jpg"));
    return ++*(int *)count;
}

static void one_handle_serves_every_call_though_an_image_is_skipped(void **state) {
    (void)state;
    om_dataset_release(write_data());
    write_bytes("data/ant/bad.jpg", "\xff\xd8\xff\xe0 cut short", 14);
    write_model();
    int skipped = 0;
    om_dataset *data = NULL;
    assert_ok(om_dataset_open((const char *[]){"data"}, 1,
                              OM_DATASET(.on_bad = count_bad, .user = &skipped), &data));
    om_model *unbroken = load("model.safetensors", 1);
    assert_ok(train(unbroken, data, "unbroken", OM_START_NEW, NULL));
    om_scores scores = {.size = sizeof scores};
    assert_ok(om_evaluate(unbroken, data, NULL, &scores));
    assert_int_equal(scores.count, 12);

    om_model *model = load("model.safetensors", 1);
    assert_int_equal(train(model, data, "out", OM_START_NEW, &(observer){.batches_left = 2}),
                     OM_ERROR_CANCELLED);
    assert_ok(train(model, data, "out", OM_START_RESUME, NULL));
    assert_ok(train(model, data, "again", OM_START_NEW, NULL));
    om_model_destroy(model);
    model = load("model.safetensors", 1);
    assert_ok(train(model, data, "unbroken", OM_START_RESUME, NULL));
    om_model *resumed = load("out", 1);
    assert_same_weights(resumed, unbroken);
    assert_int_equal(skipped, 1);
    om_model_destroy(resumed);
    om_model_destroy(model);
    om_model_destroy(unbroken);
    om_dataset_release(data);
}

/* A bit for each sample, by its file's class and number. */
static uint32_t members(const om_dataset *dataset) {
    uint32_t bits = 0;
    for (int64_t i = 0; i < om_dataset_describe(dataset)->samples; i++) {
        char *name = om_sample_name(dataset, i);
        const char *file = strrchr(name, '/');
        bits |= 1U << (8 * (file[-3] - 'a') + file[1] - '0');
        om_free(name);
    }
    return bits;
}

static void each_class_gives_its_share_and_keeps_a_sample(void **state) {
    (void)state;
    om_dataset *data = write_data();
    uint32_t ever_held = 0;
    for (uint64_t seed = 0; seed < 20; seed++) {
        om_dataset *kept = NULL;
        om_dataset *held = NULL;
        assert_ok(om_hold_out(data, 0.6, seed, &kept, &held));
        uint32_t bits = members(held);
        assert_int_equal(bits ^ members(kept), members(data));
        assert_int_equal(__builtin_popcount(bits & 0xff), 4);
        assert_int_equal(bits & 0xff00, 0);
        assert_int_equal(__builtin_popcount(bits >> 16), 2);
        ever_held |= bits;
        om_dataset_release(held);
        om_dataset_release(kept);
    }
    assert_int_equal(ever_held, 0x0f007f);
    om_dataset_release(data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_run_cancelled_after_every_batch_ends_the_same),
        scratch_test(the_model_in_memory_is_the_one_in_the_folder),
        scratch_test(one_handle_serves_every_call_though_an_image_is_skipped),
        scratch_test(each_class_gives_its_share_and_keeps_a_sample),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
