/* Each allocation in turn fails: the call must say so, blame no sample, and leak nothing. */
#include "core/memory.h"
#include "core/random.h"
#include "core/text.h"
#include "data/encode.h"
#include "data/readers/fixtures.h"
#include "support/failures.h"

typedef struct job {
    const char *path, *index, *classes, *pack_as;
} job;

static om_status run(void *user, uint64_t *digest) {
    const job *work = user;
    int bad = 0;
    om_dataset *dataset = NULL;
    om_record *record = NULL;
    const om_dataset_labels *labels = NULL;
    start_failing();
    om_status status =
        try_open(work->path,
                 OM_DATASET(.on_bad = count_bad, .user = &bad, .threads = 1,
                            .index_files = OM_WORDS(work->index), .classes_file = work->classes),
                 &dataset);
    status = status == OM_OK ? om_dataset_find_labels(dataset, &labels) : status;
    status = status == OM_OK ? om_record_read(dataset, 1, &record) : status;
    if (status == OM_OK && work->pack_as) {
        status = om_dataset_pack(dataset, work->pack_as, "out", NULL);
    }
    stop_failing(status);
    assert_int_equal(bad, 0);
    if (status == OM_OK) {
        *digest = work->pack_as ? digest_of_files("out*")
                                : (uint64_t)om_dataset_describe(dataset)->samples;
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
    job jobs[] = {
        {.path = "d"},
        {.path = "list", .classes = "names"},
        {.path = "x.gz", .index = "x.tfrecord.idx"},
        {.path = "x.re[c]"},
        {.path = "db", .pack_as = "recordio"},
    };
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
        fail_each_allocation(jobs[i].path, run, &jobs[i], EVERY_PATH);
    }
}

typedef struct encoding {
    const om_image *image;
    bool jpeg;
} encoding;

static om_status encode_and_decode(void *user, uint64_t *digest) {
    const encoding *how = user;
    size_t size = om_image_bytes(how->image);
    uint8_t *bytes = NULL;
    size_t length = 0;
    start_failing();
    om_status status =
        stop_failing(how->jpeg ? om_image_encode_jpeg(how->image, 100, &bytes, &length)
                               : om_image_encode_png(how->image, &bytes, &length));
    if (status == OM_OK) {
        om_image decoded;
        assert_ok(om_image_decode(bytes, length, 3, false, &decoded));
        assert_int_equal(om_image_bytes(&decoded), size);
        assert_true(how->jpeg || memcmp(decoded.pixels, how->image->pixels, size) == 0);
        *digest = om_hash_bytes(0, bytes, length);
        om_image_free(&decoded);
        om_free(bytes);
    }
    return status;
}

static void encoders_survive_any_failure(void **state) {
    (void)state;
    om_image image;
    assert_ok(om_image_create(200, 200, 3, &image));
    for (size_t i = 0; i < om_image_bytes(&image); i++) {
        image.pixels[i] = (uint8_t)(i * i >> 3);
    }
    fail_each_allocation("PNG", encode_and_decode, &(encoding){&image, false}, EVERY_PATH);
    fail_each_allocation("JPEG", encode_and_decode, &(encoding){&image, true}, EVERY_PATH);
    om_image_free(&image);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(data_sets_survive_any_failure),
        scratch_test(encoders_survive_any_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
