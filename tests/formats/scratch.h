/* A folder of its own for each test, and files to put there. */
#ifndef OM_TESTS_FORMATS_SCRATCH_H
#define OM_TESTS_FORMATS_SCRATCH_H

#include "formats/classifier.h"
#include "support/test.h"

/* cmocka fixtures: the folder is the working directory while the test runs. */
int scratch_enter(void **state);
int scratch_leave(void **state);

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

void write_bytes(const char *path, const void *bytes, size_t length);
void write_text(const char *path, const char *text);
void write_safetensors(const char *path, const char *header, const void *data, size_t length);

/* Zeros under torchvision's names, for narrow bottlenecks of depths 1, 2, 1 and 1. */
void write_resnet(const char *path, int32_t classes);

#endif
