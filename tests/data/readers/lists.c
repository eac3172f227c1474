/* File lists, and the files that name their classes. */
#include "core/text.h"
#include "data/readers/fixtures.h"

static void write_two_pictures(void) {
    write_pictures(OM_WORDS("d/i/a b.jpg", "d/i/c,1.PNG"));
}

static void every_spelling_reads_alike(void **state) {
    (void)state;
    write_two_pictures();
    for (const char *const *text = OM_WORDS(
             "i/a b.jpg 3\ni/c,1.PNG 10\n", "i/a b.jpg\t3\ri/c,1.PNG\t10",
             "\xef\xbb\xbfi/a b.jpg 3\r\n\r\n \t\r\n  i/c,1.PNG   10  \r\n",
             "file,label\ni/a b.jpg,3,\n,,\n\"i/c,1.PNG\",\"10\"\n",
             "# Made today\n\nPath;Class\ni\\a b.jpg ; 3.0\n#i/x.jpg;4\ni\\c,1.PNG;1.0e+01\n",
             "Class,File\n3,i/a b.jpg\n10,\"i/c,1.PNG\"\n",
             "\tnote\tpath\tlabel\n0\t\ti/a b.jpg\t3\n\t\t\t\n1\tx.png\ti/c,1.PNG\t10\n",
             "7\t3.000000\ti/a b.jpg\n8\t10.000000\ti/c,1.PNG\n");
         *text; text++) {
        write_text("d/list", *text);
        assert_samples("d/list", NULL, "d/i/a b.jpg=3|d/i/c,1.PNG=10|");
        assert_classes("d/list", NULL, "3:*1|10:*1|");
    }
}

static void labels_may_be_names(void **state) {
    (void)state;
    write_two_pictures();
    write_text("list", "a b.jpg tench, Tinca tinca\nc,1.PNG\tgreat dane\na b.jpg,\"great dane\"\n");
    const om_dataset_options *options = OM_DATASET(.file_root = "d/i");
    assert_samples("list", options, "d/i/a b.jpg=1|d/i/c,1.PNG=0|d/i/a b.jpg=0|");
    assert_classes("list", options, "0:great dane*2|1:tench, Tinca tinca*1|");
    assert_fails(try_labels("list", NULL), OM_ERROR_IO, "not there, such as a b.jpg");
}

static void accents_find_their_files_in_either_form(void **state) {
    (void)state;
    write_pictures(OM_WORDS("\xc3\xa9.png", "u\xcc\x88.png"));
    write_text("list", "e\xcc\x81.png A\n\xc3\xbc.png a\n");
    assert_samples("list", NULL, "\xc3\xa9.png=0|u\xcc\x88.png=1|");
}

static void doubtful_labels_are_refused(void **state) {
    (void)state;
    write_two_pictures();
    const char *cases[][2] = {
        {"i/a b.jpg 3\ni/c,1.PNG N/A\n", "line 1 is a number, but the one on line 2 is a name"},
        {"\ni/a b.jpg,cat,train\n", "d/list: line 2: more than two columns"},
        {"i/a b.jpg 3\ni/c,1.PNG\n", "c,1.PNG: its line in d/list has no label"},
        {"i/a b.jpg 0.5\n", "its label, 0.5, is not a class"},
        {"i/a b.jpg -1\n", "its label, -1, is not a class"},
        {"0\t1\t2\t3\ti/a b.jpg\n", "it has 3 labels"},
        {"i/a b.jpg cat\ni/c,1.PNG Cat.\n", "\"cat\" is spelt in two ways"},
        {"i/a b.jpg \xc3\xa9t\xc3\xa9\ni/a b.jpg e\xcc\x81t\xc3\xa9\n", "spelt in two ways"},
        {"file,label,split\ni/a b.jpg,1,val\n", "line 1: the column \"split\" suggests"},
        {"just some words\n", "not a file list"},
        {"i/\xe9.jpg 1\n", "not UTF-8"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        write_text("d/list", cases[i][0]);
        assert_fails(try_labels("d/list", NULL), OM_ERROR_FORMAT, cases[i][1]);
    }
    int bad = 0;
    write_text("d/list", "i/a b.jpg 3\ni/c,1.PNG\n");
    assert_classes("d/list", OM_DATASET(.on_bad = count_bad, .user = &bad), "3:*1|");
    assert_int_equal(bad, 1);
}

static void a_classes_file_names_numbers(void **state) {
    (void)state;
    write_two_pictures();
    write_text("d/list", "i/a b.jpg 1\ni/c,1.PNG 2\n");
    const om_dataset_options *options = OM_DATASET(.classes_file = "names");
    const char *cases[][2] = {
        {"\xef\xbb\xbf"
         "ant\r\n bee \r\n\"fly, small\"\r\n\r\n",
         "0:ant*0|1:bee*1|2:fly, small*1|"},
        {"1 bee\n2 fly\n", "1:bee*1|2:fly*1|"},
        {"2: fly\n\n1,bee\n", "1:bee*1|2:fly*1|"},
        {"\"fly, small\",2\nbee,1\n", "1:bee*1|2:fly, small*1|"},
        {"bee 1\nfly 2\n", "1:bee*1|2:fly*1|"},
        {"type 1\ntype 2\ntype 3\n", "0:type 1*0|1:type 2*1|2:type 3*1|"},
        {"0 stars\n1 stars\n2 stars\n", "0:0 stars*0|1:1 stars*1|2:2 stars*1|"},
        {"5 euro\n10 cent\n20 euro\n", "0:5 euro*0|1:10 cent*1|2:20 euro*1|"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        write_text("names", cases[i][0]);
        assert_classes("d/list", options, cases[i][1]);
    }
    write_text("names", "bee\nfly\n");
    assert_fails(try_labels("d/list", options), OM_ERROR_FORMAT,
                 "it has label 2, but names names labels 0 to 1");
    write_text("names", "ant\n\nbee\nfly\n");
    assert_fails(try_labels("d/list", options), OM_ERROR_FORMAT, "line 2: a blank line");
}

static void the_row_below_a_heading_is_a_sample(void **state) {
    (void)state;
    write_pictures(OM_WORDS("a.png"));
    write_text("list", "path,label\nmissing,ant\na.png,bee\n");
    assert_classes("list", NULL, "0:ant*1|1:bee*1|");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(every_spelling_reads_alike),
        scratch_test(labels_may_be_names),
        scratch_test(the_row_below_a_heading_is_a_sample),
        scratch_test(accents_find_their_files_in_either_form),
        scratch_test(doubtful_labels_are_refused),
        scratch_test(a_classes_file_names_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
