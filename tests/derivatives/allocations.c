#include "derivatives/allocations.h"

#include "support/test.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

allocation_counters allocations;

#define WRAPPED(type, name, ...)                                                                   \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

/* The heap's own sizes depend on its history, so the requested ones are kept, in chains. */
typedef struct block {
    uintptr_t address;
    size_t bytes;
    struct block *next;
} block;

enum { CHAINS = 4093 };
static block *chains[CHAINS];

void __real_free(void *memory);

static void *note(void *memory, size_t bytes) {
    if (memory) {
        block **chain = &chains[(uintptr_t)memory % CHAINS];
        block *added = malloc(sizeof *added);
        assert_non_null(added);
        *added = (block){(uintptr_t)memory, bytes, *chain};
        *chain = added;
        allocations.live_blocks++;
        allocations.live_bytes += (int64_t)bytes;
    }
    return memory;
}

/* The C library allocates some of what is freed by itself. */
static void forget(uintptr_t address) {
    block **link = &chains[address % CHAINS];
    while (*link && (*link)->address != address) {
        link = &(*link)->next;
    }
    block *found = *link;
    if (found) {
        allocations.live_blocks--;
        allocations.live_bytes -= (int64_t)found->bytes;
        *link = found->next;
        __real_free(found);
    }
}

static bool is_granted(void) {
    bool granted = ++allocations.requests != allocations.failing;
    errno = granted ? errno : ENOMEM;
    return granted;
}

WRAPPED(void *, calloc, size_t count, size_t size) {
    return is_granted() ? note(__real_calloc(count, size), count * size) : NULL;
}

WRAPPED(void *, reallocarray, void *memory, size_t count, size_t size) {
    uintptr_t old = (uintptr_t)memory;
    void *moved = is_granted() ? __real_reallocarray(memory, count, size) : NULL;
    if (moved) {
        forget(old);
    }
    return note(moved, count * size);
}

WRAPPED(int, posix_memalign, void **memory, size_t alignment, size_t bytes) {
    int error = is_granted() ? __real_posix_memalign(memory, alignment, bytes) : ENOMEM;
    note(error ? NULL : *memory, bytes);
    return error;
}

WRAPPED(int, vasprintf, char **text, const char *format, va_list arguments) {
    int length = is_granted() ? __real_vasprintf(text, format, arguments) : -1;
    note(length < 0 ? NULL : *text, (size_t)length + 1);
    return length;
}

void __wrap_free(void *memory);
void __wrap_free(void *memory) {
    forget((uintptr_t)memory);
    __real_free(memory);
}

WRAPPED(void *, mmap, void *at, size_t bytes, int protection, int flags, int file, off_t offset) {
    void *pages =
        is_granted() ? __real_mmap(at, bytes, protection, flags, file, offset) : MAP_FAILED;
    allocations.mapped_bytes += pages == MAP_FAILED ? 0 : (int64_t)bytes;
    return pages;
}

WRAPPED(int, munmap, void *pages, size_t bytes) {
    int result = __real_munmap(pages, bytes);
    allocations.mapped_bytes -= result == 0 ? (int64_t)bytes : 0;
    return result;
}
