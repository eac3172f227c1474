/* Describing a graph, rightly and wrongly. tests/oracle/test_pipeline.py has the operators' values.
 */
#include "data/pipeline/fixtures.h"

#include <ommat/operators.h>

#include <math.h>

static om_dataset *dataset;
static om_pipeline *p;
static om_stream *records, *images, *arrays, *labels;

static void start(void) {
    om_pipeline_destroy(p);
    assert_ok(om_pipeline_create(OM_PIPELINE(.batch_size = 6), &p));
    records = om_pipe_read(p, dataset, NULL);
    images = om_pipe_decode(p, records, NULL);
    arrays = om_pipe_crop_mirror_normalize(p, images, OM_NORMALIZE(.height = 9, .width = 8));
    labels = om_pipe_labels(p, records);
}

static int enter(void **state) {
    int result = scratch_enter(state);
    dataset = write_dataset(NULL);
    start();
    return result;
}

static int leave(void **state) {
    om_pipeline_destroy(p);
    p = NULL;
    om_dataset_release(dataset);
    return scratch_leave(state);
}

static void assert_unbuilt(om_stream *output, const char *words) {
    assert_int_not_equal(om_pipeline_build(p, 1, &output), OM_OK);
    if (!strstr(om_last_error(), words)) {
        fail_msg("\"%s\" lacks \"%s\"", om_last_error(), words);
    }
    assert_string_equal(om_pipeline_error(p), om_last_error());
    start();
}

static void assert_refused(om_stream *result, const char *words) {
    assert_null(result);
    assert_null(om_pipe_constant(p, 1));
    assert_unbuilt(labels, words);
}

static void the_first_mistake_sticks(void **state) {
    (void)state;
    om_stream *targets = NULL;
    assert_refused(om_pipe_read(p, dataset, NULL), "read: a pipeline has one reader");
    assert_refused(om_pipe_resize(p, records, 4, 4, NULL),
                   "resize: images must be images, but read");
    assert_refused(om_pipe_resize(p, images, 0, 4, NULL), "the size is 4x0");
    assert_refused(om_pipe_resize(p, images, 4, 8193, NULL), "from 1 to 8192");
    assert_refused(om_pipe_resize(p, images, 4, 4, OM_RESIZE(.fit = (om_fit)3)), "unknown fit");
    assert_refused(om_pipe_rotate(p, images, NULL, NULL), "rotate: degrees is NULL");
    assert_refused(om_pipe_flip(p, images, labels, NULL), "horizontal must be numbers");
    assert_refused(om_pipe_decode(p, records, OM_DECODE(.channels = 4)), "1 or 3 channels");
    assert_refused(om_pipe_decode(p, records, OM_DECODE(.reserved = 1)), "does not have");
    assert_refused(om_pipe_color_jitter(p, images, &(om_color_options){0}), "options.size");
    assert_refused(om_pipe_coin_flip(p, NAN), "probability");
    assert_refused(om_pipe_uniform(p, 2, 1), "no number from 2 to 1");
    assert_refused(om_pipe_constant(p, INFINITY), "finite");
    assert_refused(om_pipe_random_crop(p, images, OM_REGION(.area = {0.5F, 2})), "the area");
    assert_refused(om_pipe_crop_mirror_normalize(p, images, NULL), "many sizes");
    assert_refused(om_pipe_mix(p, arrays, labels, 5, NULL, &targets), "not both 0");
    om_stream *mixed = om_pipe_mix(p, arrays, labels, 5, OM_MIX(.mixup = 1), &targets);
    assert_refused(om_pipe_random_erase(p, mixed, NULL, NULL), "can only be an output");
    assert_unbuilt(images, "many sizes");
    assert_unbuilt(records, "decode them");
    assert_fails(om_pipeline_build(p, 2, (om_stream *[]){labels, labels}), OM_ERROR_ARGUMENT,
                 "same");
}

static void calls_out_of_turn_are_refused(void **state) {
    (void)state;
    om_batch *batch = NULL;
    om_pipeline *other = NULL;
    assert_fails(om_pipeline_next(p, &batch), OM_ERROR_ARGUMENT, "not built");
    assert_fails(om_pipeline_next(NULL, &batch), OM_ERROR_ARGUMENT, "NULL");
    assert_null(om_pipe_read(NULL, dataset, NULL));
    assert_fails(om_pipeline_create(OM_PIPELINE(.prefetch = 65), &other), OM_ERROR_LIMIT, "64");
    assert_ok(om_pipeline_create(NULL, &other));
    assert_refused(om_pipe_flip(p, images, om_pipe_constant(other, 1), NULL), "another pipeline");
    assert_null(om_pipe_read(other, dataset, OM_READER(.num_shards = SAMPLES + 1)));
    assert_fails(om_pipeline_build(other, 0, NULL), OM_ERROR_ARGUMENT, "too few for 24 shards");
    om_pipeline_destroy(other);

    om_feed feed =
        feed_of(dataset, OM_PIPELINE(.batch_size = 24, .last_batch = OM_LAST_BATCH_DROP));
    assert_fails(om_feed_training(&feed, &other), OM_ERROR_ARGUMENT, "do not fill one batch");
    assert_ok(om_pipeline_build(p, 1, &labels));
    assert_refused(om_pipe_constant(p, 1), "already built");
}

static void a_sample_that_does_not_suit_the_graph_is_named(void **state) {
    (void)state;
    om_batch *batch = NULL;
    arrays = om_pipe_crop_mirror_normalize(p, images, OM_NORMALIZE(.height = 88, .width = 20));
    assert_ok(om_pipeline_build(p, 1, &arrays));
    assert_fails(om_pipeline_next(p, &batch), OM_ERROR_ARGUMENT,
                 "1.image: crop_mirror_normalize: a crop of 20x88 does not fit in 27x87");
    start();
    om_stream *targets = NULL;
    om_pipe_mix(p, arrays, labels, 3, OM_MIX(.cutmix = 1), &targets);
    assert_ok(om_pipeline_build(p, 1, &targets));
    assert_fails(om_pipeline_next(p, &batch), OM_ERROR_ARGUMENT, "3.image: mix: the label is 3");
}

enum { BRANCHES = 5 };

/* The digest of one output of a graph that forks, built with that output alone or with all. */
static uint64_t digest_of_branch(int branch, bool alone) {
    start();
    om_stream *resized = om_pipe_resize(p, om_pipe_random_crop(p, images, NULL), 10, 14, NULL);
    om_stream *plain = om_pipe_crop_mirror_normalize(p, resized, NULL);
    om_stream *erased = om_pipe_random_erase(p, plain, NULL, NULL);
    om_stream *twice = om_pipe_random_erase(p, erased, NULL, NULL);
    om_stream *dark =
        om_pipe_color_jitter(p, resized, OM_COLOR(.brightness = om_pipe_uniform(p, 0, 1)));
    om_stream *outputs[BRANCHES] = {twice, plain, dark, resized, arrays};
    assert_ok(om_pipeline_build(p, alone ? 1 : BRANCHES, alone ? outputs + branch : outputs));
    om_batch *batch = NULL;
    assert_ok(om_pipeline_next(p, &batch));
    uint64_t digest =
        digest_of(&(om_batch){.outputs = batch->outputs + (alone ? 0 : branch), .output_count = 1});
    om_batch_release(batch);
    return digest;
}

static void branches_do_not_change_each_other(void **state) {
    (void)state;
    for (int branch = 0; branch < BRANCHES; branch++) {
        assert_int_equal(digest_of_branch(branch, true), digest_of_branch(branch, false));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_first_mistake_sticks, enter, leave),
        cmocka_unit_test_setup_teardown(calls_out_of_turn_are_refused, enter, leave),
        cmocka_unit_test_setup_teardown(a_sample_that_does_not_suit_the_graph_is_named, enter,
                                        leave),
        cmocka_unit_test_setup_teardown(branches_do_not_change_each_other, enter, leave),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
