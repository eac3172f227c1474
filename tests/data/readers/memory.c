/* Each allocation in turn fails: the call must say so, blame no sample, and leak nothing. */
#include "core/memory.h"
#include "core/text.h"
#include "data/encode.h"
#include "data/readers/fixtures.h"
#include "derivatives/allocations.h"

typedef struct job {
    const char *path, *index, *classes, *pack_as;
} job;

static om_status run(const job *work, int *bad) {
    om_dataset *dataset = NULL;
    om_record *record = NULL;
    const om_dataset_labels *labels = NULL;
    om_status status =
        try_open(work->path,
                 OM_DATASET(.on_bad = count_bad, .on_bad_user = bad, .threads = 1,
                            .index_files = OM_WORDS(work->index), .classes_file = work->classes),
                 &dataset);
    status = status == OM_OK ? om_dataset_find_labels(dataset, &labels) : status;
    status = status == OM_OK ? om_record_read(dataset, 1, &record) : status;
    if (status == OM_OK && work->pack_as) {
        status = om_dataset_pack(dataset, work->pack_as, "out", NULL);
    }
    om_record_destroy(record);
    om_dataset_release(dataset);
    return status;
}

static void data_sets_survive_any_failure(void **state) {
    (void)state;
    write_pictures(OM_WORDS("d/train/a/1.png", "d/val/b/1.png"));
    write_text("list", "d/train/a/1.png b\nd/val/b/1.png a\n");
    write_text("names", "a\nb\n");
    must_pack("list", "tfrecord", "x.tfrecord");
    must_pack("list", "recordio", "x.rec");
    must_pack("list", "lmdb", "db");
    om_bytes plain = read_file("x.tfrecord");
    write_gzip("x.gz", &plain);
    om_bytes_free(&plain);
    const job jobs[] = {
        {.path = "d"},
        {.path = "list", .classes = "names"},
        {.path = "x.gz", .index = "x.tfrecord.idx"},
        {.path = "x.re[c]"},
        {.path = "db", .pack_as = "recordio"},
    };
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
        for (int64_t failing = 1, requests = 1; failing <= requests; failing++) {
            int bad = 0;
            int64_t blocks = allocations.live_blocks;
            allocations.requests = 0;
            allocations.failing = failing;
            om_status status = run(&jobs[i], &bad);
            requests = allocations.requests;
            allocations.failing = 0;
            assert_int_equal(status == OM_OK, failing > requests);
            assert_true(status == OM_OK || strstr(om_last_error(), "memory"));
            assert_int_equal(bad, 0);
            assert_int_equal(allocations.live_blocks, blocks);
        }
    }
}

static void encoders_survive_any_failure(void **state) {
    (void)state;
    om_image image;
    assert_ok(om_image_create(200, 200, 3, &image));
    for (size_t i = 0; i < om_image_bytes(&image); i++) {
        image.pixels[i] = (uint8_t)(i * i >> 3);
    }
    for (int jpeg = 0; jpeg < 2; jpeg++) {
        om_status status = OM_ERROR_MEMORY;
        uint8_t *bytes = NULL;
        size_t length = 0;
        for (int64_t failing = 1; status == OM_ERROR_MEMORY; failing++) {
            int64_t blocks = allocations.live_blocks;
            allocations.requests = 0;
            allocations.failing = failing;
            status = jpeg ? om_image_encode_jpeg(&image, 100, &bytes, &length)
                          : om_image_encode_png(&image, &bytes, &length);
            allocations.failing = 0;
            assert_int_equal(allocations.live_blocks, blocks + (status == OM_OK));
        }
        assert_ok(status);
        om_image decoded;
        assert_ok(om_image_decode(bytes, length, 3, false, &decoded));
        assert_int_equal(om_image_bytes(&decoded), om_image_bytes(&image));
        assert_true(jpeg || memcmp(decoded.pixels, image.pixels, om_image_bytes(&image)) == 0);
        om_image_free(&decoded);
        om_free(bytes);
    }
    om_image_free(&image);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(data_sets_survive_any_failure),
        cmocka_unit_test(encoders_survive_any_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
