/* Takes the place of the process's allocator, to count allocations and to refuse some. So it sees
 * those of the C library and of other libraries too. */
#ifndef OM_TESTS_SUPPORT_ALLOCATIONS_H
#define OM_TESTS_SUPPORT_ALLOCATIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct allocation_counters {
    int64_t requests;
    int64_t mallocs; /* Those of them that are by malloc, which only other libraries call. */
    int64_t live_blocks, live_bytes, mapped_bytes;
} allocation_counters;

allocation_counters count_allocations(void);

/* Asked before each allocation, by one thread at a time. What it allocates is not counted. */
typedef bool allocation_judge(size_t bytes);

/* NULL grants all. */
void judge_allocations_with(allocation_judge *is_granted);

#endif
