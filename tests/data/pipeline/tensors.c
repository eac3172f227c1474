/* Tensors as inputs and outputs. tests/oracle/records/test_dali_interface.py has their values. */
#include "core/tensor.h"
#include "data/image.h"
#include "data/pipeline/fixtures.h"

#include <ommat/operators.h>

#include <math.h>

static om_dataset *dataset;
static om_pipeline *p;
static om_batch *batch;

static bool skips(const char *message, void *user) {
    (void)message, (void)user;
    return true;
}

static int enter(void **state) {
    int result = scratch_enter(state);
    dataset = write_dataset(OM_DATASET(.on_bad = skips));
    return result;
}

static void start(const om_pipeline_options *options) {
    om_batch_release(batch);
    batch = NULL;
    om_pipeline_destroy(p);
    p = NULL;
    if (options) {
        assert_ok(om_pipeline_create(options, &p));
    }
}

static int leave(void **state) {
    start(NULL);
    om_dataset_release(dataset);
    return scratch_leave(state);
}

static om_status take(void) {
    om_batch_release(batch);
    return om_pipeline_next(p, &batch);
}

static void assert_same(const om_tensor *tensor, const void *bytes, size_t length) {
    assert_int_equal(om_tensor_bytes(tensor), length);
    assert_memory_equal(tensor->data, bytes, length);
}

static void samples_of_many_shapes_come_one_by_one(void **state) {
    (void)state;
    write_text(file_of(6), "no image");
    start(OM_PIPELINE(.batch_size = 5, .threads = 3));
    om_stream *records = om_pipe_read(p, dataset, NULL);
    om_stream *files = om_pipe_encoded(p, records);
    om_stream *outputs[] = {files, om_pipe_pixels(p, om_pipe_decode_tensors(p, files, NULL)),
                            om_pipe_label_values(p, records, OM_I64)};
    assert_ok(om_pipeline_build(p, 3, outputs));
    int seen = 0;
    while (take() == OM_OK && batch) {
        assert_null(batch->outputs[0]);
        for (int32_t row = 0; row < batch->count; row++, seen++) {
            om_record *record = NULL;
            om_image image;
            assert_ok(om_record_read(dataset, batch->samples[row], &record));
            const om_record_info *info = om_record_describe(record);
            assert_ok(om_image_decode(info->image, info->image_length, 3, true, &image));
            assert_same(batch->separate[0][row], info->image, info->image_length);
            assert_same(batch->separate[1][row], image.pixels, om_image_bytes(&image));
            assert_int_equal(om_tensor_dims(batch->separate[1][row])[1], image.width);
            assert_int_equal(((int64_t *)batch->outputs[2]->data)[row], info->label);
            om_image_free(&image);
            om_record_destroy(record);
        }
    }
    assert_int_equal(seen, SAMPLES - 1);
}

static void feed_ramps(int32_t count, int64_t first_width) {
    om_tensor *ramps[4] = {0};
    for (int32_t i = 0; i < count; i++) {
        int64_t dims[] = {2, first_width + i, 1};
        assert_ok(om_tensor_create(3, dims, OM_TENSOR(.dtype = OM_U8), &ramps[i]));
        for (int64_t at = 0; at < 2 * dims[1]; at++) {
            ((uint8_t *)ramps[i]->data)[at] = (uint8_t)at;
        }
    }
    assert_ok(om_pipeline_feed(p, count, ramps));
    for (int32_t i = 0; i < count; i++) {
        om_tensor_release(ramps[i]);
    }
}

static void inputs_are_fed_for_each_batch(void **state) {
    (void)state;
    start(OM_PIPELINE(.batch_size = 4, .threads = 3));
    om_stream *images = om_pipe_images(p, om_pipe_input(p), 1);
    om_stream *two = om_pipe_constant(p, 2);
    images = om_pipe_crop(p, images, OM_CROP(.height = om_pipe_constant(p, 1), .width = two));
    om_stream *floats = om_pipe_floats(p, images, OM_FLOATS(.mean = {1}, .std = {2}));
    assert_ok(om_pipeline_build(p, 1, &floats));
    assert_fails(take(), OM_ERROR_ARGUMENT, "were fed 0 samples");
    assert_fails(om_pipeline_feed(p, 5, NULL), OM_ERROR_ARGUMENT, "from 1 to 4 samples");
    assert_fails(om_pipeline_feed(p, 1, NULL), OM_ERROR_ARGUMENT, "sample 0 of input 0");
    feed_ramps(4, 1);
    assert_fails(take(), OM_ERROR_ARGUMENT, "sample 0 of the batch: a crop of 2x1 does not fit");
    for (int round = 0; round < 3; round++) {
        feed_ramps(2, 3);
        assert_ok(take());
        assert_same(batch->outputs[0], (float[]){1.5F, 2, 2, 2.5F}, 4 * sizeof(float));
    }
    assert_int_equal(om_pipeline_describe(p)->batch, 3);
    assert_fails(take(), OM_ERROR_ARGUMENT, "were fed 0 samples");
}

enum { DRAWS = 4000 };

static const float *draw(uint64_t seed, om_distribution kind, const float *given, int32_t count,
                         bool seeded) {
    start(OM_PIPELINE(.batch_size = 20, .seed = seed, .last_batch = OM_LAST_BATCH_RUN_ON));
    om_pipe_read(p, dataset, NULL);
    om_stream *numbers = om_pipe_random(p, kind, given, count,
                                        OM_RANDOM(.rank = 2, .dims = (int64_t[]){2, DRAWS / 40}));
    numbers = seeded ? om_pipe_seed(p, numbers, 5) : numbers;
    assert_ok(om_pipeline_build(p, 1, &numbers));
    assert_ok(take());
    assert_int_equal(om_tensor_count(batch->outputs[0]), DRAWS);
    return batch->outputs[0]->data;
}

static void assert_moments(const float *numbers, double mean, double variance) {
    double sum = 0;
    double squares = 0;
    for (int i = 0; i < DRAWS; i++) {
        sum += numbers[i];
        squares += pow(numbers[i] - mean, 2);
    }
    assert_true(fabs(sum / DRAWS - mean) < 4 * sqrt(variance / DRAWS));
    assert_true(fabs(squares / DRAWS / variance - 1) < 0.1);
}

static void random_tensors_follow_their_distribution_and_seed(void **state) {
    (void)state;
    const float given[] = {2, 8, 2};
    assert_moments(draw(0, OM_DRAW_UNIFORM, given, 2, false), 5, 3);
    assert_moments(draw(0, OM_DRAW_NORMAL, given, 2, false), 2, 64);
    assert_moments(draw(0, OM_DRAW_CHOICE, given, 3, false), 4, 8);
    assert_moments(draw(0, OM_DRAW_COIN, &(float){0.25F}, 1, false), 0.25, 0.1875);
    for (int seeded = 0; seeded < 2; seeded++) {
        float first = *draw(1, OM_DRAW_UNIFORM, given, 2, seeded);
        assert_int_equal(first == *draw(2, OM_DRAW_UNIFORM, given, 2, seeded), seeded);
    }
}

static bool stops_at_zero(void *countdown) {
    return --*(int *)countdown < 0;
}

static void an_interrupt_loses_nothing(void **state) {
    (void)state;
    const om_pipeline_options *options = OM_PIPELINE(.batch_size = 8, .threads = 1);
    p = training_on(dataset, options);
    uint64_t expected = next_digest(p);
    start(NULL);
    p = training_on(dataset, options);
    int countdown = 3;
    om_interrupt_with((om_interrupt){stops_at_zero, &countdown});
    om_status status = take();
    om_interrupt_with((om_interrupt){0});
    assert_int_equal(status, OM_ERROR_CANCELLED);
    assert_int_equal(next_digest(p), expected);
}

static om_stream *restart(void) {
    start(OM_PIPELINE());
    return om_pipe_read(p, dataset, NULL);
}

static void assert_refused(const om_stream *result, const char *words) {
    assert_null(result);
    assert_fails(om_pipeline_build(p, 0, NULL), om_pipeline_status(p), words);
}

static void mistakes_are_named(void **state) {
    (void)state;
    om_stream *records = restart();
    assert_refused(om_pipe_feature(p, records, NULL, OM_FEATURE_BYTES, NULL), "needs a key");
    records = restart();
    assert_refused(om_pipe_feature(p, records, "k", OM_FEATURE_INT64,
                                   OM_FEATURE(.rank = 8, .dims = (int64_t[8]){0})),
                   "at most 7 axes");
    records = restart();
    assert_refused(om_pipe_label_values(p, records, OM_U8), "f32 or i64");
    records = restart();
    assert_refused(om_pipe_seed(p, om_pipe_encoded(p, records), 1), "encoded takes no seed");
    records = restart();
    assert_refused(om_pipe_images(p, om_pipe_encoded(p, records), 2), "1 or 3 channels");
    records = restart();
    assert_refused(om_pipe_scale(p, om_pipe_decode(p, records, NULL),
                                 OM_SCALE(.width = om_pipe_constant(p, -1))),
                   "a side is from 0");
    restart();
    assert_refused(om_pipe_random(p, OM_DRAW_NORMAL, &(float){0}, 1, NULL), "not take 1 param");
}

#define tensor_test(test) cmocka_unit_test_setup_teardown(test, enter, leave)

int main(void) {
    const struct CMUnitTest tests[] = {
        tensor_test(samples_of_many_shapes_come_one_by_one),
        tensor_test(inputs_are_fed_for_each_batch),
        tensor_test(random_tensors_follow_their_distribution_and_seed),
        tensor_test(an_interrupt_loses_nothing),
        tensor_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
