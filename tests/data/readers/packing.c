/* What packing keeps, and what it leaves alone. */
#include "core/path.h"
#include "core/text.h"
#include "data/readers/fixtures.h"

#include <ommat/operators.h>

#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const *const formats = OM_WORDS("tfrecord", "recordio", "lmdb");

/* A .classes file by hand, for the file of so many records at path. */
static void write_packed_classes(const char *path, int records, const char *lines) {
    struct stat file;
    assert_int_equal(stat(path, &file), 0);
    om_path name;
    char text[256];
    assert_ok(om_path_format(&name, "%s.classes", path));
    snprintf(text, sizeof text,
             "# ommat classes 1: label, name, WordNet id\n# For %d records in %ld bytes.\n%s",
             records, (long)file.st_size, lines);
    write_text(name.text, text);
}

static void names_survive_every_format(void **state) {
    (void)state;
    write_pictures(OM_WORDS("d/b\tc%41/1.png", "d/b\tc%41/2.png", "d/caf\xe9 /1.png"));
    assert_int_equal(mkdir("d/a", 0777), 0);
    const char *from = "d";
    for (const char *const *format = formats; *format; from = *format++) {
        must_pack(from, *format, *format);
        assert_classes(*format, NULL, "0:a*0|1:b\tc%41*2|2:caf\xe9 *1|");
    }
    assert_int_equal(unlink("tfrecord.classes"), 0);
    assert_classes("tfrecord", NULL, "1:b\tc%41*2|2:caf\xe9 *1|");

    write_text("names", "b\tc%41\na\nc\n");
    assert_fails(try_labels("lmdb", OM_DATASET(.classes_file = "names")), OM_ERROR_FORMAT,
                 "it has \"a\" as label 0");
    write_packed_classes("recordio", 3, "1\tother\n");
    assert_fails(try_labels("recordio", NULL), OM_ERROR_FORMAT, "label 2, which the .classes file");
}

static void files_that_number_classes_differently_do_not_mix(void **state) {
    (void)state;
    write_pictures(OM_WORDS("one/ant/1.png", "one/bee/1.png", "two/bee/1.png"));
    must_pack("one", "tfrecord", "both/1");
    must_pack("two", "tfrecord", "both/2");
    assert_fails(try_labels("both", NULL), OM_ERROR_FORMAT, "label 0 is \"bee\" here, but \"ant\"");
    assert_int_equal(unlink("both/2.classes"), 0);
    assert_fails(try_labels("both", NULL), OM_ERROR_FORMAT, "but both/2 has none");
    assert_int_equal(unlink("both/1.classes"), 0);
    assert_fails(try_labels("both", NULL), OM_ERROR_FORMAT, "give a classes file");
    write_text("names", "small\nlarge\n");
    assert_classes("both", OM_DATASET(.classes_file = "names"), "0:small*2|1:large*1|");
    must_pack("two", "recordio", "both/3");
    assert_fails(try_labels("both", NULL), OM_ERROR_ARGUMENT, "both/3 has the format recordio");
}

static void names_do_not_cover_other_files(void **state) {
    (void)state;
    write_pictures(OM_WORDS("d/ant/1.png", "d/bee/1.png"));
    write_text("list", "d/bee/1.png 0\n");
    must_pack("d", "recordio", "both/1.rec");
    must_pack("list", "recordio", "both/2.rec");
    assert_fails(try_labels("both", NULL), OM_ERROR_FORMAT, "but both/2.rec has none");
    write_text("names", "ant\nbee\n");
    assert_classes("both", OM_DATASET(.classes_file = "names"), "0:ant*2|1:bee*1|");
}

static void names_do_not_outlive_their_records(void **state) {
    (void)state;
    write_pictures(OM_WORDS("old/ant/1.png", "old/bee/1.png"));
    write_picture("new/cat/1.png", 1, 60);
    write_picture("new/dog/1.png", 2, 60);
    const char *files[][4] = {{"a/data.tfrecord", "b/data.tfrecord", "a/", "b/"},
                              {"a/data.rec", "b/data.rec", "a/", "b/"},
                              {"c/data.mdb", "d/data.mdb", "c/", "d/"}};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        const char *path = files[i][0];
        must_pack("old", formats[i], files[i][2]);
        must_pack("new", formats[i], files[i][3]);
        assert_int_equal(rename(files[i][1], path), 0);
        assert_fails(try_labels(path, NULL), OM_ERROR_FORMAT, "the record file has changed");
        write_packed_classes(path, 1, "0\tcat\n1\tdog\n");
        assert_fails(try_labels(path, NULL), OM_ERROR_FORMAT, "line 2 \"# For 2 records in");
        write_packed_classes(path, 2, "0\tcat\n1\tdog\n");
        assert_classes(path, NULL, "0:cat*1|1:dog*1|");
    }
    int bad = 0;
    assert_int_equal(truncate("a/data.rec", 15000), 0);
    assert_classes("a/data.rec", OM_DATASET(.on_bad = count_bad, .user = &bad), "0:cat*1|1:dog*0|");
    write_text("a/data.rec.classes", "# ommat classes 1: label, name, WordNet id\n0\tcat\n");
    assert_fails(try_labels("a/data.rec", OM_DATASET(.on_bad = count_bad, .user = &bad)),
                 OM_ERROR_FORMAT, "which records it is for");
}

static bool may_count_from_one(const char *path) {
    om_dataset *dataset = must_open(path, NULL);
    const om_dataset_labels *labels = NULL;
    assert_ok(om_dataset_find_labels(dataset, &labels));
    bool may = labels->may_count_from_one;
    om_dataset_release(dataset);
    return may;
}

static void doubt_about_the_first_label_survives(void **state) {
    (void)state;
    write_pictures(OM_WORDS("a.png"));
    write_text("list", "a.png 1\na.png 1000\n");
    must_pack("list", "tfrecord", "ours");
    assert_false(may_count_from_one("ours"));
    assert_int_equal(rename("ours", "theirs"), 0);
    assert_true(may_count_from_one("theirs"));
    must_pack("theirs", "lmdb", "again");
    assert_true(may_count_from_one("again"));
    write_pictures(OM_WORDS("d/1/a.png", "d/2/a.png"));
    must_pack("d", "lmdb", "again");
    assert_true(may_count_from_one("again"));
}

static void splits_stay_apart_under_one_numbering(void **state) {
    (void)state;
    write_pictures(OM_WORDS("d/train/a/1.png", "d/train/b/1.png", "d/val/b/1.png", "d/test/1.png"));
    for (const char *const *format = formats; *format; format++) {
        must_pack("d", *format, *format);
        assert_classes(*format, OM_DATASET(.split = OM_SPLIT_TRAIN), "0:a*1|1:b*1|");
        assert_classes(*format, OM_DATASET(.split = OM_SPLIT_VALIDATION), "0:a*0|1:b*1|");
        assert_fails(try_labels(*format, NULL), OM_ERROR_FORMAT, "/test");
    }
}

static om_batch *first_batch(const char *path) {
    om_dataset *dataset = must_open(path, NULL);
    om_pipeline *pipeline = NULL;
    assert_ok(om_pipeline_create(OM_PIPELINE(.seed = 5, .batch_size = 12), &pipeline));
    om_stream *records = om_pipe_read(pipeline, dataset, OM_READER(.shuffle = true));
    om_stream *images =
        om_pipe_random_crop(pipeline, om_pipe_decode(pipeline, records, NULL), NULL);
    images = om_pipe_resize(pipeline, images, 8, 8, NULL);
    om_stream *labels = om_pipe_labels(pipeline, records);
    assert_ok(om_pipeline_build(pipeline, 2, (om_stream *[]){images, labels}));
    om_batch *batch = NULL;
    assert_ok(om_pipeline_next(pipeline, &batch));
    assert_int_equal(batch->count, 12);
    om_pipeline_destroy(pipeline);
    om_dataset_release(dataset);
    return batch;
}

static void all_readers_give_the_same_batch(void **state) {
    (void)state;
    FILE *list = fopen("list", "we");
    assert_non_null(list);
    for (int i = 0; i < 12; i++) {
        om_path path;
        assert_ok(om_path_format(&path, "d/c%d/%02d.png", i / 4, i));
        write_picture(path.text, (uint64_t)i, 10 + i);
        fprintf(list, "%s %d\n", path.text, i / 4);
    }
    assert_int_equal(fclose(list), 0);
    for (const char *const *format = formats; *format; format++) {
        must_pack("d", *format, *format);
    }
    om_batch *expected = first_batch("d");
    for (const char *const *path = OM_WORDS("list", "tfrecord", "recordio", "lmdb"); *path;
         path++) {
        om_batch *batch = first_batch(*path);
        size_t bytes[] = {sizeof(float[12][8][8][3]), sizeof(int64_t[12])};
        for (int i = 0; i < 2; i++) {
            assert_memory_equal(om_tensor_data(batch->outputs[i]),
                                om_tensor_data(expected->outputs[i]), bytes[i]);
        }
        om_batch_release(batch);
    }
    om_batch_release(expected);
}

static om_status try_pack(const char *from, const om_dataset_options *options, const char *format,
                          const char *to) {
    om_dataset *dataset = must_open(from, options);
    om_status status = om_dataset_pack(dataset, format, to, NULL);
    om_dataset_release(dataset);
    return status;
}

static void the_input_is_never_overwritten(void **state) {
    (void)state;
    write_pictures(OM_WORDS("d/a/1.png", "d/b/1.png"));
    write_text("list", "d/a/1.png 0\n");
    must_pack("d", "recordio", "x.rec");
    must_pack("d", "lmdb", "db");
    assert_int_equal(symlink("x.rec", "alias"), 0);
    const char *cases[][4] = {
        {"x.rec", "recordio", "./x.rec", "part of the input"},
        {"x.rec", "recordio", "alias", "part of the input"},
        {"x.rec", "tfrecord", "x", "x.idx is part of the input"},
        {"db", "lmdb", "db/", "part of the input"},
        {"list", "tfrecord", "list", "part of the input"},
        {"list", "tfrecord", "d/a/1.png", "exists and is not in the format tfrecord"},
        {"list", "lmdb", "x.rec", "is a file, but this output is a folder"},
        {"d", "lmdb", "db/../d/new/deeper", "inside the input"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_fails(try_pack(cases[i][0], NULL, cases[i][1], cases[i][2]), OM_ERROR_ARGUMENT,
                     cases[i][3]);
    }
    assert_classes("x.rec", NULL, "0:a*1|1:b*1|");
    must_pack("list", "recordio", "x.rec");
    assert_classes("x.rec", NULL, "0:*1|");
}

static void files_of_other_data_are_not_replaced(void **state) {
    (void)state;
    write_pictures(OM_WORDS("d/a/1.png"));
    must_pack("d", "tfrecord", "x.tfrecord");
    must_pack("d", "tfrecord", "x.tfrecord");
    must_pack("d", "recordio", "x.rec");
    assert_fails(try_pack("d", NULL, "tfrecord", "x"), OM_ERROR_ARGUMENT, "x.idx exists");
    assert_int_equal(rename("x.tfrecord.idx", "x.idx"), 0);
    assert_fails(try_pack("d", NULL, "recordio", "x.rec"), OM_ERROR_ARGUMENT, "x.idx exists");
    assert_classes("x.tfrecord", OM_DATASET(.index_files = OM_WORDS("x.idx")), "0:a*1|");
    write_text("y.classes", "mine\n");
    assert_fails(try_pack("d", NULL, "tfrecord", "y"), OM_ERROR_ARGUMENT, "y.classes exists");
}

static void no_earlier_split_stays_among_new_ones(void **state) {
    (void)state;
    write_pictures(OM_WORDS("d/train/a/1.png", "d/val/a/1.png", "e/train/b/1.png"));
    for (const char *const *format = formats; *format; format++) {
        must_pack("d", *format, *format);
        assert_fails(try_pack("e", NULL, *format, *format), OM_ERROR_ARGUMENT, "/val");
        assert_fails(try_pack("e/train", NULL, *format, *format), OM_ERROR_ARGUMENT, "would stay");
        must_pack("d", *format, *format);
    }
}

static void a_folder_gets_no_second_format(void **state) {
    (void)state;
    write_pictures(OM_WORDS("d/train/a/1.png", "d/val/a/1.png"));
    for (const char *const *first = formats; *first; first++) {
        must_pack("d", *first, *first);
        for (const char *const *second = formats; *second; second++) {
            if (second != first) {
                assert_fails(try_pack("d", NULL, *second, *first), OM_ERROR_ARGUMENT,
                             "a data set has only one");
            }
        }
        assert_classes(*first, NULL, "0:a*2|");
    }
    assert_fails(try_pack("d/train", NULL, "lmdb", "recordio"), OM_ERROR_ARGUMENT,
                 "train.rec has the format recordio");
}

static void a_failed_move_restores_the_old_files(void **state) {
    (void)state;
    write_pictures(OM_WORDS("old/ant/1.png", "d/train/bee/1.png", "d/val/bee/1.png"));
    must_pack("old", "lmdb", "out/val_lmdb");
    write_text("out/train_lmdb", "in the way, once val_lmdb has its new files");
    assert_fails(try_pack("d", NULL, "lmdb", "out"), OM_ERROR_IO, "cannot write out/train_lmdb");
    assert_classes("out/val_lmdb", NULL, "0:ant*1|");
    assert_int_equal(unlink("out/train_lmdb"), 0);
    must_pack("d", "lmdb", "out");
    assert_classes("out/val_lmdb", NULL, "0:bee*1|");
    glob_t hidden = {0};
    assert_int_equal(glob("out/.ommat*", 0, NULL, &hidden), GLOB_NOMATCH);
}

static bool cancel_packing(const char *activity, int64_t done, int64_t total, void *user) {
    (void)done, (void)total, (void)user;
    return strcmp(activity, "Packing") != 0;
}

static void a_failure_leaves_nothing(void **state) {
    (void)state;
    write_pictures(OM_WORDS("d/train/a/1.png", "d/val/a/1.png"));
    write_text("d/val/a/2.png", "");
    assert_int_equal(mkdir("out", 0777), 0);
    for (const char *const *format = formats; *format; format++) {
        assert_fails(try_pack("d", NULL, *format, "out/new/x"), OM_ERROR_FORMAT, "d/val/a/2.png");
        assert_fails(
            try_pack("d/train", OM_DATASET(.on_progress = cancel_packing), *format, "out/x"),
            OM_ERROR_CANCELLED, "cancelled");
    }
    assert_int_equal(rmdir("out"), 0);
    int bad = 0;
    assert_ok(try_pack("d/val", OM_DATASET(.on_bad = count_bad, .user = &bad), "lmdb", "x"));
    assert_int_equal(bad, 1);
    assert_classes("x", NULL, "0:a*1|");
}

static void labels_that_a_format_cannot_hold_are_refused(void **state) {
    (void)state;
    write_pictures(OM_WORDS("a.png"));
    write_text("list", "a.png 16777217\n");
    assert_fails(try_pack("list", NULL, "recordio", "x"), OM_ERROR_LIMIT, "none is 16777217");
    write_text("list", "a.png 1 2\n");
    assert_fails(try_pack("list", NULL, "lmdb", "x"), OM_ERROR_UNSUPPORTED, "a.png: its labels");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(names_survive_every_format),
        scratch_test(files_that_number_classes_differently_do_not_mix),
        scratch_test(names_do_not_cover_other_files),
        scratch_test(names_do_not_outlive_their_records),
        scratch_test(doubt_about_the_first_label_survives),
        scratch_test(splits_stay_apart_under_one_numbering),
        scratch_test(all_readers_give_the_same_batch),
        scratch_test(the_input_is_never_overwritten),
        scratch_test(files_of_other_data_are_not_replaced),
        scratch_test(no_earlier_split_stays_among_new_ones),
        scratch_test(a_folder_gets_no_second_format),
        scratch_test(a_failed_move_restores_the_old_files),
        scratch_test(a_failure_leaves_nothing),
        scratch_test(labels_that_a_format_cannot_hold_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
