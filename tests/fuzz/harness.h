/* libFuzzer's interface, and what the targets share. */
#ifndef OM_TESTS_FUZZ_HARNESS_H
#define OM_TESTS_FUZZ_HARNESS_H

#include <ommat/status.h>

/* NOLINTBEGIN(readability-identifier-naming) */
OM_API int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
OM_API size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
/* NOLINTEND(readability-identifier-naming) */

/* Whether it is OM_OK. Aborts on a failure that has no message. */
bool succeeds(om_status status);

/* Reads each byte, so that the sanitizer checks them. */
void touch(const void *bytes, size_t size);

/* Moves to a temporary folder on the first call, and empties it on each. Artifacts need an absolute
 * -artifact_prefix, and corpora absolute paths. */
void clear_folder(void);
void put_file(const char *name, const uint8_t *bytes, size_t size);

/* A number below count, which is not 0. */
size_t pick(unsigned *seed, size_t count);
/* Mostly a small one, and at times one at the edge of a type. */
int64_t pick_integer(unsigned *seed);

#endif
