/* Counts the library's allocations, and fails one on request. The linker's --wrap sends them here.
 * Only one thread may allocate. */
#ifndef OM_TESTS_DERIVATIVES_ALLOCATIONS_H
#define OM_TESTS_DERIVATIVES_ALLOCATIONS_H

#include <stdint.h>

typedef struct allocation_counters {
    int64_t requests;
    int64_t failing; /* The request that fails, as counted by requests from 1; or 0. */
    int64_t live_blocks, live_bytes, mapped_bytes;
} allocation_counters;

extern allocation_counters allocations;

#endif
