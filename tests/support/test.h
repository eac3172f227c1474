/* cmocka, with the headers that it needs before it. */
#ifndef OM_TESTS_SUPPORT_TEST_H
#define OM_TESTS_SUPPORT_TEST_H

#include <ommat/status.h>

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* The exit status by which a test program reports that it lacks its data. */
enum { TEST_SKIPPED = 77 };

#define assert_ok(call)                                                                            \
    do {                                                                                           \
        if ((call) != OM_OK) {                                                                     \
            fail_msg("%s: %s", #call, om_last_error());                                            \
        }                                                                                          \
    } while (0)

/* call must return status, with a message that contains words. */
#define assert_fails(call, status, words)                                                          \
    do {                                                                                           \
        assert_int_equal((call), (status));                                                        \
        if (!strstr(om_last_error(), (words))) {                                                   \
            fail_msg("\"%s\" lacks \"%s\"", om_last_error(), (words));                             \
        }                                                                                          \
    } while (0)

#endif
