/* Many tests run their cases on a GPU too: the one that OMMAT_TEST_GPU names, if any. */
#ifndef OM_TESTS_SUPPORT_GPU_H
#define OM_TESTS_SUPPORT_GPU_H

#include "support/tensors.h"

#include <stdlib.h>

static inline const char *gpu_under_test(void) {
    const char *name = getenv("OMMAT_TEST_GPU"); // NOLINT(concurrency-mt-unsafe)
    return name && name[0] ? name : NULL;
}

/* A software device compiles slowly, so it takes about one case in OMMAT_TEST_GPU_EVERY. */
static inline bool is_gpus_turn(void) {
    static uint64_t asked;
    const char *every = getenv("OMMAT_TEST_GPU_EVERY"); // NOLINT(concurrency-mt-unsafe)
    uint64_t cases = every ? strtoull(every, NULL, 10) : 1;
    return gpu_under_test() && (cases < 2 || om_random_bits(0, asked++) % cases == 0);
}

/* For a function with one output, which is filled with NaNs first. */
static inline void run_on_gpu(om_trace_fn *trace, void *user, int input_count,
                              om_tensor *const *inputs, om_precision precision, om_tensor *output) {
    om_function *function = NULL;
    memset(output->data, 0xff, om_tensor_bytes(output));
    assert_ok(om_function_create(trace, user, input_count, 1,
                                 OM_DEVICE(.device = gpu_under_test(), .precision = precision),
                                 &function));
    assert_ok(om_function_run(function, inputs, &output));
    om_function_destroy(function);
}

#endif
