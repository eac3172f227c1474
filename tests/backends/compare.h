/* Running one traced function on the reference back end and on every instruction set. */
#ifndef OM_TESTS_BACKENDS_COMPARE_H
#define OM_TESTS_BACKENDS_COMPARE_H

#include "backends/cpu/bf16/kernels.h"
#include "backends/cpu/conv_plan.h"
#include "backends/cpu/int8/kernels.h"
#include "backends/cpu/isa.h"
#include "support/gpu.h"

/* Every instruction set that can run here, emulated ones too; NULL past the last. */
const om_cpu_kernels *kernels_under_test(int index);

const om_int8_kernels *int8_under_test(int index);

/* With the processor's own bf16 kernels, or else emulated ones; skips the test if there are none.
 * They multiply on AMX if tiles is set and either has it. */
om_cpu_settings bf16_under_test(bool tiles);

/* With the first kernels that have crossed products; skips the test if there are none. */
om_cpu_settings crossed_under_test(void);

typedef struct comparison {
    om_trace_fn *trace; /* With one output. */
    void *user;
    om_tensor *inputs[4];
    int input_count;
    double tolerance; /* For relative_error. */
    /* Forced where it applies, or NULL. "bf16_" before it sets the precision, and "crossed_" the
     * kind of product. */
    const char *algorithm;
} comparison;

typedef struct bf16_name {
    char text[OM_NAME_BYTES];
} bf16_name;

bf16_name in_bf16(const om_conv_algorithm *algorithm);

/* Winograd's forms round sums of the operands, where the reference rounds each. A product of
 * rounded numbers is off by 0.24%, which the transforms enlarge up to 11 times, in a corner of a
 * tile. */
#define BF16_SUMS_TOLERANCE 3e-2

om_function *cpu_function(const comparison *test, const om_cpu_settings *settings, int threads);

/* Runs over memory of all ones, a NaN: whatever a step reads before writing it, or leaves
 * unwritten, shows. Returns whether the forced algorithm ran. */
bool run_poisoned(const comparison *test, om_function *function, om_tensor *output);

/* Draws a thread count from 1 to 4 and an output layout, and fails the test, naming the seed, on
 * any disagreement. Returns on how many instruction sets the forced algorithm ran. */
int compare_with_reference(const comparison *test, dice *d);

/* The same, for a case that may be past a GPU's stated limits. */
int compare_on_devices(const comparison *test, dice *d, bool suits_gpu);

#endif
