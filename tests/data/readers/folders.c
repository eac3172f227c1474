/* Class folders, their splits, and selections from them. */
#include "core/text.h"
#include "data/readers/fixtures.h"

#include <sys/stat.h>
#include <unistd.h>

static void clutter_is_passed_over(void **state) {
    (void)state;
    write_pictures(OM_WORDS("d/b/x y.JPG", "d/b/deep/er/z.jpeg", "d/b/a.png", "d/\xc3\xa9/1.Png",
                            "d/b/._a.png", "d/b/.cache/t.png", "d/.git/t.png", "d/__MACOSX/b/t.png",
                            "d/loose.png"));
    write_text("d/b/Thumbs.db", "");
    write_text("d/b/notes.jpg.txt", "");
    write_text("d/b/moving.gif", "GIF89a");
    write_text("d/README", "text");
    assert_int_equal(mkdir("d/a empty", 0777), 0);
    assert_int_equal(mkfifo("d/b/pipe.png", 0666), 0);
    assert_samples("d/", NULL,
                   "d/b/a.png=1|d/b/deep/er/z.jpeg=1|d/b/x y.JPG=1|d/\xc3\xa9/1.Png=2|");
    assert_classes("d", NULL, "0:a empty*0|1:b*3|2:\xc3\xa9*1|");

    om_dataset *dataset = must_open("d", NULL);
    assert_int_equal(om_dataset_describe(dataset)->left_out, 2);
    assert_non_null(strstr(om_dataset_describe(dataset)->first_left_out, "d/b/moving.gif"));
    om_dataset_release(dataset);
}

static void links_are_followed_but_not_round(void **state) {
    (void)state;
    write_pictures(OM_WORDS("d/a/1.png", "d/a/sub/2.png", "elsewhere/3.png"));
    const char *links[][2] = {
        {"../elsewhere", "d/b"},
        {".", "d/a/self"},
        {"..", "d/a/up"},
        {"../..", "d/a/top"},
        {"..", "d/a/sub/back"},
        {"sub", "d/a/alias"},
        {"loop", "d/a/loop"},
        {"../1.png", "d/a/sub/4.png"},
        {".", "d/c"},
    };
    for (size_t i = 0; i < sizeof links / sizeof *links; i++) {
        assert_int_equal(symlink(links[i][0], links[i][1]), 0);
    }
    assert_samples("d", NULL, "d/a/1.png=0|d/a/alias/2.png=0|d/a/alias/4.png=0|d/b/3.png=1|");
    assert_classes("d", NULL, "0:a*3|1:b*1|");
}

static void numbers_are_their_own_labels(void **state) {
    (void)state;
    write_pictures(OM_WORDS("d/10/a.png", "d/2/a.png", "d/007/a.png"));
    assert_classes("d", NULL, "2:2*1|7:007*1|10:10*1|");
    write_text("names", "2\ttwo\n7\tseven\n10\tten\n");
    assert_classes("d", OM_DATASET(.classes_file = "names"), "2:two*1|7:seven*1|10:ten*1|");
    write_pictures(OM_WORDS("d/7/a.png"));
    assert_fails(try_labels("d", NULL), OM_ERROR_FORMAT, "label 7 is \"7\" here, but \"007\"");
    write_pictures(OM_WORDS("d/x/a.png"));
    assert_classes("d", NULL, "0:007*1|1:10*1|2:2*1|3:7*1|4:x*1|");
}

static void a_classes_file_orders_the_names(void **state) {
    (void)state;
    write_pictures(OM_WORDS("d/ant/a.png", "d/bee/a.png"));
    const om_dataset_options *options = OM_DATASET(.classes_file = "names");
    write_text("names", "bee\nfly\nant\n");
    assert_samples("d", options, "d/ant/a.png=2|d/bee/a.png=0|");
    assert_classes("d", options, "0:bee*1|1:fly*0|2:ant*1|");
    write_text("names", "bee\nfly\n");
    assert_fails(try_labels("d", options), OM_ERROR_FORMAT, "\"ant\", which names does not list");
}

static void a_flat_folder_has_no_classes(void **state) {
    (void)state;
    assert_int_equal(mkdir("d", 0777), 0);
    assert_fails(try_labels("d", NULL), OM_ERROR_FORMAT, "d: it holds no images");
    assert_fails(try_labels("absent", NULL), OM_ERROR_IO, "absent: No such file");
    assert_fails(try_labels("absent*", NULL), OM_ERROR_IO, "no file matches");
    write_pictures(OM_WORDS("d/b.png", "d/a.png"));
    assert_int_equal(mkdir("d/empty", 0777), 0);
    assert_samples("d", NULL, "d/a.png=-1|d/b.png=-1|");
    assert_fails(try_labels("d", NULL), OM_ERROR_FORMAT, "a folder for each class");
    assert_fails(try_labels("d/a.png", NULL), OM_ERROR_FORMAT, "an image, not a data set");
}

static void assert_split(const char *path, om_split asked, om_split opened, bool has_validation) {
    om_dataset *dataset = must_open(path, OM_DATASET(.split = asked));
    assert_int_equal(om_dataset_describe(dataset)->split, opened);
    assert_int_equal(om_dataset_describe(dataset)->has_validation, has_validation);
    om_dataset_release(dataset);
}

static void splits_are_found(void **state) {
    (void)state;
    write_pictures(OM_WORDS("d/Train/a/1.png", "d/Train/c/1.png", "d/valid/b/1.png",
                            "d/valid/c/1.png", "d/plots/loss.png"));
    assert_classes("d", NULL, "0:a*1|1:b*1|2:c*2|");
    assert_samples("d", OM_DATASET(.split = OM_SPLIT_VALIDATION),
                   "d/valid/b/1.png=0|d/valid/c/1.png=1|");
    assert_split("d", OM_SPLIT_TRAIN, OM_SPLIT_TRAIN, true);
    assert_split("d/Train", OM_SPLIT_VALIDATION, OM_SPLIT_WHOLE, false);
    assert_split("d/[Tv]*", OM_SPLIT_VALIDATION, OM_SPLIT_VALIDATION, true);

    write_pictures(OM_WORDS("e/seg_train/a/1.png", "e/seg_test/a/1.png"));
    assert_split("e", OM_SPLIT_TRAIN, OM_SPLIT_TRAIN, false);
    assert_fails(try_labels("e", OM_DATASET(.split = OM_SPLIT_VALIDATION)), OM_ERROR_ARGUMENT,
                 "no validation split: to use another, give it, as in e/seg_test");

    write_pictures(OM_WORDS("f/train/1.png", "f/bus/1.png", "f/test tube/1.png"));
    assert_classes("f", OM_DATASET(.split = OM_SPLIT_TRAIN), "0:bus*1|1:test tube*1|2:train*1|");
}

static void bad_images_are_reported_once(void **state) {
    (void)state;
    write_pictures(OM_WORDS("d/a/1.png", "d/b/1.png"));
    write_text("d/a/2.png", "<html>");
    assert_int_equal(symlink("gone", "d/b/2.png"), 0);
    const om_inspection *found = NULL;
    om_dataset *dataset = must_open("d", NULL);
    assert_fails(om_dataset_inspect(dataset, &found), OM_ERROR_FORMAT, "d/a/2.png: not a JPEG");
    om_dataset_release(dataset);

    int bad = 0;
    dataset = must_open("d", OM_DATASET(.on_bad = count_bad, .user = &bad, .threads = 3));
    assert_ok(om_dataset_inspect(dataset, &found));
    assert_int_equal(found->bad, 2);
    assert_int_equal(om_inspection_class(found, 1)->samples, 1);
    assert_null(om_inspection_class(found, 2));
    assert_true(om_dataset_skips(dataset, 3, OM_ERROR_IO, "again"));
    assert_false(om_dataset_skips(dataset, 0, OM_ERROR_MEMORY, "no fault of the sample's"));
    assert_int_equal(bad, 2);
    om_dataset_release(dataset);
}

static void selections_outlive_their_data_and_its_folder(void **state) {
    (void)state;
    write_pictures(OM_WORDS("d/a/1.png", "d/b/2.png", "d/c/3.png"));
    om_dataset *whole = must_open("d", NULL);
    om_dataset *some = NULL;
    om_dataset *one = NULL;
    assert_fails(om_dataset_select(whole, 1, (int64_t[]){3}, NULL, &some), OM_ERROR_ARGUMENT,
                 "no sample 3");
    assert_ok(om_dataset_select(whole, 2, (int64_t[]){2, 1}, (int32_t[]){7, 8}, &some));
    assert_ok(om_dataset_select(some, 1, (int64_t[]){1}, NULL, &one));
    om_dataset_release(whole);
    om_dataset_release(some);

    om_bytes expected = read_file("d/b/2.png");
    om_sample sample = {0};
    assert_int_equal(chdir("/"), 0);
    assert_ok(om_dataset_read(one, 0, &sample));
    assert_int_equal(sample.label, 8);
    assert_int_equal(sample.length, expected.length);
    assert_memory_equal(sample.bytes, expected.bytes, expected.length);
    om_sample_free(&sample);
    om_bytes_free(&expected);
    om_dataset_release(one);
}

static void a_selection_keeps_the_label_of_a_sample_skipped_before(void **state) {
    (void)state;
    write_pictures(OM_WORDS("d/a/1.png"));
    write_text("d/b/1.png", "<html>");
    int bad = 0;
    om_dataset *whole = must_open("d", OM_DATASET(.on_bad = count_bad, .user = &bad));
    assert_true(om_dataset_skips(whole, 1, OM_ERROR_FORMAT, "as in an earlier run"));
    om_dataset *some = NULL;
    assert_ok(om_dataset_select(whole, 2, (int64_t[]){0, 1}, (int32_t[]){7, 8}, &some));
    const om_dataset_labels *labels = NULL;
    assert_ok(om_dataset_find_labels(some, &labels));
    assert_int_equal(labels->of_sample[1], 8);
    assert_int_equal(labels->class_count, 2);
    const om_inspection *found = NULL;
    assert_ok(om_dataset_inspect(some, &found));
    assert_int_equal(found->bad, 1);
    om_dataset_release(some);
    om_dataset_release(whole);
}

static void what_lies_beside_the_splits_is_counted(void **state) {
    (void)state;
    write_pictures(OM_WORDS("d/train/a/1.png", "d/val/a/1.png", "d/train_extra/a/1.png", "d/1.png",
                            "d/.cache/1.png"));
    om_dataset *dataset = must_open("d", OM_DATASET(.split = OM_SPLIT_TRAIN));
    assert_int_equal(om_dataset_describe(dataset)->samples, 1);
    assert_int_equal(om_dataset_describe(dataset)->left_out, 2);
    assert_non_null(strstr(om_dataset_describe(dataset)->first_left_out, "d/train_extra: "));
    om_dataset_release(dataset);
}

static void splits_do_not_pass_for_classes_nor_classes_for_splits(void **state) {
    (void)state;
    write_pictures(OM_WORDS("a/train/x/1.png", "a/dev/x/1.png"));
    assert_split("a", OM_SPLIT_VALIDATION, OM_SPLIT_VALIDATION, true);
    write_pictures(OM_WORDS("a/val/x/1.png"));
    assert_samples("a", OM_DATASET(.split = OM_SPLIT_VALIDATION), "a/val/x/1.png=0|");
    write_pictures(OM_WORDS("b/train/x/1.png", "b/holdout/x/1.png"));
    assert_fails(try_labels("b", NULL), OM_ERROR_ARGUMENT, "give b/train as the data");
    write_pictures(OM_WORDS("c/seg_train/seg_train/x/1.png", "c/seg_test/seg_test/x/1.png",
                            "c/seg_pred/1.png"));
    assert_fails(try_labels("c", NULL), OM_ERROR_ARGUMENT, "give c/seg_train as the data");
    write_pictures(OM_WORDS("d/bus/1.png", "d/car/1.png", "d/test/1.png", "d/train/1.png"));
    assert_classes("d", NULL, "0:bus*1|1:car*1|2:test*1|3:train*1|");
    write_pictures(OM_WORDS("e/cat/indoors/1.png", "e/dog/indoors/1.png"));
    assert_classes("e", NULL, "0:cat*1|1:dog*1|");
}

static void a_saved_model_is_no_class(void **state) {
    (void)state;
    write_pictures(OM_WORDS("d/a/1.png", "d/b/1.png"));
    write_text("d/a/model.safetensors", "");
    write_text("d/done/model.safetensors", "");
    write_text("d/stopped/checkpoint.safetensors", "");
    assert_classes("d", NULL, "0:a*1|1:b*1|");
}

static void one_name_in_two_spellings_is_refused(void **state) {
    (void)state;
    write_pictures(OM_WORDS("d/Cat/1.png", "d/cat/1.png", "e/A/1.png", "e/a/1.png"));
    assert_fails(try_labels("d", NULL), OM_ERROR_FORMAT, "\"cat\" is spelt in two ways");
    write_text("names", "cat\nCat\n");
    assert_classes("d", OM_DATASET(.classes_file = "names"), "0:cat*1|1:Cat*1|");
    assert_classes("e", NULL, "0:A*1|1:a*1|");
    write_pictures(OM_WORDS("e/a /1.png"));
    assert_fails(try_labels("e", NULL), OM_ERROR_FORMAT, "\"a\" is spelt in two ways");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(clutter_is_passed_over),
        scratch_test(links_are_followed_but_not_round),
        scratch_test(numbers_are_their_own_labels),
        scratch_test(a_classes_file_orders_the_names),
        scratch_test(a_flat_folder_has_no_classes),
        scratch_test(splits_are_found),
        scratch_test(what_lies_beside_the_splits_is_counted),
        scratch_test(splits_do_not_pass_for_classes_nor_classes_for_splits),
        scratch_test(a_saved_model_is_no_class),
        scratch_test(one_name_in_two_spellings_is_refused),
        scratch_test(bad_images_are_reported_once),
        scratch_test(selections_outlive_their_data_and_its_folder),
        scratch_test(a_selection_keeps_the_label_of_a_sample_skipped_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
