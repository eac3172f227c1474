/* Tensors, option structs and messages. */
#include "core/error.h"
#include "support/test.h"

#include <ommat/tensor.h>

static void sizes_past_the_limits_are_refused(void **state) {
    (void)state;
    om_tensor *t = NULL;
    assert_fails(om_tensor_create(2, (int64_t[]){1 << 30, 1 << 30}, NULL, &t), OM_ERROR_LIMIT,
                 "2^36");
    assert_fails(om_tensor_create(4, (int64_t[]){0, INT32_MAX, INT32_MAX, INT32_MAX}, NULL, &t),
                 OM_ERROR_LIMIT, "2^36");
    assert_fails(om_tensor_create(1, (int64_t[]){INT64_MAX}, NULL, &t), OM_ERROR_LIMIT, "2^31");
    assert_fails(om_tensor_create(1, (int64_t[]){-1}, NULL, &t), OM_ERROR_ARGUMENT, "negative");
    assert_fails(om_tensor_create(9, (int64_t[9]){0}, NULL, &t), OM_ERROR_LIMIT, "rank 9");
    assert_fails(om_tensor_create(1, (int64_t[]){4}, OM_TENSOR(.layout = OM_NHWC), &t),
                 OM_ERROR_ARGUMENT, "NHWC");
    assert_null(t);
}

static void a_tensor_is_zeroed_or_borrows_memory(void **state) {
    (void)state;
    om_tensor *t = NULL;
    assert_ok(om_tensor_create(0, NULL, NULL, &t));
    assert_int_equal(om_tensor_count(t), 1);
    assert_true(*(float *)om_tensor_data(t) == 0);
    om_tensor_release(t);
    float data[6];
    assert_ok(om_tensor_create(2, (int64_t[]){2, 3}, OM_TENSOR(.data = data), &t));
    assert_ptr_equal(om_tensor_data(t), data);
    om_tensor_release(t);
}

static void options_from_other_releases(void **state) {
    (void)state;
    const int64_t dims[] = {1, 2, 3, 4};
    om_tensor *t = NULL;
    om_tensor_options older = {.size = offsetof(om_tensor_options, layout), .layout = OM_NHWC};
    assert_ok(om_tensor_create(4, dims, &older, &t));
    assert_int_equal(om_tensor_layout(t), OM_NCHW);
    om_tensor_release(t);

    struct {
        om_tensor_options known;
        int64_t added;
    } newer = {.known = {.size = sizeof newer, .layout = OM_NHWC}};
    assert_ok(om_tensor_create(4, dims, &newer.known, &t));
    assert_int_equal(om_tensor_layout(t), OM_NHWC);
    om_tensor_release(t);
    newer.added = 1;
    assert_fails(om_tensor_create(4, dims, &newer.known, &t), OM_ERROR_UNSUPPORTED, "option");
    assert_fails(om_tensor_create(4, dims, &(om_tensor_options){0}, &t), OM_ERROR_ARGUMENT, "size");
}

static void a_message_is_one_line_that_keeps_its_cause(void **state) {
    (void)state;
    char name[3000];
    memset(name, '\n', sizeof name - 1);
    name[sizeof name - 1] = '\0';
    assert_fails(om_blame(OM_FAIL(OM_ERROR_IO, "the cause"), name), OM_ERROR_IO, ": the cause");
    assert_null(strchr(om_last_error(), '\n'));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_past_the_limits_are_refused),
        cmocka_unit_test(a_tensor_is_zeroed_or_borrows_memory),
        cmocka_unit_test(options_from_other_releases),
        cmocka_unit_test(a_message_is_one_line_that_keeps_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
