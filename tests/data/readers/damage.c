/* Record files that are cut, overwritten, shortened and lengthened at seeded places. */
#include "core/arithmetic.h"
#include "core/path.h"
#include "core/random.h"
#include "core/text.h"
#include "data/readers/fixtures.h"
#include "data/readers/handle.h"

#include <unistd.h>

enum { PICTURES = 24, TRIALS = 600 };

typedef enum harm { CUT, FLIP, ZERO, DELETE, INSERT, HARMS } harm;

typedef struct original {
    om_bytes file, pictures[PICTURES];
    om_extent spans[PICTURES];
} original;

/* The pictures fill several of LMDB's pages, and one needs pages of its own. */
static void make_original(const char *format, const char *out, const char *file, original *made) {
    for (int i = 0; i < PICTURES; i++) {
        om_path path;
        assert_ok(om_path_format(&path, "d/%d/%02d.png", i / 8, i));
        write_picture(path.text, (uint64_t)i, i == 5 ? 40 : 2 + i % 9);
        made->pictures[i] = read_file(path.text);
    }
    must_pack("d", format, out);
    made->file = read_file(file);
    om_dataset *dataset = must_open(file, NULL);
    memcpy(made->spans, dataset->sources[0].spans.bytes, sizeof made->spans);
    om_dataset_release(dataset);
}

static void free_original(original *made) {
    om_bytes_free(&made->file);
    for (int i = 0; i < PICTURES; i++) {
        om_bytes_free(&made->pictures[i]);
    }
}

/* Writes a harmed copy, and returns which of the file's bytes that touched. */
static om_extent write_harmed(const char *path, const om_bytes *file, uint64_t trial, size_t at) {
    harm kind = (harm)(trial % HARMS);
    size_t length = kind == FLIP ? 1 : 1 + om_random_bits(trial, 1) % (trial % 2 ? 7 : 300);
    length =
        (size_t)om_min(kind == CUT ? INT64_MAX : (int64_t)length, (int64_t)(file->length - at));
    om_bytes copy = {0};
    assert_ok(om_bytes_append(&copy, file->bytes, at));
    for (size_t i = 0; kind != CUT && kind != DELETE && i < length; i++) {
        uint8_t bits = (uint8_t)om_random_bits(trial, 2 + i);
        uint8_t byte = kind == FLIP ? file->bytes[at] ^ 1 << bits % 8 : kind == ZERO ? 0 : bits;
        assert_ok(om_bytes_append(&copy, &byte, 1));
    }
    size_t rest = kind == INSERT ? at : at + length;
    assert_ok(om_bytes_append(&copy, file->bytes + rest, file->length - rest));
    write_bytes(path, copy.bytes, copy.length);
    om_bytes_free(&copy);
    return (om_extent){(int64_t)at, kind == INSERT ? 0 : (int64_t)length};
}

typedef struct outcome {
    om_status opened;
    int reports;
    int strange; /* Samples that read well, but are none of the originals. */
    bool recovered[PICTURES];
} outcome;

static bool check_report(const char *message, void *reports) {
    assert_true(om_starts_with(message, "x"));
    assert_non_null(strstr(message, ": offset "));
    return count_bad(message, reports);
}

static void note_sample(const original *made, const om_sample *sample, outcome *result) {
    for (int i = 0; sample->bytes && i < PICTURES; i++) {
        const om_bytes *picture = &made->pictures[i];
        if (sample->label == i / 8 && sample->length == picture->length &&
            memcmp(sample->bytes, picture->bytes, picture->length) == 0) {
            assert_false(result->recovered[i]);
            result->recovered[i] = true;
            return;
        }
    }
    result->strange++;
}

static outcome read_harmed(const char *path, const original *made) {
    outcome result = {0};
    om_dataset *dataset = NULL;
    om_sample sample = {0};
    result.opened = try_open(
        path, OM_DATASET(.on_bad = check_report, .user = &result.reports, .threads = 1), &dataset);
    assert_true(result.opened == OM_OK || om_starts_with(om_last_error(), "x"));
    for (int64_t i = 0; dataset && i < om_dataset_describe(dataset)->samples; i++) {
        om_status status = om_dataset_read(dataset, i, &sample);
        if (status == OM_OK) {
            note_sample(made, &sample, &result);
        } else {
            assert_true(om_dataset_skips(dataset, i, status, om_last_error()));
        }
    }
    om_sample_free(&sample);
    om_dataset_release(dataset);
    return result;
}

/* Half of the harm goes to where a record starts. */
static size_t pick_place(const original *made, uint64_t trial) {
    uint64_t bits = om_random_bits(trial, 0);
    return trial / HARMS % 2 ? bits % made->file.length
                             : (size_t)made->spans[bits % PICTURES].offset + (bits >> 32) % 12;
}

static void harm_framed_records(const char *format, const char *path, bool checksummed) {
    original made;
    make_original(format, "sound", "sound", &made);
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        om_extent harmed = write_harmed(path, &made.file, trial, pick_place(&made, trial));
        outcome result = read_harmed(path, &made);
        int lost = 0;
        bool whole_records = false;
        for (int i = 0; i < PICTURES; i++) {
            const om_extent *span = &made.spans[i];
            bool touched = harmed.offset < span->offset + span->size &&
                           harmed.offset + harmed.size > span->offset;
            if (!touched && !result.recovered[i]) {
                fail_msg("trial %d lost record %d, which was not harmed", (int)trial, i);
            }
            lost += !result.recovered[i];
            whole_records |= trial % HARMS == CUT && harmed.offset == span->offset;
        }
        if (lost > result.strange && !result.reports && !whole_records && result.opened == OM_OK) {
            fail_msg("trial %d lost %d records in silence", (int)trial, lost);
        }
        assert_true(!checksummed || result.strange == 0);
    }
    free_original(&made);
}

static void tfrecord_loses_only_what_is_harmed(void **state) {
    (void)state;
    harm_framed_records("tfrecord", "x.tfrecord", true);
}

static void recordio_loses_only_what_is_harmed(void **state) {
    (void)state;
    harm_framed_records("recordio", "x.rec", false);
}

static void recordio_finds_a_length_that_swallows_a_record(void **state) {
    (void)state;
    original made;
    make_original("recordio", "x.rec", "x.rec", &made);
    uint32_t length = (uint32_t)(made.spans[0].size + made.spans[1].size - 8);
    memcpy(made.file.bytes + 4, &length, sizeof length);
    write_bytes("x.rec", made.file.bytes, made.file.length);
    outcome result = read_harmed("x.rec", &made);
    assert_int_equal(result.reports, 1);
    assert_int_equal(result.strange, 0);
    free_original(&made);
}

static void gzip_yields_nothing_false(void **state) {
    (void)state;
    original made;
    make_original("tfrecord", "sound", "sound", &made);
    write_gzip("sound.gz", &made.file);
    om_bytes packed = read_file("sound.gz");
    for (uint64_t trial = 0; trial < TRIALS / 4; trial++) {
        write_harmed("x.gz", &packed, trial, om_random_bits(trial, 0) % packed.length);
        outcome result = read_harmed("x.gz", &made);
        assert_int_equal(result.strange, 0);
        assert_true(result.opened != OM_OK || result.reports > 0 ||
                    !memchr(result.recovered, false, PICTURES));
    }
    om_bytes_free(&packed);
    free_original(&made);
}

/* Most of the harm goes to the headers of pages and of nodes. */
static void lmdb_is_refused_or_read_in_full(void **state) {
    (void)state;
    original made;
    make_original("lmdb", "sound", "sound/data.mdb", &made);
    int refused = 0;
    for (uint64_t trial = 0; trial < (uint64_t)3 * TRIALS; trial++) {
        uint64_t bits = om_random_bits(trial, 0);
        size_t page = bits % made.file.length / 4096 * 4096;
        size_t places[] = {bits % made.file.length, page + (bits >> 32) % 160,
                           page + 4095 - (bits >> 32) % 40,
                           (size_t)made.spans[bits % PICTURES].offset - 18 + (bits >> 32) % 8};
        write_harmed("x/data.mdb", &made.file, trial, places[trial / HARMS % 4]);
        outcome result = read_harmed("x", &made);
        int seen = result.reports + result.strange;
        for (int i = 0; i < PICTURES; i++) {
            seen += result.recovered[i];
        }
        assert_int_equal(seen, result.opened == OM_OK ? PICTURES : 0);
        refused += result.opened != OM_OK;
    }
    assert_in_range(refused, TRIALS, 3 * TRIALS - 100);
    free_original(&made);
}

static void idx_must_have_the_size_that_it_states(void **state) {
    (void)state;
    uint8_t images[16 + 3 * 4] = {0, 0, 8, 3, 0, 0, 0, 3, 0, 0, 0, 2, 0, 0, 0, 2};
    uint8_t labels[] = {0, 0, 8, 1, 0, 0, 0, 3, 4, 0, 4};
    const char *paths[] = {"x-images-idx3-ubyte", "x-labels-idx1-ubyte"};
    om_bytes files[] = {{images, sizeof images, 0}, {labels, sizeof labels, 0}};
    for (uint64_t trial = 0; trial < TRIALS / 2; trial++) {
        size_t which = trial / HARMS % 2;
        size_t at = om_random_bits(trial, 0) % files[which].length;
        write_bytes(paths[!which], files[!which].bytes, files[!which].length);
        write_harmed(paths[which], &files[which], trial, at);
        om_bytes harmed = read_file(paths[which]);
        bool sound = harmed.length == files[which].length &&
                     memcmp(harmed.bytes, files[which].bytes, which ? 8 : 16) == 0;
        assert_int_equal(try_labels(paths[0], NULL) == OM_OK, sound);
        om_bytes_free(&harmed);
    }
}

static void an_index_must_fit_its_file(void **state) {
    (void)state;
    for (const char *const *format = OM_WORDS("tfrecord", "recordio"); *format; format++) {
        original made;
        make_original(*format, *format, *format, &made);
        om_path path;
        assert_ok(om_path_format(&path, "%s.idx", *format));
        om_bytes index = read_file(path.text);
        for (uint64_t trial = 0; trial < TRIALS / 4; trial++) {
            write_harmed("x.idx", &index, trial, om_random_bits(trial, 0) % index.length);
            om_dataset *dataset = NULL;
            const om_dataset_labels *labels = NULL;
            if (try_open(*format, OM_DATASET(.index_files = OM_WORDS("x.idx"), .threads = 1),
                         &dataset) == OM_OK &&
                om_dataset_find_labels(dataset, &labels) == OM_OK) {
                assert_int_equal(om_dataset_describe(dataset)->samples, PICTURES);
            } else {
                assert_non_null(strstr(om_last_error(), dataset ? "offset" : "x.idx"));
            }
            om_dataset_release(dataset);
        }
        om_bytes_free(&index);
        free_original(&made);
    }
}

static void a_damaged_shard_stays_in_its_folder(void **state) {
    (void)state;
    original made;
    make_original("tfrecord", "x/part-0", "x/part-0", &made);
    made.file.bytes[0] ^= 1;
    write_bytes("x/part-1", made.file.bytes, made.file.length);
    assert_int_equal(link("x/part-0.classes", "x/part-1.classes"), 0);
    write_text("x/README", "Two shards.");
    assert_fails(try_labels("x", NULL), OM_ERROR_FORMAT, "x/part-1: offset 0: the record's length");
    int bad = 0;
    assert_classes("x/*", OM_DATASET(.on_bad = count_bad, .user = &bad), "0:0*15|1:1*16|2:2*16|");
    assert_int_equal(bad, 1);
    free_original(&made);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(tfrecord_loses_only_what_is_harmed),
        scratch_test(recordio_loses_only_what_is_harmed),
        scratch_test(recordio_finds_a_length_that_swallows_a_record),
        scratch_test(lmdb_is_refused_or_read_in_full),
        scratch_test(idx_must_have_the_size_that_it_states),
        scratch_test(an_index_must_fit_its_file),
        scratch_test(a_damaged_shard_stays_in_its_folder),
        scratch_test(gzip_yields_nothing_false),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
