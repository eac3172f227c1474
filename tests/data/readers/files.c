/* Data sets of named files, and of those that a search by DALI's rules finds. */
#include "data/readers/fixtures.h"

#include <stdio.h>

static void assert_found(const om_files_options *options, const char *expected) {
    om_dataset *dataset = NULL;
    assert_ok(om_dataset_open_files(options, &dataset));
    char found[512] = "";
    for (int64_t i = 0; i < om_dataset_describe(dataset)->samples; i++) {
        om_record *record = NULL;
        assert_ok(om_record_read(dataset, i, &record));
        const om_record_info *info = om_record_describe(record);
        size_t used = strlen(found);
        (void)snprintf(found + used, sizeof found - used, "%s=%d|", info->name, info->label);
        om_record_destroy(record);
    }
    const om_inspection *inspection = NULL;
    assert_ok(om_dataset_inspect(dataset, &inspection));
    assert_int_equal(inspection->unlabelled, 0);
    om_dataset_release(dataset);
    assert_string_equal(found, expected);
}

static void a_search_numbers_folders_by_their_order_alone(void **state) {
    (void)state;
    write_pictures((const char *[]){"d/2/b.png", "d/2/a.PNG", "d/10/x.dat", "d/10/deeper/y.png",
                                    "d/.hidden/z.png", "d/beside.png", NULL});
    const char *pngs[] = {"*.png", NULL};
    assert_found(OM_FILES(.root = "d"), "d/.hidden/z.png=0|d/10/x.dat=1|d/2/a.PNG=2|d/2/b.png=2|");
    assert_found(OM_FILES(.root = "d", .file_filters = pngs,
                          .folder_filters = (const char *[]){"[0-9]*", NULL}),
                 "d/2/a.PNG=1|d/2/b.png=1|");
    assert_found(OM_FILES(.root = "d", .file_filters = pngs, .case_sensitive = 1),
                 "d/.hidden/z.png=0|d/2/b.png=2|");
}

static void named_files_keep_their_order_and_labels(void **state) {
    (void)state;
    write_pictures((const char *[]){"d/a.png", "d/b.png", NULL});
    assert_found(OM_FILES(.files = (const char *[]){"d/b.png", "d/a.png", NULL}),
                 "d/b.png=0|d/a.png=1|");
    assert_found(OM_FILES(.root = "d", .files = (const char *[]){"b.png", "b.png", NULL},
                          .labels = (int32_t[]){7, 3}),
                 "d/b.png=7|d/b.png=3|");
}

static void what_gives_no_samples_is_refused(void **state) {
    (void)state;
    write_pictures((const char *[]){"d/a.png", NULL});
    om_dataset *dataset = NULL;
    assert_fails(om_dataset_open_files(NULL, &dataset), OM_ERROR_ARGUMENT, "at least one file");
    assert_fails(om_dataset_open_files(OM_FILES(.files = (const char *[]){NULL}), &dataset),
                 OM_ERROR_ARGUMENT, "at least one file");
    assert_fails(om_dataset_open_files(OM_FILES(.root = "d", .labels = &(int32_t){0}), &dataset),
                 OM_ERROR_ARGUMENT, "no labels");
    assert_fails(om_dataset_open_files(OM_FILES(.root = "d"), &dataset), OM_ERROR_FORMAT,
                 "d: no folder in it");
    assert_fails(om_dataset_open_files(OM_FILES(.root = "gone"), &dataset), OM_ERROR_IO, "gone");
    assert_null(dataset);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_search_numbers_folders_by_their_order_alone),
        scratch_test(named_files_keep_their_order_and_labels),
        scratch_test(what_gives_no_samples_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
