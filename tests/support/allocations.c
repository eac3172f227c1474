/* Compiled without the sanitizers, which allocate before they are ready. */
#include "support/allocations.h"

#include <errno.h>
#include <malloc.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#ifdef OMMAT_SANITIZED
#define REAL(name) __interceptor_##name
#else
#define REAL(name) __libc_##name
#endif
__typeof__(malloc) REAL(malloc);
__typeof__(calloc) REAL(calloc);
__typeof__(realloc) REAL(realloc);
__typeof__(memalign) REAL(memalign);
__typeof__(free) REAL(free);
__typeof__(mmap) __real_mmap, __wrap_mmap;
__typeof__(munmap) __real_munmap, __wrap_munmap;

/* The heap's own sizes depend on its history, so the requested ones are kept, in chains. */
typedef struct block {
    uintptr_t address;
    size_t bytes;
    struct block *next;
} block;

enum { CHAINS = 16381 };
static block *chains[CHAINS];
static block *unused;
static allocation_counters counters;
static allocation_judge *judge;

/* ThreadSanitizer would take a mutex here for an order between the threads under test. */
static atomic_flag busy = ATOMIC_FLAG_INIT;
static _Thread_local bool judging;

static void lock(void) {
    while (!judging && atomic_flag_test_and_set(&busy)) {
        sched_yield();
    }
}

static void unlock(void) {
    if (!judging) {
        atomic_flag_clear(&busy);
    }
}

allocation_counters count_allocations(void) {
    lock();
    allocation_counters now = counters;
    unlock();
    return now;
}

void judge_allocations_with(allocation_judge *is_granted) {
    lock();
    judge = is_granted;
    unlock();
}

static bool is_granted(size_t bytes) {
    if (judging) {
        return true;
    }
    int error = errno;
    lock();
    counters.requests++;
    judging = true;
    bool granted = !judge || judge(bytes);
    judging = false;
    unlock();
    errno = granted ? error : ENOMEM;
    return granted;
}

static block *new_block(void) {
    enum { AT_ONCE = 4096 };
    if (!unused) {
        block *more = REAL(calloc)(AT_ONCE, sizeof *more);
        for (int i = 1; i < AT_ONCE; i++) {
            more[i - 1].next = &more[i];
        }
        unused = more;
    }
    block *taken = unused;
    unused = taken->next;
    return taken;
}

/* Addresses are kept inverted, or LeakSanitizer would find every block in use. */
static void *note(void *memory, size_t bytes) {
    if (memory && !judging) {
        lock();
        block **chain = &chains[(uintptr_t)memory % CHAINS];
        block *added = new_block();
        *added = (block){~(uintptr_t)memory, bytes, *chain};
        *chain = added;
        counters.live_blocks++;
        counters.live_bytes += (int64_t)bytes;
        unlock();
    }
    return memory;
}

/* Returns the size that was noted. The sanitizers allocate some of what is freed by themselves. */
static size_t forget(void *memory) {
    lock();
    block **link = &chains[(uintptr_t)memory % CHAINS];
    while (*link && (*link)->address != ~(uintptr_t)memory) {
        link = &(*link)->next;
    }
    block *found = *link;
    size_t bytes = found ? found->bytes : 0;
    if (found) {
        counters.live_blocks--;
        counters.live_bytes -= (int64_t)bytes;
        *link = found->next;
        found->next = unused;
        unused = found;
    }
    unlock();
    return bytes;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)

void *malloc(size_t bytes) {
    lock();
    counters.mallocs += !judging;
    unlock();
    return is_granted(bytes) ? note(REAL(malloc)(bytes), bytes) : NULL;
}

void *calloc(size_t count, size_t size) {
    return is_granted(count * size) ? note(REAL(calloc)(count, size), count * size) : NULL;
}

void *realloc(void *memory, size_t bytes) {
    if (!is_granted(bytes)) {
        return NULL;
    }
    size_t old_bytes = forget(memory);
    void *moved = REAL(realloc)(memory, bytes);
    note(moved || !bytes ? moved : memory, moved ? bytes : old_bytes);
    return moved;
}

void *reallocarray(void *memory, size_t count, size_t size) {
    size_t bytes = 0;
    return realloc(memory, __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes);
}

void *memalign(size_t alignment, size_t bytes) {
    return is_granted(bytes) ? note(REAL(memalign)(alignment, bytes), bytes) : NULL;
}

int posix_memalign(void **memory, size_t alignment, size_t bytes) {
    void *aligned = memalign(alignment, bytes);
    *memory = aligned ? aligned : *memory;
    return aligned ? 0 : ENOMEM;
}

void free(void *memory) {
    forget(memory);
    REAL(free)(memory);
}

/* LeakSanitizer excuses the dynamic linker's blocks only if that calls it directly. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void) {
    return "leak:ld-linux";
}

#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

static void count_mapped(int64_t bytes) {
    lock();
    counters.mapped_bytes += bytes;
    unlock();
}

void *__wrap_mmap(void *at, size_t bytes, int protection, int flags, int file, off_t offset) {
    void *pages =
        is_granted(bytes) ? __real_mmap(at, bytes, protection, flags, file, offset) : MAP_FAILED;
    count_mapped(pages == MAP_FAILED ? 0 : (int64_t)bytes);
    return pages;
}

int __wrap_munmap(void *pages, size_t bytes) {
    int result = __real_munmap(pages, bytes);
    count_mapped(result == 0 ? -(int64_t)bytes : 0);
    return result;
}
