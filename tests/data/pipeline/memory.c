/* What a pipeline allocates, and what happens when it cannot. */
#include "data/pipeline/fixtures.h"
#include "derivatives/allocations.h"

#include <ommat/operators.h>

static om_status first_digest(om_dataset *dataset, uint64_t *digest) {
    om_feed feed = feed_of(dataset, OM_PIPELINE(.batch_size = 3, .threads = 1));
    om_pipeline *pipeline = NULL;
    om_batch *batch = NULL;
    om_status status = om_feed_training(&feed, &pipeline);
    if (status == OM_OK) {
        status = om_pipeline_next(pipeline, &batch);
    }
    *digest = batch ? digest_of(batch) : 0;
    om_batch_release(batch);
    om_pipeline_destroy(pipeline);
    return status;
}

static om_status first_tensors(om_dataset *unused, uint64_t *digest) {
    (void)unused;
    om_dataset *dataset = NULL;
    om_pipeline *p = NULL;
    om_batch *batch = NULL;
    om_tensor *side = NULL;
    float seven = 7;
    const char *files[] = {"0.image", "1.image", NULL};
    om_status status = om_dataset_open_files(OM_FILES(.files = files), &dataset);
    status = status ? status : om_tensor_create(0, NULL, OM_TENSOR(.data = &seven), &side);
    status = status ? status : om_pipeline_create(OM_PIPELINE(.batch_size = 2, .threads = 1), &p);
    om_stream *records = om_pipe_read(p, dataset, NULL);
    om_stream *width = om_pipe_element(p, om_pipe_input(p), 0, 1);
    om_stream *images =
        om_pipe_scale(p, om_pipe_decode(p, records, NULL), OM_SCALE(.width = width));
    om_stream *outputs[] = {om_pipe_pixels(p, images), om_pipe_encoded(p, records),
                            om_pipe_feature(p, records, "absent", OM_FEATURE_FLOAT, NULL),
                            om_pipe_random(p, OM_DRAW_COIN, &(float){1}, 1, NULL)};
    status = status ? status : om_pipeline_build(p, 4, outputs);
    status = status ? status : om_pipeline_feed(p, 2, (om_tensor *[]){side, side});
    status = status ? status : om_pipeline_next(p, &batch);
    *digest = batch ? digest_of(&(om_batch){.outputs = batch->separate[0], .output_count = 2}) : 0;
    om_batch_release(batch);
    om_pipeline_destroy(p);
    om_tensor_release(side);
    om_dataset_release(dataset);
    return status;
}

static void fail_each_allocation(om_status (*make)(om_dataset *dataset, uint64_t *digest)) {
    om_dataset *dataset = write_dataset(OM_DATASET(.threads = 1));
    uint64_t expected = 0;
    allocation_counters before = allocations;
    assert_ok(make(dataset, &expected));
    int64_t requests = allocations.requests - before.requests;
    int64_t failures = 0;
    for (int64_t failing = 1; failing <= requests; failing++) {
        allocations.failing = allocations.requests + failing;
        uint64_t digest = 0;
        om_status status = make(dataset, &digest);
        assert_true(status == OM_OK ? digest == expected : status == OM_ERROR_MEMORY);
        failures += status != OM_OK;
        assert_int_equal(allocations.live_blocks, before.live_blocks);
        assert_int_equal(allocations.mapped_bytes, before.mapped_bytes);
    }
    allocations.failing = 0;
    assert_true(failures > 20);
    om_dataset_release(dataset);
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    fail_each_allocation(first_digest);
    fail_each_allocation(first_tensors);
}

static void steady_batches_of_jpeg_files_allocate_nothing(void **state) {
    (void)state;
#ifdef OMMAT_SANITIZED
    skip(); /* There, scratch memory is never used again. */
#endif
    om_dataset_release(write_dataset(OM_DATASET(.threads = 1)));
    write_text("list.txt", "0.image 0\n1.image 1\n2.image 2\n4.image 4\n");
    om_dataset *dataset = reopen_dataset(OM_DATASET(.threads = 1));
    om_pipeline *pipeline = training_on(dataset, OM_PIPELINE(.batch_size = 2, .threads = 1));
    int64_t warm = 0;
    for (int step = 0; step < 30; step++) {
        warm = step == 6 ? allocations.requests : warm;
        next_digest(pipeline);
    }
    assert_int_equal(allocations.requests, warm);
    om_pipeline_destroy(pipeline);
    om_dataset_release(dataset);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(any_allocation_may_fail),
        scratch_test(steady_batches_of_jpeg_files_allocate_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
