/* Training when an allocation fails. */
#include "derivatives/allocations.h"
#include "formats/scratch.h"
#include "tasks/small_run.h"

#include <stdlib.h>

/* Returns how many allocations it asked for. */
static int64_t resume(om_dataset *data, int32_t accumulate, int64_t failing) {
    int64_t live = allocations.live_blocks;
    om_model *model = load("model.safetensors", 1);
    int64_t before = allocations.requests;
    allocations.failing = failing ? before + failing : 0;
    om_status status = om_train(model, data, "out",
                                OM_TRAINING(.epochs = 1, .validation = data,
                                            .start = OM_START_RESUME, .accumulate = accumulate));
    allocations.failing = 0;
    int64_t requests = allocations.requests - before;
    om_model_destroy(model);
    bool explained = status == OM_ERROR_MEMORY || strstr(om_last_error(), "cannot map");
    if (status != OM_OK && !(failing && explained)) {
        fail_msg("allocation %d: status %d: %s", (int)failing, status, om_last_error());
    }
    assert_int_equal(allocations.live_blocks, live);
    return requests;
}

/* Resuming a finished run does all but take steps, whose compiling has tests of its own. */
static void failed_allocations_leak_nothing(void **state) {
    (void)state;
    int64_t tries = getenv("OMMAT_TEST_EVERY_ALLOCATION") ? INT32_MAX : 60;
    om_dataset *data = write_data();
    write_model();
    om_model *model = load("model.safetensors", 1);
    assert_ok(om_train(model, data, "out",
                       OM_TRAINING(.epochs = 1, .validation = data, .batch_size = 4)));
    om_model_destroy(model);
    for (int32_t accumulate = 1; accumulate <= 2; accumulate++) {
        int64_t total = resume(data, accumulate, 0);
        for (int64_t failing = 1; failing <= total; failing += total / tries + 1) {
            resume(data, accumulate, failing);
        }
    }
    om_dataset_release(data);
}

int main(void) {
    const struct CMUnitTest tests[] = {scratch_test(failed_allocations_leak_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
