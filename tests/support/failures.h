/* Repeats some work while each of its allocations in turn fails. */
#ifndef OM_TESTS_SUPPORT_FAILURES_H
#define OM_TESTS_SUPPORT_FAILURES_H

#include <ommat/status.h>

#include <stdint.h>

/* Does the work, frees all that it made, and may sum its result up in digest. Allocations fail
 * only between its calls of start_failing and stop_failing. */
typedef om_status attempt_fn(void *user, uint64_t *digest);

void start_failing(void);

/* Returns status, which is the work's. */
om_status stop_failing(om_status status);

/* As tries. The second is for short work, and takes each turn of a loop too. */
enum { EVERY_PATH = INT32_MAX - 1, EVERY_ALLOCATION };

/* Each attempt must give the usual digest or say that memory ran out, and must leave no memory, no
 * open file, and no temporary file under the working directory. In some, all later allocations fail
 * too.
 *
 * It takes the first allocation of each call stack, or a fixed stride of about so many of those as
 * tries; slow builds take fewer. OMMAT_TEST_ALLOCATIONS=paths takes each stack's first whatever the
 * build, and =all every allocation. */
void fail_each_allocation(const char *name, attempt_fn *attempt, void *user, int32_t tries);

/* Of the contents of the files that match a glob, of which there must be some. */
uint64_t digest_of_files(const char *pattern);

#endif
