#include "derivatives/cases.h"

#include "core/arithmetic.h"

const test_case *case_at(int index) {
    static const test_case *const families[] = {
        elementwise_cases, quantization_cases, reduction_cases, normalization_cases,
        movement_cases,    convolution_cases,  pooling_cases,   network_cases,
    };
    for (size_t i = 0; i < OM_COUNT(families); i++) {
        for (const test_case *entry = families[i]; entry->name; entry++) {
            if (index-- == 0) {
                return entry;
            }
        }
    }
    return NULL;
}

int run_cases(CMUnitTestFunction test, bool rough_too, const struct CMUnitTest *others,
              int other_count) {
    enum { MOST_TESTS = 256 };
    struct CMUnitTest tests[MOST_TESTS];
    size_t count = 0;
    for (int i = 0; case_at(i); i++) {
        assert_in_range(i + other_count, 0, MOST_TESTS - 1);
        if (rough_too || !case_at(i)->rough) {
            tests[count++] = (struct CMUnitTest){
                .name = case_at(i)->name, .test_func = test, .initial_state = (void *)case_at(i)};
        }
    }
    for (int i = 0; i < other_count; i++) {
        tests[count++] = others[i];
    }
    return _cmocka_run_group_tests("cases", tests, count, NULL, NULL) != 0;
}
