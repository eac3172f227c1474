/* What a pipeline allocates, and what happens when it cannot. */
#include "data/pipeline/fixtures.h"
#include "support/allocations.h"
#include "support/failures.h"

#include <ommat/operators.h>

static om_status first_digest(void *dataset, uint64_t *digest) {
    om_feed feed = feed_of(dataset, OM_PIPELINE(.batch_size = 3, .threads = 1));
    om_pipeline *pipeline = NULL;
    om_batch *batch = NULL;
    start_failing();
    om_status status = om_feed_training(&feed, &pipeline);
    if (status == OM_OK) {
        status = om_pipeline_next(pipeline, &batch);
    }
    *digest = batch ? digest_of(batch) : 0;
    om_batch_release(batch);
    om_pipeline_destroy(pipeline);
    return stop_failing(status);
}

static om_status build_tensors(om_pipeline *p, om_dataset *dataset) {
    om_stream *records = om_pipe_read(p, dataset, NULL);
    om_stream *width = om_pipe_element(p, om_pipe_input(p), 0, 1);
    om_stream *images =
        om_pipe_scale(p, om_pipe_decode(p, records, NULL), OM_SCALE(.width = width));
    om_stream *outputs[] = {om_pipe_pixels(p, images), om_pipe_encoded(p, records),
                            om_pipe_feature(p, records, "absent", OM_FEATURE_FLOAT, NULL),
                            om_pipe_random(p, OM_DRAW_COIN, &(float){1}, 1, NULL)};
    return om_pipeline_build(p, 4, outputs);
}

static om_status first_tensors(void *unused, uint64_t *digest) {
    (void)unused;
    om_dataset *dataset = NULL;
    om_pipeline *p = NULL;
    om_batch *batch = NULL;
    om_tensor *side = NULL;
    float seven = 7;
    const char *files[] = {"0.image", "1.image", NULL};
    start_failing();
    om_status status = om_dataset_open_files(OM_FILES(.files = files), &dataset);
    status = status ? status : om_tensor_create(0, NULL, OM_TENSOR(.data = &seven), &side);
    status = status ? status : om_pipeline_create(OM_PIPELINE(.batch_size = 2, .threads = 1), &p);
    status = status ? status : build_tensors(p, dataset);
    status = status ? status : om_pipeline_feed(p, 2, (om_tensor *[]){side, side});
    status = status ? status : om_pipeline_next(p, &batch);
    *digest = batch ? digest_of(&(om_batch){.outputs = batch->separate[0], .output_count = 2}) : 0;
    om_batch_release(batch);
    om_pipeline_destroy(p);
    om_tensor_release(side);
    om_dataset_release(dataset);
    return stop_failing(status);
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    om_dataset *dataset = write_dataset(OM_DATASET(.threads = 1));
    fail_each_allocation("a training batch", first_digest, dataset, EVERY_PATH);
    fail_each_allocation("a batch of tensors", first_tensors, NULL, EVERY_PATH);
    om_dataset_release(dataset);
}

/* libjpeg allocates for each image. */
static int64_t own_requests(void) {
    allocation_counters now = count_allocations();
    return now.requests - now.mallocs;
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
        warm = step == 6 ? own_requests() : warm;
        next_digest(pipeline);
    }
    assert_int_equal(own_requests(), warm);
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
