#include "data/pipeline/fixtures.h"

#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

/* The first is a JPEG file, cut so late that few crops would notice. */
static bool is_bad(int64_t sample) {
    return sample == 4 || (sample >= 10 && sample < 15);
}

static void damage(int64_t sample) {
    struct stat file;
    assert_int_equal(stat(file_of(sample), &file), 0);
    assert_int_equal(truncate(file_of(sample), sample == 4 ? file.st_size - 8 : file.st_size / 2),
                     0);
}

typedef struct listener {
    pthread_t thread;
    int calls, strangers;
    bool agrees;
} listener;

static bool on_bad(const char *message, void *user) {
    listener *heard = user;
    heard->calls++;
    heard->strangers += !pthread_equal(pthread_self(), heard->thread) || !strstr(message, ".image");
    return heard->agrees;
}

static om_dataset *damaged_dataset(listener *heard) {
    *heard = (listener){.thread = pthread_self(), .agrees = true};
    om_dataset *dataset = write_dataset(OM_DATASET(.on_bad = on_bad, .user = heard));
    for (int64_t sample = 0; sample < SAMPLES; sample++) {
        if (is_bad(sample)) {
            damage(sample);
        }
    }
    return dataset;
}

static void evaluation_stops_at_them_or_leaves_them_out(void **state) {
    (void)state;
    listener heard;
    om_feed feed = feed_of(damaged_dataset(&heard), OM_PIPELINE(.batch_size = 5, .threads = 3));
    om_pipeline *pipeline = NULL;
    om_batch *batch = NULL;
    assert_ok(om_feed_evaluation(&feed, &pipeline));
    heard.agrees = false;
    assert_fails(om_pipeline_next(pipeline, &batch), OM_ERROR_FORMAT, "4.image: truncated JPEG");
    assert_null(batch);
    assert_int_equal(om_pipeline_describe(pipeline)->batch, 0);

    heard.agrees = true;
    for (int epoch = 0; epoch < 2; epoch++) {
        int64_t expected = 0;
        while (om_pipeline_next(pipeline, &batch) == OM_OK && batch) {
            const int64_t *labels = om_tensor_data(batch->outputs[OM_FEED_LABELS]);
            assert_int_not_equal(batch->count, 0);
            assert_int_equal(om_tensor_dims(batch->outputs[OM_FEED_IMAGES])[0], batch->count);
            for (int32_t row = 0; row < batch->count; row++, expected++) {
                while (is_bad(expected)) {
                    expected++;
                }
                assert_int_equal(batch->samples[row], expected);
                assert_int_equal(labels[row], expected % CLASSES);
            }
            om_batch_release(batch);
        }
        assert_int_equal(expected, SAMPLES);
    }
    assert_int_equal(heard.calls, 1 + 6);
    assert_int_equal(heard.strangers, 0);
    om_pipeline_destroy(pipeline);
    om_dataset_release(feed.dataset);
}

static void training_stays_full_and_the_same_after_a_resume(void **state) {
    (void)state;
    enum { BATCH = 4, BATCHES = SAMPLES / BATCH };
    listener heard;
    om_dataset *dataset = damaged_dataset(&heard);
    om_pipeline_options *options =
        OM_PIPELINE(.batch_size = BATCH, .threads = 3, .last_batch = OM_LAST_BATCH_DROP);
    om_pipeline *unbroken = training_on(dataset, options);
    options->threads = 1;
    for (int step = 0; step < 3 * BATCHES; step++) {
        om_batch *batch = NULL;
        while (!batch) {
            assert_ok(om_pipeline_next(unbroken, &batch));
        }
        assert_int_equal(batch->count, BATCH);
        const int64_t *labels = om_tensor_data(batch->outputs[OM_FEED_LABELS]);
        for (int32_t row = 0; row < BATCH; row++) {
            assert_false(is_bad(batch->samples[row]));
            assert_int_equal(labels[row], batch->samples[row] % CLASSES);
        }
        listener heard_later = {.agrees = true};
        om_dataset *again = reopen_dataset(OM_DATASET(.on_bad = on_bad, .user = &heard_later));
        om_pipeline *resumed = training_on(again, options);
        assert_ok(om_pipeline_seek(resumed, step / BATCHES, step % BATCHES));
        assert_int_equal(next_digest(resumed), digest_of(batch));
        om_pipeline_destroy(resumed);
        om_dataset_release(again);
        om_batch_release(batch);
    }
    assert_int_equal(heard.calls, 6);
    assert_int_equal(heard.strangers, 0);
    om_pipeline_destroy(unbroken);
    om_dataset_release(dataset);
}

static void training_on_nothing_but_them_ends(void **state) {
    (void)state;
    listener heard;
    om_dataset *dataset = damaged_dataset(&heard);
    for (int64_t sample = 0; sample < SAMPLES; sample++) {
        damage(sample);
    }
    om_pipeline *pipeline = training_on(dataset, NULL);
    om_batch *batch = NULL;
    assert_fails(om_pipeline_next(pipeline, &batch), OM_ERROR_FORMAT, "every sample is bad");
    assert_int_equal(heard.calls, SAMPLES);
    om_pipeline_destroy(pipeline);
    om_dataset_release(dataset);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(evaluation_stops_at_them_or_leaves_them_out),
        scratch_test(training_stays_full_and_the_same_after_a_resume),
        scratch_test(training_on_nothing_but_them_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
